"""Finds experiments, candidates and logged models, always within one project."""

from collections.abc import Iterable
from enum import Enum, auto

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Project
from protocol.errors import NotFound, shorten
from tracking.models import Candidate, Experiment, LoggedModel, Report, SavedView
from tracking.models.candidates import CandidateQuerySet
from tracking.nesting import descendants


class Scope(Enum):
    """Which side of the trash a selector looks at."""

    ACTIVE = auto()
    DELETED = auto()
    ALL = auto()


def experiments(project: Project, scope: Scope = Scope.ALL) -> QuerySet[Experiment]:
    found = Experiment.objects.filter(project=project)
    return found if scope is Scope.ALL else found.filter(deleted_at__isnull=scope is Scope.ACTIVE)


def experiments_numbered(
    project: Project, numbers: Iterable[int | str], scope: Scope = Scope.ALL
) -> QuerySet[Experiment]:
    """Return the experiments with these ids. As in MLflow, unknown ids are passed over."""
    return experiments(project, scope).filter(number__in=set(map(parse_id, numbers)))


def listed_experiments(project: Project, scope: Scope = Scope.ACTIVE) -> QuerySet[Experiment]:
    """Return the experiments that lists show. A model's own is left out until it has a candidate."""
    has_candidate = Exists(Candidate.objects.filter(experiment=OuterRef("pk")))
    named = experiments(project, scope).alias(prefix=Left("name", len(Experiment.MODEL_PREFIX)))
    return named.filter(~Q(prefix=Experiment.MODEL_PREFIX) | has_candidate)


def get_experiment(project: Project, number: int | str) -> Experiment:
    """Return the experiment with this id, even if it is deleted."""
    try:
        return Experiment.objects.get(project=project, number=parse_id(number))
    except Experiment.DoesNotExist:
        raise experiment_not_found(number) from None


def get_experiment_by_name(project: Project, name: str) -> Experiment:
    try:
        return experiments(project, Scope.ACTIVE).get(name=name)
    except Experiment.DoesNotExist:
        raise NotFound(f"Could not find experiment with name '{shorten(name)}'") from None


def experiment_not_found(number: int | str) -> NotFound:
    refusal = NotFound(f"No Experiment with id={shorten(number)} exists")
    return refusal.on_pages(f"This project has no experiment {shorten(number)}. It may have been purged.")


def candidates(project: Project, scope: Scope = Scope.ALL) -> CandidateQuerySet:
    found = Candidate.objects.filter(project=project)
    if scope is Scope.ALL:
        return found
    return found.active() if scope is Scope.ACTIVE else found.deleted()


def candidates_in(experiments: QuerySet[Experiment], scope: Scope) -> QuerySet[Candidate]:
    """Return these experiments' candidates. With the ids spelled out, the database needs no join and no sort."""
    deleted_at = dict(experiments.values_list("pk", "deleted_at"))
    live = [pk for pk, when in deleted_at.items() if when is None]
    is_active = Q(experiment__in=live, deleted_at=None)
    if scope is Scope.ACTIVE:
        return Candidate.objects.filter(is_active)
    found = Candidate.objects.filter(experiment__in=list(deleted_at))
    return found if scope is Scope.ALL else found.exclude(is_active)


def find_candidate(project: Project, run_id: str) -> Candidate | None:
    """Return the candidate with this run id, even if it is deleted, or else None."""
    try:
        return candidates(project).select_related("experiment").get(eid=run_id) if run_id else None
    except Candidate.DoesNotExist:
        return None


def get_candidate(project: Project, run_id: str) -> Candidate:
    if candidate := find_candidate(project, run_id):
        return candidate
    raise candidate_not_found(run_id)


def get_candidate_by_iid(project: Project, iid: int | str) -> Candidate:
    try:
        return candidates(project).select_related("experiment").get(iid=parse_id(iid))
    except Candidate.DoesNotExist:
        raise NotFound(f"This project has no candidate with the iid {shorten(iid)}.") from None


def get_candidate_by_key(project: Project, key: str) -> Candidate:
    """Return the candidate that follows `candidate:` in an address: an iid or a run id."""
    return get_candidate_by_iid(project, key) if parse_id(key) >= 0 else get_candidate(project, key)


def candidate_not_found(run_id: str) -> NotFound:
    refusal = NotFound(f"Run with id={shorten(run_id)} not found")
    return refusal.on_pages("This project has no such candidate. It may have been purged.")


def deleted_with(roots: Iterable[Candidate]) -> dict[int, list[int]]:
    """Return the keys of the nested candidates that went to the trash together with each of these, by its key."""
    nested: dict[int, list[int]] = {root.pk: [] for root in roots if root.deleted_at}
    for pk, root in descendants(nested, Candidate.objects.filter(deleted_at=F("parent__deleted_at"))).items():
        nested[root].append(pk)
    return nested


def logged_models(project: Project, *, deleted_too: bool = False) -> QuerySet[LoggedModel]:
    found = LoggedModel.objects.filter(project=project)
    return found if deleted_too else found.filter(deleted_at=None)


def get_logged_model(project: Project, model_id: str, *, deleted_too: bool = False) -> LoggedModel:
    try:
        return logged_models(project, deleted_too=deleted_too).select_related("experiment").get(eid=model_id)
    except LoggedModel.DoesNotExist:
        raise logged_model_not_found(model_id) from None


def newest_logged_model(candidate: Candidate, name: str) -> LoggedModel | None:
    return candidate.logged_models.filter(name=name, deleted_at=None).order_by("-created_ms", "-pk").first()


def logged_model_not_found(model_id: str) -> NotFound:
    refusal = NotFound(f"Logged model with ID '{shorten(model_id)}' not found.")
    return refusal.on_pages(f"There is no logged model {shorten(model_id)}. It may be in the trash.")


def saved_views(actor: Actor, experiment: Experiment) -> QuerySet[SavedView]:
    """Return the project's views of the experiment, and the actor's own."""
    visible = Q(owner=None) | Q(owner=actor.user_id or 0)
    return SavedView.objects.filter(visible, experiment=experiment, experiment__project=actor.project)


def reports(project: Project) -> QuerySet[Report]:
    return Report.objects.filter(project=project)


def get_report(project: Project, pk: int | str) -> Report:
    if (found := reports(project).filter(pk=parse_id(pk)).first()) is None:
        raise report_not_found()
    return found


def report_not_found() -> NotFound:
    return NotFound("This project has no such report. It may have been deleted.")
