"""The evaluations of two versions, compared example by example on each dataset."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from registry.evidence.figures import Data
from registry.models import Version
from traces import selectors as traces
from traces.evaluations.comparison import Comparison, Kind, Result
from traces.models import Score, TraceLink
from traces.scores.search import counting
from tracking.datasets import datasets_used
from tracking.leaderboard.objectives import directions_of
from tracking.models import Candidate

Pair = tuple[Candidate | None, Candidate | None]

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
    regressions: list[tuple[list[int], list[int]]] = []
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
        found += [_evaluated(name, *pair, own, version) for pair, own in _pairs(old, new, data, scores).items()]
    return found


def _pairs(
    before: Sequence[Candidate],
    after: Sequence[Candidate],
    data: Mapping[Candidate, set[Data]],
    scores: Mapping[str, set[str]],
) -> dict[Pair, list[str]]:
    """Return the evaluations to compare, each pair with its scores. One `before` on the same data is preferred."""
    pairs: defaultdict[Pair, list[str]] = defaultdict(list)
    left = {name for each in (*before, *after) for name in scores[each.eid]}
    for new in after:
        same_data_first = sorted(before, key=lambda each: data[each] != data[new])
        for name in sorted(scores[new.eid] & left):
            having = [each for each in same_data_first if name in scores[each.eid]]
            pairs[next(iter(having or same_data_first), None), new].append(name)
        left -= scores[new.eid]
    if left:
        pairs[next(iter(pairs), (before[0], None))].extend(sorted(left))
    return pairs


def _score_names(evaluations: Sequence[Candidate]) -> dict[str, set[str]]:
    """Return the scores of each run id: its own, errors too, and those that were given to its traces outside of any."""
    found: dict[str, set[str]] = {each.eid: set() for each in evaluations}
    scores = Score.objects.filter(trace__project=evaluations[0].project_id)
    outside = scores.filter(run_id="", trace__links__kind=TraceLink.Kind.RUN, trace__links__target__in=list(found))
    for rows, column in ((scores.filter(run_id__in=list(found)), "run_id"), (outside, "trace__links__target")):
        for run_id, name in rows.values_list(column, "name").distinct():
            found[run_id].add(name)
    return found


def _evaluated(
    dataset: str, before: Candidate | None, after: Candidate | None, scores: list[str], version: Version
) -> Evaluated:
    old, new = (_run(each) if each else None for each in (before, after))
    if not (before and after):
        return Evaluated(dataset, old, new, scores=scores)
    directions = directions_of([before.experiment, after.experiment, version.model.default_experiment])
    comparison = Comparison(before, after, directions)
    worst = [example for kind, example in comparison.examples()[:MAX_REGRESSIONS] if kind == Kind.WORSE]
    return Evaluated(dataset, old, new, comparison.result(), [(each.before, each.after) for each in worst], scores)


def _run(candidate: Candidate) -> EvaluationRun:
    scores = counting(candidate.eid).filter(trace__in=traces.traces_of(candidate), value__isnull=False)
    names = sorted(scores.values_list("name", flat=True).distinct())
    return EvaluationRun(candidate.iid, candidate.name, candidate.eid, names)
