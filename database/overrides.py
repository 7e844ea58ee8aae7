"""A column for which some rows get another value, in one query only."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F, Func


class _Overridden(Func):
    def __init__(self, column: str, values: Mapping[int, Any]) -> None:
        super().__init__(F("pk"), F(column))
        self.values = values

    def _resolve_output_field(self) -> Any:
        return self.get_source_expressions()[1].output_field

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        (pk, _), (column, _) = map(compiler.compile, self.get_source_expressions())
        cases = " ".join(f"WHEN {each:d} THEN %s" for each in self.values)
        ids = ",".join(f"{each:d}" for each in self.values)
        # Most rows are none of them, and pass with one look-up.
        return f"CASE WHEN {pk} IN ({ids}) THEN CASE {pk} {cases} END ELSE {column} END", tuple(self.values.values())


def overridden(column: str, values: Mapping[int, Any]) -> F | Func:
    """Return the column, with these values for the rows that have these primary keys."""
    return _Overridden(column, values) if values else F(column)
