"""Scores as the columns of a list of traces: headings that sum up, sort and filter, and the cells below them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, QuerySet

from traces.models import Assessment, Score, Trace
from traces.scores.rule import Outcome
from traces.scores.search import counting
from traces.scores.summary import Summary, summarize
from traces.views import assessments
from traces.views.listing import Listing
from web.numbers import format_count, format_number

MAX_COLUMNS = 30
MAX_LABELS = 3


class Link(NamedTuple):
    words: str
    kind: str
    """What `Listing` takes as the kind of score to keep."""


@dataclass
class Column:
    name: str
    headline: str
    links: list[Link]
    sorted_as: str
    """The value of `aria-sort`, if the list is in its order."""
    has_means: bool

    @property
    def next_order(self) -> str:
        return f"{'highest' if self.sorted_as == 'ascending' else 'lowest'}:{self.name}"


@dataclass
class Cell:
    text: str
    style: str
    reason: str
    note: str


def columns(listing: Listing, shown: Sequence[Trace], *, with_summaries: bool) -> tuple[list[Column], int]:
    """Return the columns of a page of traces, and how many more there are. Summaries are of all that match."""
    scores = counting(listing.evaluation).filter(trace__in=listing.matching if with_summaries else shown)
    summaries = summarize(scores)
    asked = [name for name in summaries if name in (listing.sorted_score, listing.filtered_score)]
    names = [*asked, *(name for name in summaries if name not in asked)][:MAX_COLUMNS]
    names.sort(key=lambda name: (summaries[name].is_text, name))
    labels = _labels(scores, [name for name in names if summaries[name].is_text])
    direction = "descending" if listing.order.startswith("highest") else "ascending"
    return [
        Column(
            name,
            headline(summaries[name]) if with_summaries else "",
            _links(summaries[name], labels.get(name, []), with_counts=with_summaries),
            direction if name == listing.sorted_score else "",
            summaries[name].averaged > 0,
        )
        for name in names
    ], len(summaries) - len(names)


def headline(summary: Summary) -> str:
    """Such as "7 of 8 pass" or "mean 0.55". It is empty if no score has a value."""
    if summary.is_pass_or_fail:
        return f"{summary.passed:,} of {summary.counted:,} pass"
    return "" if summary.mean is None else f"mean {format_number(summary.mean)}"


def cells(scores: QuerySet[Score], limit: int) -> dict[tuple[int, str], Cell]:
    """Return a cell for each score, by its trace's primary key and its name. Texts are cut to the limit."""
    found = list(scores)
    sources = Assessment.objects.filter(pk__in=[score.assessment_id for score in found])
    verdicts = {
        each.row.pk: each for each in assessments.verdicts(assessments.with_truncated_text(sources, limit), limit)
    }
    return {
        (score.trace_id, score.name): _cell(score, verdicts[score.assessment_id])
        for score in found
        if score.assessment_id in verdicts
    }


def _cell(score: Score, verdict: assessments.Verdict) -> Cell:
    cell = Cell(verdict.text, verdict.style, verdict.reason, "")
    if score.parts > 1:
        cell.note = f"mean of {score.parts:,}" if score.outcome == Outcome.NUMBER else f"all {score.parts:,}"
        if score.outcome == Outcome.NUMBER:
            cell.text, cell.style, cell.reason = format_number(score.value), "", ""
    if score.is_corrected:
        cell.note = f"corrected by {verdict.row.author}" if verdict.row.author else "corrected"
    return cell


def _labels(scores: QuerySet[Score], names: Sequence[str]) -> dict[str, list[tuple[str, int]]]:
    """Return the commonest texts of the scores that sort traces into a few kinds."""
    found: dict[str, list[tuple[str, int]]] = {}
    counted = scores.filter(name__in=names, outcome=Outcome.TEXT).values_list("name", "text").annotate(n=Count("pk"))
    for name, text, count in counted.filter(n__gt=1).order_by("-n", "text")[: 10 * MAX_COLUMNS]:
        found.setdefault(name, []).append((text, count))
    return {name: own[:MAX_LABELS] for name, own in found.items()}


def _links(summary: Summary, labels: Sequence[tuple[str, int]], *, with_counts: bool) -> list[Link]:
    def counted(count: int, words: str, kind: str) -> list[Link]:
        return [Link(f"{count:,} {words}" if with_counts else words, kind)] if count else []

    links = []
    if summary.is_pass_or_fail:
        links += [Link("failures", "fail")] if not with_counts else counted(summary.failed, "failed", "fail")
    elif summary.mean is not None and summary.counted > 1:
        words = "below the mean" if with_counts else f"below {format_number(summary.mean)}"
        links.append(Link(words, f"<{summary.mean:.12g}"))
    if summary.errors:
        links.append(Link(format_count(summary.errors, "error") if with_counts else "errors", "error"))
    if summary.counted:
        links += counted(summary.texts, "as text", "text")
    for text, count in labels:
        links += counted(count, text, f"={text}")
    return links + counted(summary.corrected, "corrected", "corrected")
