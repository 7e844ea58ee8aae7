"""SQL's LIKE and ILIKE with one meaning on both databases.

SQLite's LIKE ignores case, PostgreSQL's treats a backslash as an escape, and neither folds case beyond ASCII in a
byte-ordered column. So a pattern becomes a GLOB on SQLite and a regular expression on PostgreSQL.
"""

import json
import re
from collections.abc import Callable

from django.db import connection
from django.db.models import BooleanField, F, Func, Q, Value


def like(column: str, pattern: str, *, ignore_case: bool = False) -> Func:
    """Return a condition for `filter()`. In the pattern, `%` is any text and `_` any one character."""
    return _match(
        column, [_WILDCARDS.get(character, character) for character in re.sub("%+", "%", pattern)], ignore_case
    )


def contains(column: str, text: str) -> Func:
    """Return the condition of a search box: the column holds this very text, in any letter case."""
    return _match(column, [_ANY_TEXT, *text, _ANY_TEXT], ignore_case=True)


def contains_in_json(column: str, text: str) -> Q:
    """Like `contains`, for a column that may hold JSON, in which a backslash, a quote or a letter may be escaped."""
    spellings = {text, *(json.dumps(text, ensure_ascii=is_ascii)[1:-1] for is_ascii in (False, True))}
    return Q(*(contains(column, spelling) for spelling in sorted(spellings)), _connector=Q.OR)


def equals_ignoring_case(column: str, text: str) -> Func:
    """Return the condition that the column is this text. On SQLite, Django's `iexact` tells É from é."""
    return _match(column, list(text), ignore_case=True)


_ANY_TEXT, _ANY_CHARACTER = "any text", "any character"
_WILDCARDS = {"%": _ANY_TEXT, "_": _ANY_CHARACTER}


def _match(column: str, tokens: list[str], ignore_case: bool) -> Func:
    def spell(wildcards: dict[str, str], escape: Callable[[str], str]) -> str:
        return "".join(wildcards.get(token) or (ignore_case and _any_case(token)) or escape(token) for token in tokens)

    if connection.vendor == "sqlite":
        operator = " GLOB "
        pattern = spell({_ANY_TEXT: "*", _ANY_CHARACTER: "?"}, lambda c: f"[{c}]" if c in "*?[" else c)
    else:
        operator = " ~ "
        pattern = f"^{spell({_ANY_TEXT: '.*', _ANY_CHARACTER: '.'}, re.escape)}$"
    return Func(
        F(column), Value(pattern), arg_joiner=operator, template="(%(expressions)s)", output_field=BooleanField()
    )


def _any_case(character: str) -> str:
    cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else ""
