"""Columns and expressions that compare and sort alike on both databases."""

import time
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from database.lookups import register_lookups

if TYPE_CHECKING:
    _CharField = models.CharField[str, str]
else:
    _CharField = models.CharField

INT64 = range(-(2**63), 2**63)

# Every app's models import this module.
register_lookups()


class ByteOrderedText(_CharField):
    """Text that sorts by its bytes. SQLite always does; PostgreSQL would follow the database's locale."""

    def db_parameters(self, connection: BaseDatabaseWrapper) -> dict[str, Any]:
        parameters = dict(super().db_parameters(connection))
        if connection.vendor == "postgresql":
            parameters["collation"] = "C"
        return parameters


class Head(models.Func):
    """The start of a text: PostgreSQL cannot index a long one whole.

    The length is part of the SQL, since SQLite uses an index on an expression only if the query spells it the same way.
    """

    LENGTH = 100
    template = f"substr(%(expressions)s, 1, {LENGTH})"
    output_field = models.TextField()


class Milliseconds(models.Func):
    """A time as the milliseconds since 1970."""

    template = "CAST(extract(epoch FROM %(expressions)s) * 1000 AS bigint)"
    output_field = models.BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: BaseDatabaseWrapper, **context: Any) -> Any:
        template = "CAST(round((julianday(%(expressions)s) - 2440587.5) * 86400000) AS integer)"
        return self.as_sql(compiler, connection, template=template)


def now_ms() -> int:
    """Return the time in milliseconds since 1970. Times that go on the wire are stored in this form."""
    return time.time_ns() // 1_000_000


def sql_timestamp(moment: datetime) -> str:
    """Format a time in UTC for plain SQL, as the text that Django keeps on SQLite. PostgreSQL reads it too."""
    return moment.isoformat(" ").removesuffix("+00:00")


def parse_id(value: object) -> int:
    """Return the number in a client's id, or else -1, which no row has."""
    digits = str(value)
    return int(digits) if digits.isascii() and digits.isdecimal() and len(digits) <= 18 else -1
