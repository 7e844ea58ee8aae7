"""Finds the evaluations that are about one version, and those that may be about any of many."""

from django.db.models import Q, QuerySet

from database.patterns import contains_in_json
from projects.models import Project
from registry import history
from registry.evidence.figures import Figures
from registry.models import Version
from traces import records, values
from traces.evaluations.reading import evaluations_among
from traces.models import Score, Trace, TraceLink, TraceMetadata
from tracking import selectors as tracking
from tracking.models import Candidate, CandidateTag, ModelLink, Status
from tracking.selectors import Scope


def evaluations_of(version: Version, figures: Figures) -> list[Candidate]:
    """Return the finished evaluations that are about this version and no other, the newest first."""
    finished = tracking.candidates(version.project, Scope.ACTIVE).filter(status=Status.FINISHED)
    if version.model.is_prompt:
        run_ids = {each for name in history.names(version.model) for each in _runs_of_prompt(version, name)}
    else:
        run_ids = _runs_of_model(version, figures, evaluations_among(finished))
    return list(evaluations_among(finished.filter(eid__in=run_ids)).select_related("experiment"))


def possible_evaluations_of_prompts(project: Project, versions: QuerySet[Version]) -> QuerySet[Candidate]:
    """Return the evaluations that name one of these prompts' versions, by a scored trace or by their own tag.

    That is all that `evaluations_of` gives for any of them, now or after a restore, and some that it leaves out.
    """
    prompts = project.models.filter(is_prompt=True, pk__in=versions.values("model"))
    names = {prompt.pk: {held.name for held in history.names(prompt)} for prompt in prompts}
    numbers = versions.filter(model__in=names).values_list("model", "number")
    if not (targets := {f"{name}/{number}" for prompt, number in numbers for name in names[prompt]}):
        return project.candidates.none()
    evaluations = evaluations_among(project.candidates.all()).order_by()
    # From the scores, since a prompt that is in use has far more traces than were ever scored.
    scores = Score.objects.filter(run_id__in=evaluations.values("eid"), trace__links__kind=TraceLink.Kind.PROMPT)
    used = scores.values_list("run_id", "trace__links__target").distinct()
    run_ids = {run_id for run_id, target in used if target in targets}
    tags = CandidateTag.objects.filter(owner__in=evaluations, key=records.LINKED_PROMPTS)
    for run_id, text in tags.values_list("owner__eid", "value"):
        if any(f"{name}/{number}" in targets for name, number in _prompts_listed(text)):
            run_ids.add(run_id)
    return project.candidates.filter(eid__in=run_ids)


def _runs_of_model(version: Version, figures: Figures, evaluations: QuerySet[Candidate]) -> set[str]:
    """Return those that gave a figure or were given the model, and scored no other model's traces.

    MLflow logs no figure for a scorer that says `pass` and `fail`, or that broke.
    """
    own, with_figures = version.logged_model_eid, {each.run_id for each in figures.metrics}
    given = ModelLink.objects.filter(model_id=own, is_output=False).values("candidate")
    found = set()
    for run_id in evaluations.filter(Q(eid__in=with_figures) | Q(pk__in=given)).values_list("eid", flat=True):
        rows = TraceMetadata.objects.filter(owner__in=_scored_by(run_id, version), key=records.MODEL_ID)
        named = set(rows.order_by().values_list("value", flat=True).distinct())
        if (named or run_id in with_figures) and len({*named, own} - {""}) <= 1:
            found.add(run_id)
    return found


def _runs_of_prompt(version: Version, held: history.HeldName) -> set[str]:
    """Return the runs that scored traces of this version alone, or that loaded it alone and made their traces.

    Traces know a prompt only by its name, which another may have had before or since.
    """
    name, wanted = held.name, str(version.number)
    period = (max(held.since_ms, version.created_ms), held.until_ms)
    tags = CandidateTag.objects.filter(owner__project=version.project_id, key=records.LINKED_PROMPTS)
    loaded = {
        run_id: {number for prompt, number in _prompts_listed(text) if prompt == name}
        for run_id, text in tags.filter(contains_in_json("value", name)).values_list("owner__eid", "value")
    }
    links = TraceLink.objects.filter(kind=TraceLink.Kind.PROMPT)
    using = links.filter(target=f"{name}/{wanted}", trace__project=version.project_id).values("trace")
    scoring = Score.objects.filter(trace__in=using).exclude(run_id="").values_list("run_id", flat=True).distinct()
    found = set()
    for run_id in {*scoring, *(run_id for run_id, numbers in loaded.items() if wanted in numbers)}:
        scored = _scored_by(run_id, version)
        targets = links.filter(trace__in=scored).values_list("target", flat=True).distinct()
        numbers = {number for prompt, _, number in (each.rpartition("/") for each in targets) if prompt == name}
        if not numbers and _made_all(run_id, scored):
            numbers = loaded.get(run_id, set())
        if numbers == {wanted} and not scored.exclude(updated_ms__range=period).exists():
            found.add(run_id)
    return found


def _scored_by(run_id: str, version: Version) -> QuerySet[Trace]:
    return Trace.objects.filter(project=version.project_id, pk__in=Score.objects.filter(run_id=run_id).values("trace"))


def _made_all(run_id: str, traces: QuerySet[Trace]) -> bool:
    return traces.filter(metadata__key=records.SOURCE_RUN, metadata__value=run_id).count() == traces.count()


def _prompts_listed(text: str) -> list[tuple[object, str]]:
    listed = values.decode_if_json(text)
    named = (each for each in listed if isinstance(each, dict)) if isinstance(listed, list) else ()
    return [(each.get("name"), str(each.get("version"))) for each in named]
