"""Lets `__in` take a list of any length on SQLite, whose stock build binds at most 32,766 values to a statement."""

import json
from typing import Any

from django.db import models
from django.db.models.fields.related_lookups import RelatedIn
from django.db.models.lookups import In

MAX_BOUND_VALUES = 1000


class LongIn(In):
    """Binds a long list of ids or texts as one JSON array."""

    def process_rhs(self, compiler: Any, connection: Any) -> Any:
        sql, params = super().process_rhs(compiler, connection)
        is_long = connection.vendor == "sqlite" and len(params) > MAX_BOUND_VALUES and self.rhs_is_direct_value()
        if is_long and not sql.strip("(%s, )") and set(map(type, params)) <= {int, str}:
            return "(SELECT value FROM json_each(%s))", [json.dumps(params, ensure_ascii=False)]
        return sql, params


class LongRelatedIn(RelatedIn, LongIn):
    """The same for a foreign key, as in `prefetch_related`."""


class InFew(In):
    """`IN` a subquery that is known to be short, and so leads the search. PostgreSQL might else walk the table."""

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        (left, left_params), (right, right_params) = (compiler.compile(side) for side in (self.lhs, self.rhs))
        return f"{left} = ANY(ARRAY{right})", (*left_params, *right_params)


def register_lookups() -> None:
    models.Field.register_lookup(LongIn)
    models.ForeignObject.register_lookup(LongRelatedIn)
