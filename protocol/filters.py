"""The one grammar of every search: `filter` and `order_by`. It knows no field; tracking.search gives them meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import lark

from protocol import limits
from protocol.errors import InvalidParameter, shorten

Literal = str | int | float

_QUOTED = r"""`[^`]+`|"[^"]+"|'[^']+'"""
_NAME = rf"""(?:(?:\w+|`\w+`)\.(?:attributes\.)?)?(?:{_QUOTED})|[^\s=!<>(),'"`]+"""

_GRAMMAR = rf"""
    ?either: both (_OR both)*
    ?both: atom (_AND atom)*
    ?atom: term | "(" either ")"
    term: NAME OPERATOR literal
        | NAME LIKE literal
        | NAME IN "(" literal ("," literal)* ","? ")"
        | NAME IS
    ?literal: TEXT | NUMBER

    NAME: /{_NAME}/
    OPERATOR: /<>|[<>!]=|[=<>]/
    LIKE: /i?like\b/i
    IN: /(not\s+)?in\b/i
    IS: /is\s+(not\s+)?null\b/i
    _AND: /and\b/i
    _OR: /or\b/i
    TEXT: /'(?:[^']|'')*'|"(?:[^"]|"")*"/
    NUMBER: /[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])/
    %ignore /\s+/
"""

_EXPECTATIONS = {
    "NAME": "a field such as metrics.loss or params.`batch size`",
    "OPERATOR": "a comparison (=, !=, <, <=, >, >=, LIKE, ILIKE, IN, NOT IN, IS NULL or IS NOT NULL)",
    "TEXT": "a number, or text in quotes",
    "COMMA": "a comma or a closing parenthesis",
    "RPAR": "AND, OR or a closing parenthesis",
    "_AND": "AND, OR or the end",
    "LPAR": "a list in parentheses",
}


@dataclass(frozen=True, slots=True)
class Field:
    """A name in a filter or an order, such as `metrics.loss`."""

    family: str
    """What stands before the first dot, in lower case, such as `metrics`; empty for a bare name."""
    key: str


@dataclass(frozen=True, slots=True)
class Term:
    """One comparison, and where in the filter it starts."""

    field: Field
    operator: str
    values: tuple[Literal, ...]
    position: int


@dataclass(frozen=True, slots=True)
class Group:
    """Comparisons or groups joined by AND, or by OR."""

    operator: str
    parts: tuple["Term | Group", ...]


@dataclass(frozen=True, slots=True)
class Sort:
    field: Field
    descending: bool = False


class FilterError(InvalidParameter):
    """A refusal that says what is wrong with a filter, and where."""

    def __init__(self, text: str, position: int, reason: str) -> None:
        self.position, self.reason = position, reason
        place = f"at character {position + 1} ({shorten(text[position:], 30)})" if text[position:] else "at its end"
        super().__init__(f"Invalid filter '{shorten(text)}' {place}: {reason}")


def parse_filter(text: str) -> Term | Group | None:
    """Parse a filter into a tree, or None if it is blank. Refuse one that is too long or too deep."""
    if not limits.check_text("filter", text, limits.FILTER).strip():
        return None
    try:
        tree: Term | Group = _parser().parse(text)  # type: ignore[assignment]  # the transformer made it
    except lark.UnexpectedInput as error:
        at_end = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        wanted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
        expectation = next(words for terminal, words in _EXPECTATIONS.items() if terminal in wanted)
        raise FilterError(text, len(text) if at_end else error.pos_in_stream or 0, f"Expected {expectation}.") from None
    values = 0
    for count, term in enumerate(_limit_depth(text, tree, limits.FILTER_DEPTH), 1):
        values += len(term.values)
        if count > limits.FILTER_TERMS or values > limits.FILTER_VALUES:
            allowed = f"{limits.FILTER_TERMS} comparisons and {limits.FILTER_VALUES} values"
            raise FilterError(text, term.position, f"A filter holds at most {allowed}.")
    return tree


def terms(tree: Term | Group | None) -> Iterator[Term]:
    """Yield every comparison in a parsed filter."""
    if isinstance(tree, Term):
        yield tree
    elif tree:
        for part in tree.parts:
            yield from terms(part)


def parse_sort(clause: str) -> Sort:
    """Parse one `order_by` clause, such as `metrics.loss DESC`."""
    match = re.fullmatch(rf"({_NAME})(?:\s+(asc|desc))?", clause.strip(), re.IGNORECASE)
    if not match:
        raise InvalidParameter(
            f"Invalid order_by clause '{shorten(clause)}'. Expected a field, then ASC or DESC, "
            "such as metrics.`val loss` DESC."
        )
    return Sort(parse_field(match[1]), descending=(match[2] or "").lower() == "desc")


def parse_field(name: str) -> Field:
    """Split a name into its family and its key, and take off the quotes."""
    match = re.fullmatch(r"(?:(\w+|`\w+`)\.)?(.*)", name, re.DOTALL)
    assert match
    family, key = match.groups("")
    return Field(family.strip("`").lower(), key[1:-1] if re.fullmatch(_QUOTED, key) else key)


def quote_value(text: str) -> str:
    """Spell a text as a filter's value."""
    return "'" + text.replace("'", "''") + "'"


def quote_field(field: Field) -> str:
    """Spell a field as a filter names it, with its key in quotes if need be."""
    quote = "" if re.fullmatch(r"[\w./@-]+", field.key) else '"' if "`" in field.key else "`"
    return f"{field.family}.{quote}{field.key}{quote}"


def _limit_depth(text: str, tree: Term | Group, depth_left: int) -> Iterator[Term]:
    if isinstance(tree, Term):
        yield tree
        return
    if not depth_left:
        first: Term | Group = tree
        while isinstance(first, Group):
            first = first.parts[0]
        raise FilterError(text, first.position, f"AND and OR nest at most {limits.FILTER_DEPTH} deep.")
    for part in tree.parts:
        yield from _limit_depth(text, part, depth_left - 1)


class _Builder(lark.Transformer[lark.Token, Term | Group]):
    def either(self, parts: list[Term | Group]) -> Group:
        return Group("OR", tuple(parts))

    def both(self, parts: list[Term | Group]) -> Group:
        return Group("AND", tuple(parts))

    def term(self, tokens: list[lark.Token]) -> Term:
        name, operator, *literals = tokens
        spelled = " ".join(operator.upper().split()).replace("<>", "!=")
        return Term(parse_field(name), spelled, tuple(map(_literal, literals)), name.start_pos or 0)


def _literal(token: lark.Token) -> Literal:
    if token.type == "TEXT":
        return token[1:-1].replace(token[0] * 2, token[0])
    return int(token) if re.fullmatch(r"[-+]?[0-9]{1,18}", token) else float(token)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="either", parser="lalr", transformer=_Builder())
