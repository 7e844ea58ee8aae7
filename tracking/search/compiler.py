"""The one compiler. A Schema says which fields a kind of thing has, and each field says how it is compared."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Exists, Model, OrderBy, OuterRef, Q, QuerySet

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from protocol.filters import Field, FilterError, Group, Sort, Term, parse_filter, parse_sort
from tracking.search.fields import Searchable, Unanswerable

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
    attributes: Mapping[str, Searchable]
    families: Mapping[str, Searchable]
    """By their plural name, such as `metrics`."""
    default_order: Sequence[str]
    tie_breakers: Sequence[str]
    """They follow the caller's order, and make it total, so that pages neither skip nor repeat."""
    aliases: Mapping[str, str] = field(default_factory=dict)

    def search(self, rows: QuerySet[Row], filter: str = "", order_by: Sequence[SortKey] = ()) -> QuerySet[Row]:
        return self.order(self.filter(rows, filter), order_by)

    def filter(self, rows: QuerySet[Row], text: str) -> QuerySet[Row]:
        tree = parse_filter(text)
        return rows.filter(self._condition(text, tree, cache(lambda: _are_few(rows)))) if tree else rows

    def order(self, rows: QuerySet[Row], order_by: Sequence[SortKey]) -> QuerySet[Row]:
        if len(order_by) > limits.SORT_KEYS:
            raise InvalidParameter(f"order_by holds at most {limits.SORT_KEYS} keys, not {len(order_by)}.")
        sorts = [parse_sort(each) if isinstance(each, str) else each for each in order_by if each != ""]
        joins: dict[str, Any] = {}
        ordering: list[OrderBy] = []
        for index, each in enumerate(sorts):
            sort, replacement = each if isinstance(each, tuple) else (each, None)
            try:
                searchable, key = self.resolve(sort.field)
                ordering += (replacement or searchable).order(key, sort.descending, joins, f"sort_{index}")
            except Unanswerable as problem:
                raise InvalidParameter(f"Invalid order_by key '{shorten(sort.field.key)}'. {problem}") from None
        rows = rows.alias(**joins)
        return rows.order_by(*ordering, *(self.tie_breakers if sorts else self.default_order))

    def resolve(self, name: Field) -> tuple[Searchable, str]:
        if name.family in _ATTRIBUTES:
            key = self.aliases.get(name.key, name.key)
            if key not in self.attributes:
                prefixes = " or ".join(f"{family}.<key>" for family in self.families)
                raise Unanswerable(
                    f"Invalid attribute key '{shorten(key)}' specified. "
                    f"Valid keys are {', '.join(self.attributes)}; or write {prefixes}."
                )
            return self.attributes[key], key
        family = _FAMILIES.get(name.family, name.family)
        if family not in self.families:
            valid = ", ".join([*self.families, "attributes"])
            raise Unanswerable(f"Invalid entity type '{shorten(name.family)}'. Valid values are {valid}.")
        if not name.key:
            raise Unanswerable(f"A key must follow '{name.family}.'.")
        return self.families[family], name.key

    def _condition(self, text: str, tree: Term | Group, are_few: Callable[[], bool]) -> Q:
        if isinstance(tree, Group):
            combine = operator.and_ if tree.operator == "AND" else operator.or_
            return reduce(combine, (self._condition(text, part, are_few) for part in tree.parts))
        try:
            searchable, key = self.resolve(tree.field)
            condition = searchable.condition(key, tree)
        except Unanswerable as problem:
            raise FilterError(text, tree.position, str(problem)) from None
        if isinstance(condition, Q):
            return condition
        if are_few():
            found = Q(Exists(condition.rows.filter(Q((condition.owner, OuterRef("pk"))))))
        else:
            found = Q(pk__in=condition.rows.values(condition.owner))
        return ~found if tree.operator == "IS NULL" else found


def _are_few(rows: QuerySet[Any]) -> bool:
    """Whether to test each row, rather than look up all on the server that have the key. PostgreSQL decides itself."""
    return connection.vendor == "sqlite" and not rows.order_by()[FEW_ROWS:].exists()
