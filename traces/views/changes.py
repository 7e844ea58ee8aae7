"""Lays out the figures of a comparison of evaluations, for its own page and for a release request."""

from collections.abc import Callable
from typing import NamedTuple

from traces.evaluations import changes, reading
from traces.evaluations.changes import Change
from traces.evaluations.comparison import Result, metric_of
from traces.views.costs import format_cost
from traces.views.tags import elapsed
from web.numbers import MISSING, format_number, format_share

Format = Callable[[float], str]

_STYLES = {changes.BETTER: "success", changes.WORSE: "error"}
_USAGE: dict[str, tuple[str, Format]] = {
    reading.DURATION: ("Latency", elapsed),
    reading.TOKENS: ("Tokens", format_number),
    reading.COST: ("Cost", format_cost),
}


class ChangeRow(NamedTuple):
    change: Change
    label: str
    before: str
    after: str
    difference: str
    interval: str
    style: str
    key: str
    """For a score, the metric that holds its direction."""
    valueless: int
    """The examples that have a value on neither side, such as a scorer's errors, and so are in neither mean."""

    @property
    def lacks_direction(self) -> bool:
        return self.change.reason == changes.NO_DIRECTION


def change_rows(result: Result) -> list[ChangeRow]:
    """Return a row for each score, and then for the latency, tokens and cost of an example."""
    scores = [_row(result, each, each.name, format_share if each.is_rate else format_number) for each in result.scores]
    return [row._replace(key=metric_of(row.label)) for row in scores] + [
        _row(result, each, *_USAGE[each.name]) for each in result.usage
    ]


def _row(result: Result, change: Change, label: str, spell: Format) -> ChangeRow:
    def signed(value: float) -> str:
        return ("+" if value > 0 else "\N{MINUS SIGN}" if value < 0 else "") + spell(abs(value)).removesuffix("%")

    before, after = (MISSING if mean is None else spell(mean) for mean in (change.before, change.after))
    difference = MISSING if change.difference is None or not change.pairs else signed(change.difference)
    difference += " points" if spell is format_share and change.pairs else ""
    interval = " to ".join(map(signed, change.interval)) if change.interval else MISSING
    valueless = result.paired - change.pairs - change.lost - change.gained
    return ChangeRow(change, label, before, after, difference, interval, _STYLES.get(change.verdict, ""), "", valueless)
