"""The one compiler. A Schema says which fields a kind of thing has, and each field says how it is compared."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Exists, Model, OrderBy, OuterRef, Q, QuerySet

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from protocol.filters import Field, FilterError, Group, Sort, Term, parse_filter, parse_sort
from tracking.search.fields import Related, Searchable, UnsupportedSearch

Row = TypeVar("Row", bound=Model)
SortKey = str | Sort | tuple[Sort, Searchable]
"""An order_by clause, as text or parsed; or with the field to use in place of the schema's."""

FEW_ROWS = 500

_ATTRIBUTES = {"", "attribute", "attributes", "attr", "run"}
_FAMILIES = {
    "metric": "metrics",
    "param": "params",
    "parameter": "params",
    "parameters": "params",
    "tag": "tags",
    "dataset": "datasets",
}


@dataclass(frozen=True)
class Schema:
    """The fields by which one kind of thing can be filtered and ordered."""

    attributes: Mapping[str, Searchable]
    families: Mapping[str, Searchable]
    """By their plural name, such as `metrics`."""
    default_order: Sequence[str]
    tie_breakers: Sequence[str]
    """They follow the caller's order, and make it total, so that pages neither skip nor repeat."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    family_aliases: Mapping[str, str] = field(default_factory=dict)
    computed: Mapping[str, Any] = field(default_factory=dict)
    """Expressions that fields may name like columns."""

    def search(self, rows: QuerySet[Row], filter: str = "", order_by: Sequence[SortKey] = ()) -> QuerySet[Row]:
        return self.order(self.filter(rows, filter), order_by)

    def filter(self, rows: QuerySet[Row], text: str) -> QuerySet[Row]:
        tree = parse_filter(text)
        if not tree:
            return rows
        condition = self._condition(text, tree, cache(lambda: _are_few(rows)))
        aliased: QuerySet[Row] = rows.alias(**self.computed)
        return aliased.filter(condition)

    def order(self, rows: QuerySet[Row], order_by: Sequence[SortKey]) -> QuerySet[Row]:
        if len(order_by) > limits.SORT_KEYS:
            raise InvalidParameter(f"order_by holds at most {limits.SORT_KEYS} keys, not {len(order_by)}.")
        sorts = [parse_sort(each) if isinstance(each, str) else each for each in order_by if each != ""]
        joins: dict[str, Any] = dict(self.computed)
        ordering: list[OrderBy] = []
        for index, each in enumerate(sorts):
            sort, replacement = each if isinstance(each, tuple) else (each, None)
            try:
                searchable, key = self.resolve(sort.field)
                ordering += (replacement or searchable).order(key, sort.descending, joins, f"sort_{index}")
            except UnsupportedSearch as problem:
                raise InvalidParameter(f"Invalid order_by key '{shorten(sort.field.key)}'. {problem}") from None
        rows = rows.alias(**joins)
        return rows.order_by(*ordering, *(self.tie_breakers if sorts else self.default_order))

    def resolve(self, name: Field) -> tuple[Searchable, str]:
        """Return the field that a name stands for, and its key."""
        family = self._family(name.family)
        if family in _ATTRIBUTES:
            key = self.aliases.get(name.key, name.key)
            if key not in self.attributes:
                prefixes = " or ".join(f"{family}.<key>" for family in self.families)
                raise UnsupportedSearch(
                    f"Invalid attribute key '{shorten(key)}' specified. "
                    f"Valid keys are {', '.join(self.attributes)}; or write {prefixes}."
                )
            return self.attributes[key], key
        if family not in self.families:
            valid = ", ".join([*self.families, "attributes"])
            raise UnsupportedSearch(f"Invalid entity type '{shorten(name.family)}'. Valid values are {valid}.")
        if not name.key:
            raise UnsupportedSearch(f"A key must follow '{name.family}.'.")
        return self.families[family], name.key

    def has_family(self, name: str) -> bool:
        """Say whether a filter can have this word before a dot."""
        return self._family(name) in {*self.families, *_ATTRIBUTES}

    def _family(self, name: str) -> str:
        return self.family_aliases.get(name) or _FAMILIES.get(name, name)

    def _condition(self, text: str, tree: Term | Group, are_few: Callable[[], bool]) -> Q:
        if isinstance(tree, Group) and tree.operator == "OR":
            return reduce(operator.or_, (self._condition(text, part, are_few) for part in tree.parts))
        conditions: list[Q] = []
        parts: Related | None = None
        for each in _joined_by_and(tree):
            if isinstance(each, Group):
                conditions.append(self._condition(text, each, are_few))
            elif isinstance(found := self._compare(text, each), Q):
                conditions.append(found)
            elif found.is_part:
                parts = replace(found, rows=parts.rows & found.rows) if parts else found
            else:
                has_one = _has_one(found, test_each=are_few())
                conditions.append(~has_one if each.operator == "IS NULL" else has_one)
        return Q(*conditions, _has_one(parts, test_each=True)) if parts else Q(*conditions)

    def _compare(self, text: str, term: Term) -> Q | Related:
        try:
            searchable, key = self.resolve(term.field)
            return searchable.condition(key, term)
        except UnsupportedSearch as problem:
            raise FilterError(text, term.position, str(problem)) from None


def _joined_by_and(tree: Term | Group) -> list[Term | Group]:
    if isinstance(tree, Group) and tree.operator == "AND":
        return [each for part in tree.parts for each in _joined_by_and(part)]
    return [tree]


def _has_one(related: Related, *, test_each: bool) -> Q:
    if test_each:
        return Q(Exists(related.rows.filter(Q((related.owner, OuterRef("pk"))))))
    return Q(pk__in=related.rows.values(related.owner))


def _are_few(rows: QuerySet[Any]) -> bool:
    """Say whether to test each row rather than look up all that have the key. PostgreSQL decides that itself."""
    return connection.vendor == "sqlite" and not rows.order_by()[FEW_ROWS:].exists()
