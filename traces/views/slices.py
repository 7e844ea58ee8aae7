"""A part of an experiment's traces as the overview shows it: its figures in words, and the links to its traces."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from database.fields import parse_id
from traces import records
from traces.overview.figures import Breakdown, Figures
from traces.scores.summary import Summary
from traces.usage import ALL_TOKENS
from traces.views.costs import format_cost, format_tokens
from traces.views.score_columns import headline
from web.numbers import MISSING, format_count, format_number, format_share

PERCENTILES = (50, 95, 99)
ERRORS = "status = 'ERROR'"
_MODEL = f"span.attributes.{records.MODEL}"
_UNPRICED = (
    f"(metadata.`{records.UNPRICED_CALLS}` IS NOT NULL OR (metadata.`{records.TRACE_COST}` IS NULL"
    f" AND metadata.`{records.TRACE_USAGE}` IS NOT NULL))"
)
_UNPRICED_CALL = (
    f"span.attributes.{records.COST} IS NULL"
    f" AND (span.status != 'ERROR' OR metadata.`{records.UNPRICED_CALLS}` IS NOT NULL)"
)


class Dimension(NamedTuple):
    """A way to tell traces apart."""

    name: str
    label: str
    search_field: str

    def groups(self, figures: Breakdown) -> dict[str, Figures]:
        groups: dict[str, Figures] = getattr(figures, f"{self.name}s")
        return groups

    def busiest(self, figures: Breakdown) -> list[str]:
        """Return the names of its groups, those with the most requests first."""
        groups = self.groups(figures)
        return sorted(groups, key=lambda name: (-groups[name].requests, name))

    def listed(self, figures: Breakdown, count: int) -> list[str]:
        """Return the names of the busiest groups, for a table. A prompt's versions stand together, the newest first."""
        names = self.busiest(figures)[:count]
        if self.name == "prompt":
            names.sort(key=lambda name: (name.rpartition("/")[0], -parse_id(name.rpartition("/")[2])))
        return names


DIMENSIONS = {
    each.name: each for each in (Dimension("model", "Model", _MODEL), Dimension("prompt", "Prompt version", "prompt"))
}


class Group(NamedTuple):
    """The traces of one model or prompt version, or all of them."""

    dimension: Dimension | None = None
    name: str = ""

    def figures(self, among: Breakdown | None) -> Figures:
        if among is None:
            return Figures()
        return self.dimension.groups(among).get(self.name, Figures()) if self.dimension else among.all

    @property
    def condition(self) -> str:
        return f"{self.dimension.search_field} = {_quoted(self.name)}" if self.dimension else ""


class ScoreCell(NamedTuple):
    name: str
    summary: Summary
    text: str
    note: str
    url: str

    @property
    def leads_to(self) -> str:
        return "The traces that fail" if _has_failures(self.summary) else "The traces with this score"


@dataclass(frozen=True)
class Slice:
    """The traces of a group in a stretch of time."""

    list_url: str
    start_ms: int
    end_ms: int
    group: Group
    figures: Figures
    score_names: list[str]
    label: str = ""

    def of(self, group: Group, among: Breakdown | None) -> "Slice":
        return replace(self, group=group, figures=group.figures(among), label=group.name)

    def link(self, condition: str = "", **others: str) -> str:
        """Return the address of the list of these traces, or of those among them that meet a condition."""
        parts = [f"timestamp_ms >= {self.start_ms} AND timestamp_ms < {self.end_ms}", self.group.condition, condition]
        return f"{self.list_url}?{urlencode({'q': ' AND '.join(filter(None, parts)), **others})}"

    @property
    def errors_url(self) -> str:
        return self.link(ERRORS)

    @property
    def slowest_url(self) -> str:
        return self.link(order="slowest")

    @property
    def unpriced_url(self) -> str:
        # A model's cost is that of its own calls, whatever is known of the others in their traces.
        return self.link(_UNPRICED_CALL if self.group.dimension is DIMENSIONS["model"] else _UNPRICED)

    @property
    def error_rate(self) -> str:
        return format_share(self.figures.errors / self.figures.requests) if self.figures.requests else MISSING

    @cached_property
    def latencies(self) -> list[float | None]:
        return [self.figures.latency.percentile(percent) for percent in PERCENTILES]

    @property
    def tokens(self) -> str:
        return format_tokens(self.figures.token_count(ALL_TOKENS), is_partial=self.figures.tokenless > 0) or MISSING

    @property
    def tokens_in_and_out(self) -> list[float | None]:
        return [self.figures.token_count(kind) for kind in ("input_tokens", "output_tokens")]

    @property
    def cost(self) -> str:
        return self._cost(shared_by=1)

    @property
    def cost_per_request(self) -> str:
        return self._cost(shared_by=self.figures.requests)

    def _cost(self, shared_by: int) -> str:
        known = self.figures.cost.known
        return format_cost(known and known / shared_by, is_partial=self.figures.unpriced > 0) or MISSING

    @property
    def scores(self) -> list[ScoreCell]:
        return [self._score(name) for name in self.score_names]

    def _score(self, name: str) -> ScoreCell:
        summary = self.figures.score(name)
        if summary.mean is None:
            text, notes = MISSING, []
        elif summary.is_pass_or_fail:
            text, notes = format_share(summary.mean), [headline(summary)]
        else:
            text, notes = format_number(summary.mean), [f"mean of {summary.counted:,}"]
        notes += [
            format_count(count, noun) for count, noun in ((summary.texts, "text"), (summary.errors, "error")) if count
        ]
        return ScoreCell(
            name, summary, text, ",\n".join(notes), self.link(score_condition(name, summary)) if notes else ""
        )


def score_condition(name: str, summary: Summary) -> str:
    """Return the filter for the traces worth a look: those that fail, if any do, or else all that have the score."""
    quote = next((each for each in "`\"'" if each not in name), None)
    if quote is None:
        return ""
    comparison = "= 'false'" if _has_failures(summary) else "IS NOT NULL"
    return f"feedback.{quote}{name}{quote} {comparison}"


def _has_failures(summary: Summary) -> bool:
    return summary.is_pass_or_fail and summary.failed > 0


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
