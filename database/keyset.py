"""Positions in an ordered queryset, from which reading goes on whatever was added or deleted meanwhile.

A position is the last row's value for each sort key. The order must be total, and a key that can be NULL must say
`nulls_last`.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

from django.db.models import Case, F, OrderBy, Q, QuerySet, When
from django.db.models.lookups import Exact, GreaterThan, LessThan
from msgspec import Struct

from database.fields import Head

MAX_FORKS = 16


class PositionLost(Exception):
    """So many rows at a position in long texts are gone that the others cannot be placed before or after it."""


class Fork(Struct, array_like=True):
    """A place where a later text differs from the outlined one, which has `character` there."""

    offset: int
    digest_before: bytes
    character: str


class Outline(Struct, array_like=True):
    """Stands for a text that is too long to carry, and tells which texts followed it even when no row has it any more.

    Texts with another head are placed by that. The others are placed by the fork at which they leave this one.
    """

    head: str
    digest: bytes
    forks: list[Fork]
    has_all_forks: bool


Position = list[bool | int | float | str | Outline | None]


@dataclass(frozen=True)
class SortKey:
    """One key of the order, by the name of its annotation."""

    name: str
    descending: bool
    nullable: bool

    def at(self, value: object) -> Q:
        return Q((self.name, value))

    def before(self, value: object) -> Q:
        if value is None:
            return Q((f"{self.name}__isnull", False))
        return Q((f"{self.name}__{'gt' if self.descending else 'lt'}", value))

    def after(self, value: object) -> Q:
        return self._or_null(Q((f"{self.name}__{'lt' if self.descending else 'gt'}", value)))

    def at_or_after(self, value: object) -> Q:
        if value is None:
            return self.at(None)
        return self._or_null(Q((f"{self.name}__{'lte' if self.descending else 'gte'}", value)))

    def after_head(self, head: str) -> Q:
        return self._or_null(Q((LessThan if self.descending else GreaterThan)(Head(self.name), head)))

    def order(self) -> OrderBy:
        return OrderBy(F(self.name), descending=self.descending, nulls_last=self.nullable or None)

    def _or_null(self, condition: Q) -> Q:
        return condition | self.at(None) if self.nullable else condition


class Keyset:
    """An ordered queryset. Its `rows` carry their sort keys, so that one statement reads a row and its position."""

    def __init__(self, rows: QuerySet[Any]) -> None:
        given: Sequence[Any] = rows.query.order_by
        orders = [
            OrderBy(F(each.removeprefix("-")), descending=each.startswith("-")) if isinstance(each, str) else each
            for each in given
        ]
        assert orders, "A position needs an order."
        self.keys = [SortKey(f"key_{n}", each.descending, bool(each.nulls_last)) for n, each in enumerate(orders)]
        annotations = {key.name: each.expression for key, each in zip(self.keys, orders, strict=True)}
        self.rows: QuerySet[Any] = rows.annotate(**annotations).order_by(*(key.order() for key in self.keys))

    def position(self, values: Sequence[Any]) -> Position:
        """Return the position of the row that has these values for the keys."""
        return [
            self._outline(values[:index], value) if isinstance(value, str) and len(value) > Head.LENGTH else value
            for index, value in enumerate(values)
        ]

    def after(self, position: Position) -> QuerySet[Any]:
        """Return the rows that follow a position."""
        values: list[Any] = []
        # What decides for the rows that are tied on all of `values`. By default that is the last row read.
        rest: Q | bool = False
        for key, value in zip(self.keys, position, strict=True):
            if isinstance(value, Outline):
                found = self._first_text_from(values, value)
                if found is None or _digest(found) != value.digest:
                    rest = key.after_head(value.head) if found is None else key.at_or_after(found)
                    break
                value = found
            values.append(value)
        if not values:
            return self.rows.filter(rest)
        # Nested ANDs and ORs would overflow SQLite's parser.
        cases = []
        for key, value in zip(self.keys, values, strict=False):
            cases.append(When(key.before(value), then=False))
            if value is not None:
                cases.append(When(key.after(value), then=True))
        if isinstance(rest, Q):
            cases.append(When(rest, then=True))
        # The first condition adds nothing but a place in an index to start from.
        return self.rows.filter(self.keys[0].at_or_after(values[0]), Case(*cases, default=False))

    def _outline(self, earlier: Sequence[Any], text: str) -> Outline:
        head = text[: Head.LENGTH]
        later = self._texts(earlier, head).filter(self.keys[len(earlier)].after(text))
        shared = {len(commonprefix([text, other])) for other in later.iterator(100)}  # noqa: RUF071 (not paths)
        offsets = sorted(shared, reverse=True)
        forks = [Fork(offset, _digest(text[:offset]), text[offset : offset + 1]) for offset in offsets[:MAX_FORKS]]
        return Outline(head, _digest(text), forks, has_all_forks=len(offsets) <= MAX_FORKS)

    def _first_text_from(self, earlier: Sequence[Any], outline: Outline) -> str | None:
        """Return the outlined text if a row still has it, or else the first with its head that follows it."""
        descending = self.keys[len(earlier)].descending
        text: str | None = None
        for text in self._texts(earlier, outline.head).iterator(100):
            if _digest(text) == outline.digest:
                return text
            for fork in outline.forks:
                character = text[fork.offset : fork.offset + 1]
                follows = character < fork.character if descending else character > fork.character
                if follows and _digest(text[: fork.offset]) == fork.digest_before:
                    return text
        if text is not None and not outline.has_all_forks:
            raise PositionLost
        return None

    def _texts(self, earlier: Sequence[Any], head: str) -> QuerySet[Any, str]:
        """Return, in order, the next key's texts that start with `head`, among the rows tied on the earlier keys."""
        key = self.keys[len(earlier)]
        tied = self.rows.filter(*map(SortKey.at, self.keys, earlier), Exact(Head(key.name), head))
        return tied.prefetch_related(None).order_by(key.order()).values_list(key.name, flat=True).distinct()


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()
