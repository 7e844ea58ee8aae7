"""The evaluations of two versions, compared example by example on each dataset."""

from collections.abc import Sequence

from msgspec import Struct

from database.patterns import contains_in_json
from registry.evidence.figures import Data, Figures
from registry.models import Version
from traces import records, values
from traces.evaluations.comparison import Comparison, Kind, Result
from traces.evaluations.reading import evaluations_among
from traces.models import Score, TraceLink
from tracking import selectors as tracking
from tracking.datasets import datasets_used
from tracking.leaderboard.objectives import directions_of
from tracking.models import Candidate, CandidateTag, Status
from tracking.selectors import Scope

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


def compare_evaluations(before: Sequence[Candidate], after: Sequence[Candidate], version: Version) -> list[Evaluated]:
    """For each dataset, compare the first evaluation `after` with the first `before`, on the same data if any is."""
    used = datasets_used([each.pk for each in (*before, *after)])
    data = {each: {Data(own.name, own.digest) for own in used.get(each.pk, [])} for each in (*before, *after)}
    names = {each: " and ".join(sorted({own.name for own in found})) for each, found in data.items()}
    found = []
    for name in sorted(set(names.values())):
        new = next((each for each in after if names[each] == name), None)
        same_name = [each for each in before if names[each] == name]
        same_data = [each for each in same_name if new and data[each] == data[new]]
        found.append(_evaluated(name, next(iter(same_data or same_name), None), new, version))
    return found


def evaluations_of(version: Version, figures: Figures) -> list[Candidate]:
    """Return the finished evaluations that are about this version and no other, the newest first."""
    finished = tracking.candidates(version.project, Scope.ACTIVE).filter(status=Status.FINISHED)
    run_ids = _runs_of_prompt(version) if version.model.is_prompt else {each.run_id for each in figures.metrics}
    return list(evaluations_among(finished.filter(eid__in=run_ids)).select_related("experiment"))


def _runs_of_prompt(version: Version) -> set[str]:
    """Return the runs that scored traces of this version alone, or that loaded it alone if their traces name none."""
    name, wanted = version.model.name, str(version.number)
    tags = CandidateTag.objects.filter(owner__project=version.project_id, key=records.LINKED_PROMPTS)
    loaded = {
        run_id: _versions_listed(text, name)
        for run_id, text in tags.filter(contains_in_json("value", name)).values_list("owner__eid", "value")
    }
    links = TraceLink.objects.filter(kind=TraceLink.Kind.PROMPT)
    using = links.filter(target=f"{name}/{wanted}", trace__project=version.project_id).values("trace")
    scoring = Score.objects.filter(trace__in=using).exclude(run_id="").values_list("run_id", flat=True).distinct()
    found = set()
    for run_id in {*scoring, *(run_id for run_id, numbers in loaded.items() if wanted in numbers)}:
        scored = Score.objects.filter(run_id=run_id, trace__project=version.project_id).values("trace")
        targets = (
            each.rpartition("/") for each in links.filter(trace__in=scored).values_list("target", flat=True).distinct()
        )
        if ({number for prompt, _, number in targets if prompt == name} or loaded.get(run_id)) == {wanted}:
            found.add(run_id)
    return found


def _versions_listed(text: str, name: str) -> set[str]:
    listed = values.decode_if_json(text)
    named = (each for each in listed if isinstance(each, dict)) if isinstance(listed, list) else ()
    return {str(each.get("version")) for each in named if each.get("name") == name}


def _evaluated(dataset: str, before: Candidate | None, after: Candidate | None, version: Version) -> Evaluated:
    old, new = (_run(each) if each else None for each in (before, after))
    if not (before and after):
        return Evaluated(dataset, old, new)
    directions = directions_of([before.experiment, after.experiment, version.model.default_experiment])
    comparison = Comparison(before, after, directions)
    worst = [example for kind, example in comparison.examples()[:MAX_REGRESSIONS] if kind == Kind.WORSE]
    return Evaluated(dataset, old, new, comparison.result(), [(each.before, each.after) for each in worst])


def _run(candidate: Candidate) -> EvaluationRun:
    scores = Score.objects.filter(run_id=candidate.eid, trace__project=candidate.project_id, value__isnull=False)
    names = sorted(scores.values_list("name", flat=True).distinct())
    return EvaluationRun(candidate.iid, candidate.name, candidate.eid, names)
