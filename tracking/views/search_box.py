"""A box that takes words or a filter: which of the two was typed, and why a value in a filter matches nothing."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from protocol.filters import FilterError, Term, parse_filter, quote_value, terms
from protocol.floats import as_number
from tracking.search.compiler import Schema

Row = TypeVar("Row", bound=Model)
Hint = tuple[str, str]
"""What is probably wrong, and the filter as it was probably meant, if that is clear."""

MAX_HINTED_TERMS = 3

_FIRST_WORD = re.compile(r"[(\s]*([A-Za-z_]\w*)(\.?)((?:`[^`]*`|[^\s=!<>])*)(.*)", re.DOTALL)
_OPERATOR = re.compile(r"""(\s*)(?:[=<>]|!=|(?:not\s+)?(?:i?like\s*['"%]|in\s*\()|is\s+(?:not\s+)?null\b)""", re.I)
_NAME = r"""(?:`[^`]*`|"[^"]*"|'[^']*'|[^\s=!<>])+"""
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""


@dataclass(frozen=True)
class SearchBox:
    schema: Schema
    has_words: Callable[[str], Q]
    """The condition that a row has this text."""
    choices: Mapping[str, Sequence[str]]
    """The values of fields that have only a few, by names such as `status` or `span.status`."""

    def matching(self, text: str, rows: QuerySet[Row]) -> QuerySet[Row]:
        """Return the rows that a filter selects. Other text is searched as it is.

        What looks like a filter with a mistake is refused, unless a row has that very text, as `lr=0.01` may be a name.
        """
        if not text:
            return rows
        try:
            return self.schema.filter(rows, text)
        except InvalidParameter:
            found = self._with_words(text, rows)
            if self._looks_like_filter(text) and not found.exists():
                raise
            return found

    def is_filter(self, text: str, rows: QuerySet[Any]) -> bool:
        """Say whether the text is a filter that works on rows of this kind."""
        return bool(text) and self._finds(text, rows.none()) is not None

    def terms_to_check(self, text: str, rows: QuerySet[Any]) -> list[Term]:
        """Return the first comparisons of the text, unless it cannot be parsed or was searched as words."""
        try:
            parsed = list(terms(parse_filter(text)))[:5]
        except InvalidParameter:
            return []
        was_words = parsed and not self.is_filter(text, rows) and self._with_words(text, rows).exists()
        return [] if was_words else parsed

    def value_hints(self, text: str, rows: QuerySet[Any]) -> list[Hint]:
        """Return a hint for each quoted value that its field never has, or that no row has but in another spelling."""
        compared = [term for term in self.terms_to_check(text, rows) if term.values]
        quoted = [term for term in compared if all(isinstance(value, str) for value in term.values)]
        found = (self._value_hint(text, term, rows) for term in quoted[:MAX_HINTED_TERMS])
        return [hint for hint in found if hint]

    def _value_hint(self, text: str, term: Term, rows: QuerySet[Any]) -> Hint | None:
        before, rest = text[: term.position], text[term.position :]
        is_attribute = term.field.family in ("", "attributes", "attribute", "trace")
        key = term.field.key
        choices = self.choices.get(self.schema.aliases.get(key, key) if is_attribute else f"{term.field.family}.{key}")
        if choices and term.operator in ("=", "!=", "IN", "NOT IN"):
            if not (wrong := [str(value) for value in term.values if value not in choices]):
                return None
            for value in wrong:
                rest = re.sub(f"""(['"]){re.escape(value)}\\1""", lambda match: match[0].upper(), rest, count=1)
            is_clear = all(value.upper() in choices for value in wrong)
            return f"A {key} is one of {', '.join(choices)}.", before + rest if is_clear else ""
        typed = re.match(rf"({_NAME})\s*(?:=|i?like)\s*(?:{_QUOTED})", rest, re.I)
        looser = list(_looser_comparisons(term))
        if not typed or not looser or self._finds(typed[0], rows) is not False:
            return None
        for reason, comparison in looser:
            if self._finds(meant := f"{typed[1]} {comparison}", rows):
                return f"Nothing here has {shorten(typed[0], 120)}. {reason}", before + meant + rest[typed.end() :]
        return None

    def _finds(self, text: str, rows: QuerySet[Any]) -> bool | None:
        """Say whether a filter selects a row, or None if it is refused."""
        try:
            return self.schema.filter(rows, text).exists()
        except InvalidParameter:
            return None

    def _with_words(self, text: str, rows: QuerySet[Row]) -> QuerySet[Row]:
        return rows.filter(self.has_words(text[: limits.NAME]))

    def _looks_like_filter(self, text: str) -> bool:
        """Say whether the text parses, starts with a field of the schema, or starts with a word and a comparison."""
        try:
            return parse_filter(text) is not None
        except FilterError:
            pass
        except InvalidParameter:
            return True
        if not (start := _FIRST_WORD.match(text)):
            return False
        word, dot, _, rest = start.groups()
        if dot and self.schema.has_family(word.lower()):
            return True
        operator = _OPERATOR.match(rest)
        return bool(operator and (operator[1] or word in {*self.schema.attributes, *self.schema.aliases}))


def explain(text: str, error: InvalidParameter) -> str:
    """Say what is wrong with a filter, and where in it."""
    if not isinstance(error, FilterError):
        return str(error)
    rest = text[error.position :]
    return f"{f'At “{shorten(rest, 30)}”' if rest else 'The filter ends too early'}: {error.reason}"


def _looser_comparisons(term: Term) -> Iterator[tuple[str, str]]:
    """Yield comparisons that the user may have meant, the closest first, each after what sets it apart."""
    value = str(term.values[0])
    if term.operator == "=" and (number := as_number(value)) is not None:
        yield "In quotes, a number is compared as text.", f"= {number!r}"
    if term.operator != "ILIKE":
        is_pattern = term.operator == "=" and "%" in value
        yield "A pattern needs LIKE or ILIKE." if is_pattern else "Letter case counts.", f"ILIKE {quote_value(value)}"
    if "*" in value:
        yield "The wildcard is %.", f"ILIKE {quote_value(value.replace('*', '%'))}"
    elif value.strip("%") and not value[0] == value[-1] == "%":
        yield "It has to match the whole value.", "ILIKE " + quote_value(f"%{value.strip('%')}%")
