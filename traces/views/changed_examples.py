"""Lays out examples of two evaluations: their inputs, their outputs as a diff, and each score before and after."""

from collections.abc import Sequence
from typing import NamedTuple

from projects.models import Project
from traces import selectors
from traces.evaluations.comparison import Kind
from traces.evaluations.pairing import Example
from traces.models import Assessment, Trace
from traces.scores.search import counting
from traces.views import assessments, score_columns
from traces.views.ends import inputs_and_outputs
from traces.views.excerpts import Excerpt
from traces.views.score_columns import Cell
from web.word_diff import Piece, word_diff

READ_CHARS, CELL_CHARS = 4000, 400
DIFF_SECONDS = 0.02
MAX_EXPECTATIONS = 5

KINDS = {
    Kind.WORSE: ("Worse", "error"),
    Kind.UNSCORED: ("Lost a score", "warning"),
    Kind.CHANGED: ("Changed", "info"),
    Kind.BETTER: ("Better", "success"),
    Kind.SAME: ("Same scores", ""),
    Kind.OTHER_EXPECTATIONS: ("Other expectations", "warning"),
    Kind.ONLY_BEFORE: ("Only before", ""),
    Kind.ONLY_AFTER: ("Only after", ""),
}


class ExampleRow(NamedTuple):
    label: str
    style: str
    traces: list[tuple[str, Trace, int]]
    """For each side that has it: the side's name, the trace that is shown, and how many there are."""
    texts: list[tuple[str, list[Piece]]]
    """The inputs and the outputs, each after its heading."""
    is_cut: bool
    expectations: list[assessments.Verdict]
    scores: list[tuple[str, Cell | None, Cell | None]]


def example_rows(
    project: Project, examples: Sequence[tuple[Kind, Example]], run_ids: Sequence[str]
) -> list[ExampleRow]:
    """Return a row for each example whose traces are still there. `run_ids` says whose scores count on each side."""
    firsts = [own[0] for _, example in examples for own in example if own]
    traces = selectors.traces(project).only("eid", "state", "duration_ms").in_bulk(firsts)
    ends = inputs_and_outputs(list(traces), READ_CHARS)
    cells = [score_columns.cells(counting(run_id).filter(trace__in=list(traces)), CELL_CHARS) for run_id in run_ids]
    names = sorted({name for own in cells for _, name in own})[: score_columns.MAX_COLUMNS]
    valid = Assessment.objects.filter(trace__in=list(traces), kind=Assessment.Kind.EXPECTATION, is_valid=True)
    expected = assessments.verdicts(assessments.with_truncated_text(valid, CELL_CHARS), CELL_CHARS)
    rows = []
    for kind, example in examples:
        old, new = (own[0] if own else 0 for own in example)
        if not all(pk in ends for pk in (old, new) if pk):
            continue
        was, now = ends[old or new], ends[new or old]
        scores = [(name, cells[0].get((old, name)), cells[1].get((new, name))) for name in names]
        sides = zip(("Before", "After"), example, strict=True)
        shown = (old, new) if kind == Kind.OTHER_EXPECTATIONS else (new or old,)
        rows.append(
            ExampleRow(
                *KINDS[kind],
                traces=[(side, traces[own[0]], len(own)) for side, own in sides if own],
                texts=[_diff(*pair) for pair in zip(was, now, strict=True)],
                is_cut=any(each.is_cut for each in (*was, *now)),
                expectations=[each for each in expected if each.row.trace_id in shown][:MAX_EXPECTATIONS],
                scores=[each for each in scores if any(each[1:])],
            )
        )
    return rows


def _diff(before: Excerpt, after: Excerpt) -> tuple[str, list[Piece]]:
    """Return both values as one text with the changes marked. A lone part keeps its heading outside of it."""
    headings = {part.heading for each in (before, after) for part in each.parts}
    is_lone = len(headings) == len(before.parts) == len(after.parts) == 1
    old, new = (
        "\n".join(part.text if is_lone or not part.heading else f"{part.heading}: {part.text}" for part in each.parts)
        for each in (before, after)
    )
    return headings.pop() if is_lone else "", word_diff(old, new, DIFF_SECONDS)
