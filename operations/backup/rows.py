"""Turns the rows of any model into JSON values that mean the same on both databases, and back."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any
from uuid import UUID

from django.db import connection, connections, models
from django.db.models.functions import Cast, Length

Rows = Sequence[Sequence[Any]]

BATCH_ROWS = 2000
BATCH_CHARACTERS = 4 * 1024**2

# The first that fits. A field of any other kind is text.
_TYPES: dict[type, type] = {
    models.IntegerField: int,
    models.FloatField: float,
    models.BooleanField: bool,
    models.DateTimeField: datetime,
    models.DateField: date,
    models.TimeField: time,
    models.DurationField: timedelta,
    models.DecimalField: Decimal,
    models.UUIDField: UUID,
    models.BinaryField: bytes,
}


class Codec:
    def __init__(self, model: type[models.Model], columns: Sequence[str] | None = None) -> None:
        fields = {str(field.column): field for field in model._meta.local_concrete_fields}
        self.columns = list(columns or fields)
        self._model = model
        self._fields = [fields[column] for column in self.columns]
        self._types = [_type_of(field) for field in self._fields]

    @property
    def shape(self) -> Any:
        """The type of a row, for the decoder."""
        return tuple.__class_getitem__(tuple(each | None for each in self._types))

    def read(self) -> Iterator[Rows]:
        """Yield the table in batches, by primary key, which is also the quickest order to load."""
        # As text, a JSON null stays apart from SQL's.
        values = [
            Cast(field.attname, models.TextField()) if isinstance(field, models.JSONField) else field.attname
            for field in self._fields
        ]
        rows = self._model._base_manager.order_by(*(field.attname for field in self._model._meta.pk_fields))
        floats = {at: _spell_out for at, kind in enumerate(self._types) if kind is float}
        size = self._batch_size()
        stream = rows.values_list(*values).iterator(size)
        while batch := list(islice(stream, size)):
            yield _converted(batch, floats)

    def for_database(self, batch: Rows) -> Rows:
        database = connections[connection.alias]
        adapters = {
            at: partial(field.get_db_prep_save, connection=database)
            for at, (field, kind) in enumerate(zip(self._fields, self._types, strict=True))
            if kind not in (int, float, bool, str, bytes)
        }
        return _converted(batch, adapters)

    def _batch_size(self) -> int:
        """Choose fewer rows where they are long: a dataset's profile alone may have 16 MB."""
        lengths = [
            models.Max(Length(field.attname if kind is bytes else Cast(field.attname, models.TextField())))
            for field, kind in zip(self._fields, self._types, strict=True)
            if kind in (str, bytes) and not field.max_length
        ]
        longest = self._model._base_manager.aggregate(**{f"longest_{at}": each for at, each in enumerate(lengths)})
        return max(1, min(BATCH_ROWS, BATCH_CHARACTERS // (1 + sum(filter(None, longest.values())))))


def _type_of(field: "models.Field[Any, Any]") -> type:
    while isinstance(field, models.ForeignKey):
        field = field.target_field
    return next((kind for base, kind in _TYPES.items() if isinstance(field, base)), str)


def _spell_out(number: float | None) -> float | str | None:
    """Write infinity as text, since JSON has none."""
    return number if number is None or math.isfinite(number) else repr(number)


def _converted(batch: Rows, converters: dict[int, Any]) -> Rows:
    if not (converters and batch):
        return batch
    columns = [
        map(converters[at], each) if at in converters else each for at, each in enumerate(zip(*batch, strict=True))
    ]
    return list(zip(*columns, strict=True))
