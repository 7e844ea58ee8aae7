"""The evaluations of two versions, compared example by example on each dataset."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db.models import Count
from msgspec import Struct

from registry.evidence.figures import Data
from registry.models import Version
from traces.evaluations.comparison import Comparison, Kind, Result
from traces.models import Score, TraceLink
from tracking.datasets import datasets_used
from tracking.leaderboard.objectives import directions_of
from tracking.models import Candidate

Pair = tuple[Candidate | None, Candidate | None]
Regressions = list[tuple[list[int], list[int]]]
ScoreNames = dict[str, dict[str, bool]]
"""By run id, the names of an evaluation's scores, each with whether it has a value."""

MAX_REGRESSIONS = 3


class EvaluationRun(Struct, frozen=True):
    iid: int
    name: str
    run_id: str
    scores: list[str]
    """The names of those that have a value."""


class Evaluated(Struct, frozen=True):
    """The latest evaluations of both versions on the datasets of one name. Reviews store it."""

    dataset: str
    before: EvaluationRun | None
    after: EvaluationRun | None
    result: Result | None = None
    regressions: Regressions = []
    """The primary keys of the worst examples' traces. Their texts are not kept, so deleting a trace deletes them."""
    scores: list[str] = []
    """The names of those for which these two are the latest. Other scorers may have run in other evaluations."""


def compare_evaluations(before: Sequence[Candidate], after: Sequence[Candidate], version: Version) -> list[Evaluated]:
    """For each dataset and score, compare the first evaluation `after` with the first `before`."""
    if not (both := [*before, *after]):
        return []
    used, scores = datasets_used([each.pk for each in both]), _score_names(both)
    data = {each: {Data(own.name, own.digest) for own in used.get(each.pk, [])} for each in both}
    names = {each: " and ".join(sorted({own.name for own in found})) for each, found in data.items()}
    found = []
    for name in sorted(set(names.values())):
        old, new = ([each for each in side if names[each] == name] for side in (before, after))
        for pair, own in _pairs(old, new, data, scores).items():
            was, now = (_run(each, scores[each.eid]) if each else None for each in pair)
            found.append(Evaluated(name, was, now, *_compare(*pair, version), own))
    return found


def _pairs(
    before: Sequence[Candidate],
    after: Sequence[Candidate],
    data: Mapping[Candidate, set[Data]],
    scores: ScoreNames,
) -> dict[Pair, list[str]]:
    """Return the evaluations to compare, each pair with its scores. One `before` on the same data is preferred."""
    pairs: defaultdict[Pair, list[str]] = defaultdict(list)
    left = {name for each in (*before, *after) for name in scores[each.eid]}
    for new in after:
        same_data_first = sorted(before, key=lambda each: data[each] != data[new])
        for name in sorted(scores[new.eid].keys() & left):
            having = [each for each in same_data_first if name in scores[each.eid]]
            pairs[next(iter(having or same_data_first), None), new].append(name)
        left -= scores[new.eid].keys()
    if left:
        pairs[next(iter(pairs), (before[0], None))].extend(sorted(left))
    return pairs


def _score_names(evaluations: Sequence[Candidate]) -> ScoreNames:
    """Return each evaluation's own scores, errors too, and under other names those given to its traces outside any."""
    found: ScoreNames = {each.eid: {} for each in evaluations}
    scores = Score.objects.filter(trace__project=evaluations[0].project_id)
    outside = scores.filter(run_id="", trace__links__kind=TraceLink.Kind.RUN, trace__links__target__in=list(found))
    for rows, column in ((scores.filter(run_id__in=list(found)), "run_id"), (outside, "trace__links__target")):
        for run_id, name, values in rows.values_list(column, "name").annotate(Count("value")):
            found[run_id].setdefault(name, values > 0)
    return found


def _run(candidate: Candidate, scores: Mapping[str, bool]) -> EvaluationRun:
    with_values = sorted(name for name, has_value in scores.items() if has_value)
    return EvaluationRun(candidate.iid, candidate.name, candidate.eid, with_values)


def _compare(before: Candidate | None, after: Candidate | None, version: Version) -> tuple[Result | None, Regressions]:
    """Return the figures of the comparison and its worst examples, if there are two evaluations to compare."""
    if not (before and after):
        return None, []
    directions = directions_of([before.experiment, after.experiment, version.model.default_experiment])
    comparison = Comparison(before, after, directions)
    worst = [example for kind, example in comparison.examples()[:MAX_REGRESSIONS] if kind == Kind.WORSE]
    return comparison.result(), [(each.before, each.after) for each in worst]
