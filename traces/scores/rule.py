"""Works out a trace's scores from its feedback.

A trace has one score of each name in each evaluation, and one outside of any. An override takes
the place of what it overrides, and a person's feedback replaces that of every scorer.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple

from django.db.models import QuerySet, TextChoices
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Left

from protocol.floats import as_number

TEXT_CHARS = 100
LARGEST = 1e150
"""Beyond this, a sum of squares would overflow."""


class Outcome(TextChoices):
    PASS = "pass"
    FAIL = "fail"
    NUMBER = "number"
    TEXT = "text"
    ERROR = "error"


WITH_VALUE = (Outcome.PASS, Outcome.FAIL, Outcome.NUMBER)
_WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed"), (Outcome.PASS, 1.0)),
    **dict.fromkeys(("false", "no", "fail", "failed"), (Outcome.FAIL, 0.0)),
}


class Feedback(NamedTuple):
    """As much of an assessment as the rule needs."""

    pk: int
    trace_id: int
    eid: str
    name: str
    text: str
    error: str | None
    source_type: str
    run_id: str
    span_eid: str
    chunk: str | None
    """MLflow's judges of retrieval give a value for each document, all under one name."""
    overrides: str
    is_valid: bool
    created_ms: int
    updated_ms: int


class Scored(NamedTuple):
    """The columns of a `Score`."""

    name: str
    run_id: str
    outcome: str
    value: float | None
    text: str
    assessment_id: int
    parts: int
    is_corrected: bool
    is_current: bool


def read_value(value: Any) -> tuple[Outcome, float | None]:
    """Return what a value counts as, and its number. A pass is 1, and a failure 0."""
    word = str(value).strip().lower()
    if word in _WORDS:
        return _WORDS[word]
    number = as_number(word) if len(word) < TEXT_CHARS else None
    return (Outcome.NUMBER, number) if number is not None and abs(number) <= LARGEST else (Outcome.TEXT, None)


def scores_by_trace(assessments: QuerySet[Any]) -> Iterator[tuple[int, Scored]]:
    """Yield the scores that follow from all the assessments of some traces, each after its trace's primary key."""
    for trace_id, feedback in groupby(_read_feedback(assessments), lambda each: each.trace_id):
        yield from ((trace_id, score) for score in _scores_of(feedback))


def _read_feedback(assessments: QuerySet[Any]) -> Iterator[Feedback]:
    """Yield the feedback among these assessments, a trace's together, without reading long values."""
    computed: dict[str, Any] = {
        "text": Left("text", TEXT_CHARS),
        "error": Left(Coalesce(KT("error__error_message"), KT("error__error_code")), 1),
        "chunk": KT("metadata__chunk_index"),
    }
    rows = assessments.filter(kind="feedback").order_by("trace")
    return map(Feedback._make, rows.values_list(*(computed.get(name, name) for name in Feedback._fields)))


def _scores_of(feedback: Iterable[Feedback]) -> list[Scored]:
    """Return the scores of one trace, from all its feedback."""
    by_name: defaultdict[str, list[Feedback]] = defaultdict(list)
    by_eid = {each.eid: each for each in feedback}
    for each in by_eid.values():
        by_name[each.name].append(each)
    return [score for name in sorted(by_name) for score in _scores_named(by_name[name], by_eid)]


def _scores_named(feedback: Sequence[Feedback], by_eid: Mapping[str, Feedback]) -> list[Scored]:
    originals = {each.eid: _original(each, by_eid) for each in feedback}
    # An override stands where its original stood.
    placed = [
        each._replace(run_id=first.run_id, span_eid=first.span_eid, chunk=first.chunk)
        for each in sorted(feedback, key=lambda each: (each.created_ms, each.pk))
        if each.is_valid and (first := originals[each.eid])
    ]
    if people := [each for each in placed if _is_from_person(each)]:
        scorers = [each for each in originals.values() if not _is_from_person(each)]
        people.sort(key=lambda each: each.updated_ms)
        verdict = _combine([each._replace(span_eid="", run_id="") if each.overrides else each for each in people])
        verdict = verdict._replace(is_corrected=verdict.is_corrected or bool(scorers))
        run_ids = sorted({"", *(each.run_id for each in scorers)})
        return [verdict._replace(run_id=run_id, is_current=not run_id) for run_id in run_ids]
    by_run: defaultdict[str, list[Feedback]] = defaultdict(list)
    # Of several overrides of one value, the latest counts.
    latest = {originals[each.eid].eid: each for each in placed}
    for each in placed:
        if latest[originals[each.eid].eid] is each:
            by_run[each.run_id].append(each)
    return [_combine(own)._replace(run_id=run_id, is_current=own[-1] is placed[-1]) for run_id, own in by_run.items()]


def _original(feedback: Feedback, by_eid: Mapping[str, Feedback]) -> Feedback:
    """Return the start of a chain of overrides, which a client can also make a circle."""
    seen = {feedback.eid}
    while feedback.overrides in by_eid and feedback.overrides not in seen:
        feedback = by_eid[feedback.overrides]
        seen.add(feedback.eid)
    return feedback


def _is_from_person(feedback: Feedback) -> bool:
    """Say whether it is a person's verdict: no label that an evaluation brought, nor about one document alone."""
    is_own = bool(feedback.overrides) or not feedback.run_id
    return feedback.source_type == "HUMAN" and is_own and feedback.chunk is None


def _combine(oldest_first: Sequence[Feedback]) -> Scored:
    """Make one score of several values.

    Those of one evaluation give their mean. MLflow logs a scorer's list of values just as it logs a second scoring in
    the same run, so keeping the latest would drop most of such a list. Elsewhere the latest about the whole trace
    counts, or else the mean of the latest about each span.
    """
    latest = {(each.span_eid, each.chunk): each for each in oldest_first}
    parts = [latest["", None]] if ("", None) in latest else list(latest.values())
    if oldest_first[-1].run_id:
        parts = list(oldest_first)
    read = [read_value(each.text) if each.error is None else (Outcome.ERROR, None) for each in parts]
    numbers = [value for _, value in read if value is not None]
    outcomes = {outcome for outcome, value in read if value is not None} or {read[-1][0]}
    outcome = outcomes.pop() if len(outcomes) == 1 else Outcome.NUMBER
    shown = next((each for each, (own, _) in zip(parts[::-1], read[::-1], strict=True) if own == outcome), parts[-1])
    return Scored(
        name=shown.name,
        run_id="",
        outcome=outcome.value,
        value=fmean(numbers) if numbers else None,
        text=shown.text if outcome == Outcome.TEXT else "",
        assessment_id=shown.pk,
        parts=len(numbers) or 1,
        is_corrected=any(each.overrides for each in parts),
        is_current=False,
    )
