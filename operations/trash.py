"""The kinds of thing that can go to the trash. Each says how it goes there, comes back and is purged."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

from django.db.models import Exists, OuterRef, QuerySet

from database.transactions import locked
from operations.purge_plan import Plan, Purgeable
from packages_app.services.packages import drop_package
from projects.actors import Actor
from projects.models import Action, Feature, Project
from registry.models import Model, Version
from registry.services import changes, models, versions
from traces.models import EvaluationDataset, TraceLink
from traces.services import datasets
from tracking.models import Artifact, Candidate, Collection, Experiment, LoggedModel
from tracking.selectors import deleted_with
from tracking.services import artifacts, candidates, experiments, logged_models, reports

Thing = TypeVar("Thing", bound=Purgeable)


class TrashKind(ABC, Generic[Thing]):
    model: ClassVar[Any]
    feature: ClassVar[Feature] = Feature.TRACKING
    name_template: ClassVar[str] = "operations/trash_name.html"
    has_experiment: ClassVar[bool] = False

    @abstractmethod
    def move_to_trash(self, actor: Actor, thing: Thing) -> None: ...

    @abstractmethod
    def restore(self, actor: Actor, thing: Thing) -> None: ...

    @abstractmethod
    def tabs(self, project: Project) -> dict[str, QuerySet[Thing]]:
        """Return the rows that each of its tabs in the trash may show, by the tab's slug."""

    @abstractmethod
    def purge(self, actor: Actor, thing: Thing, plan: Plan) -> int:
        """Delete it for good, and return how many things went. The caller holds its lock."""

    def lock(self, thing: Thing) -> None:
        locked(self.model.objects.filter(pk=thing.pk)).exists()

    def nested(self, things: Sequence[Thing]) -> dict[int, list[int]]:
        """Return the keys of the things of this kind that went with each of these, and share its fate."""
        return {}

    def left_behind(self, things: Sequence[Thing]) -> int:
        """Count the things directly below these that were deleted apart from them, and are still in the trash."""
        return 0

    def holdings(self, thing: Thing) -> tuple[str, dict[str, int]]:
        """Return a phrase for what a purge takes with it, and the count behind each {noun} in that."""
        return "its files and all that was logged to it", {}


class Experiments(TrashKind[Experiment]):
    model = Experiment

    def move_to_trash(self, actor: Actor, thing: Experiment) -> None:
        experiments.delete_experiment(actor, thing)

    def restore(self, actor: Actor, thing: Experiment) -> None:
        experiments.restore_experiment(actor, thing)

    def tabs(self, project: Project) -> dict[str, QuerySet[Experiment]]:
        return {"experiments": project.experiments.filter(model=None)}

    def purge(self, actor: Actor, thing: Experiment, plan: Plan) -> int:
        reports.drop_frozen_panels(thing)
        thing.delete()
        return 1

    def holdings(self, thing: Experiment) -> tuple[str, dict[str, int]]:
        return "its {candidate} and their metrics, logged models, artifacts and files", {
            "candidate": thing.candidates.count()
        }


class Candidates(TrashKind[Candidate]):
    model = Candidate
    name_template = "registry/candidate_link.html"
    has_experiment = True

    def move_to_trash(self, actor: Actor, thing: Candidate) -> None:
        candidates.delete_candidate(actor, thing.eid)

    def restore(self, actor: Actor, thing: Candidate) -> None:
        candidates.restore_candidate(actor, thing.eid)

    def tabs(self, project: Project) -> dict[str, QuerySet[Candidate]]:
        rows = project.candidates.filter(experiment__deleted_at=None).select_related("experiment")
        parent = Candidate.objects.filter(pk=OuterRef("parent"), experiment__deleted_at=None)
        return {"candidates": rows.exclude(Exists(parent.filter(deleted_at=OuterRef("deleted_at"))))}

    def nested(self, things: Sequence[Candidate]) -> dict[int, list[int]]:
        return deleted_with(things)

    def left_behind(self, things: Sequence[Candidate]) -> int:
        return Candidate.objects.filter(parent__in=things).exclude(deleted_at=None).count()

    def purge(self, actor: Actor, thing: Candidate, plan: Plan) -> int:
        # Its traces are the experiment's, and stay.
        TraceLink.objects.filter(kind=TraceLink.Kind.RUN, target=thing.eid, trace__project=thing.project_id).delete()
        return _delete_with_files(thing, *thing.logged_models.all())


class LoggedModels(TrashKind[LoggedModel]):
    model = LoggedModel
    has_experiment = True

    def move_to_trash(self, actor: Actor, thing: LoggedModel) -> None:
        logged_models.delete_logged_model(actor, thing.eid)

    def restore(self, actor: Actor, thing: LoggedModel) -> None:
        logged_models.restore_logged_model(actor, thing.eid)

    def tabs(self, project: Project) -> dict[str, QuerySet[LoggedModel]]:
        return {"logged-models": project.logged_models.filter(experiment__deleted_at=None).select_related("experiment")}

    def purge(self, actor: Actor, thing: LoggedModel, plan: Plan) -> int:
        return _delete_with_files(thing)


class Artifacts(TrashKind[Artifact]):
    model = Artifact
    has_experiment = True

    def move_to_trash(self, actor: Actor, thing: Artifact) -> None:
        artifacts.delete_artifact(actor, thing)

    def restore(self, actor: Actor, thing: Artifact) -> None:
        artifacts.restore_artifact(actor, thing)

    def tabs(self, project: Project) -> dict[str, QuerySet[Artifact]]:
        rows = project.artifacts.filter(collection__experiment__deleted_at=None)
        return {"artifacts": rows.select_related("collection__experiment")}

    def purge(self, actor: Actor, thing: Artifact, plan: Plan) -> int:
        return _delete_with_files(thing)

    def lock(self, thing: Artifact) -> None:
        """An artifact is guarded by its collection's lock."""
        locked(Collection.objects.filter(pk=thing.collection_id)).exists()

    def holdings(self, thing: Artifact) -> tuple[str, dict[str, int]]:
        return "its {file}", {"file": thing.file_count}


class Datasets(TrashKind[EvaluationDataset]):
    model = EvaluationDataset

    def move_to_trash(self, actor: Actor, thing: EvaluationDataset) -> None:
        datasets.delete_dataset(actor, thing.eid)

    def restore(self, actor: Actor, thing: EvaluationDataset) -> None:
        datasets.restore_dataset(actor, thing.eid)

    def tabs(self, project: Project) -> dict[str, QuerySet[EvaluationDataset]]:
        return {"datasets": project.evaluation_datasets.defer("schema")}

    def purge(self, actor: Actor, thing: EvaluationDataset, plan: Plan) -> int:
        thing.delete()
        return 1

    def holdings(self, thing: EvaluationDataset) -> tuple[str, dict[str, int]]:
        return "its {record} and earlier versions, unless a candidate ran on it", {"record": thing.record_count}


class Models(TrashKind[Model]):
    model, feature = Model, Feature.REGISTRY

    def move_to_trash(self, actor: Actor, thing: Model) -> None:
        models.delete_model(actor, thing)

    def restore(self, actor: Actor, thing: Model) -> None:
        models.restore_model(actor, thing)

    def tabs(self, project: Project) -> dict[str, QuerySet[Model]]:
        return {"models": project.models.filter(is_prompt=False), "prompts": project.models.filter(is_prompt=True)}

    def purge(self, actor: Actor, thing: Model, plan: Plan) -> int:
        own_experiments = list(locked(plan.experiments.filter(model=thing)))
        changes.record(actor, Action.MODEL_PURGED, thing)
        for experiment in own_experiments:
            reports.drop_frozen_panels(experiment)
        for row in (thing, *own_experiments):
            row.delete()
        return 1 + len(own_experiments)

    def holdings(self, thing: Model) -> tuple[str, dict[str, int]]:
        phrase = "its {version}" if thing.is_prompt else "its {version}, its own experiment and their files"
        return phrase, {"version": thing.versions.count()}


class Versions(TrashKind[Version]):
    model, feature = Version, Feature.REGISTRY

    def move_to_trash(self, actor: Actor, thing: Version) -> None:
        versions.delete_version(actor, thing)

    def restore(self, actor: Actor, thing: Version) -> None:
        versions.restore_version(actor, thing)

    def tabs(self, project: Project) -> dict[str, QuerySet[Version]]:
        rows = project.versions.filter(model__deleted_at=None).select_related("model")
        return {"versions": rows.filter(model__is_prompt=False), "prompt-versions": rows.filter(model__is_prompt=True)}

    def purge(self, actor: Actor, thing: Version, plan: Plan) -> int:
        if thing.semver:
            thing.model.purged_semvers.append(thing.semver)
            thing.model.save(update_fields=["purged_semvers"])
        changes.record(actor, Action.VERSION_PURGED, thing.model, thing)
        return _delete_with_files(thing)

    def lock(self, thing: Version) -> None:
        """A version is guarded by its model's lock."""
        locked(Model.objects.filter(pk=thing.model_id)).exists()


KINDS: dict[type[Purgeable], TrashKind[Any]] = {
    kind.model: kind
    for kind in (Experiments(), Candidates(), LoggedModels(), Artifacts(), Datasets(), Models(), Versions())
}


def kind_of(thing: Purgeable) -> TrashKind[Any]:
    return KINDS[type(thing)]


def move_to_trash(actor: Actor, thing: Purgeable) -> None:
    kind_of(thing).move_to_trash(actor, thing)


def restore(actor: Actor, thing: Purgeable) -> None:
    kind_of(thing).restore(actor, thing)


def contents(actor: Actor) -> dict[str, QuerySet[Purgeable]]:
    """Return what was deleted, by tab and newest first, without the kinds whose feature is off.

    What a deleted experiment or model holds goes and comes back with it, so it is not listed by itself. Nor
    is a candidate that went with its parent.
    """
    tabs = {
        slug: rows.exclude(deleted_at=None).order_by("-deleted_at", "-pk")
        for kind in KINDS.values()
        if kind.feature not in actor.disabled_features
        for slug, rows in kind.tabs(actor.project).items()
    }
    return {slug: tabs[slug] for slug in sorted(tabs, key=lambda slug: slug.startswith("prompt"))}


def _delete_with_files(*things: Artifact | Candidate | LoggedModel | Version) -> int:
    for thing in things:
        thing.delete()
        if thing.package_id is not None:
            drop_package(thing.package_id)
    return len(things)
