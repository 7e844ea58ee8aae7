"""Finds stored scorers and label schemas, always within one project."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, QuerySet

from projects.models import Project
from protocol.errors import NotFound, shorten
from traces.models import LabelSchema, Scorer, ScorerVersion
from tracking import selectors as tracking
from tracking.models import Experiment

DEFAULT_SCHEMA_NAME = "Feedback"
DEFAULT_SCHEMA_PREFIX = "ls-default-"


def latest_scorer_versions(experiments: Iterable[Experiment]) -> QuerySet[ScorerVersion]:
    """Return the latest version of each of these experiments' scorers."""
    newer = ScorerVersion.objects.filter(scorer=OuterRef("scorer"), number__gt=OuterRef("number"))
    latest = ScorerVersion.objects.filter(~Exists(newer), scorer__experiment__in=experiments)
    return latest.select_related("scorer__experiment").order_by("scorer__experiment__number", "scorer__name")


def get_scorer(experiment: Experiment, name: str) -> Scorer:
    if found := experiment.scorers.filter(name=name).first():
        return found
    raise scorer_not_found(experiment, name)


def get_scorer_version(experiment: Experiment, name: str, number: int | None) -> ScorerVersion:
    """Return the version with this number, or else the latest."""
    versions = get_scorer(experiment, name).versions.order_by("-number")
    if found := (versions if number is None else versions.filter(number=number)).first():
        return found
    raise scorer_not_found(experiment, name, number)


def scorer_not_found(experiment: Experiment, name: str, number: int | None = None) -> NotFound:
    version = "" if number is None else f" and version {number}"
    return NotFound(f"Scorer with name '{shorten(name)}'{version} not found for experiment {experiment.number}.")


def label_schemas(experiment: Experiment) -> QuerySet[LabelSchema]:
    """Return the questions that were made for an experiment, oldest first. MLflow's default one is not among them."""
    return experiment.label_schemas.order_by("created_ms", "pk")


def label_schemas_in(project: Project) -> QuerySet[LabelSchema]:
    return LabelSchema.objects.filter(experiment__project=project).select_related("experiment")


def default_label_schema(experiment: Experiment) -> LabelSchema:
    """Return the question that every experiment has in MLflow. It never changes, so it has no row."""
    return LabelSchema(
        experiment=experiment,
        eid=f"{DEFAULT_SCHEMA_PREFIX}{experiment.number}",
        name=DEFAULT_SCHEMA_NAME,
        kind=LabelSchema.Kind.FEEDBACK,
        instruction="Share any feedback on this trace.",
        input_type="text",
        created_ms=experiment.created_ms,
        updated_ms=experiment.created_ms,
    )


def find_label_schema(project: Project, schema_id: str) -> LabelSchema | None:
    if schema_id.startswith(DEFAULT_SCHEMA_PREFIX):
        experiment = tracking.experiments_numbered(project, [schema_id.removeprefix(DEFAULT_SCHEMA_PREFIX)]).first()
        return default_label_schema(experiment) if experiment else None
    return label_schemas_in(project).filter(eid=schema_id).first()


def get_label_schema(project: Project, schema_id: str) -> LabelSchema:
    if found := find_label_schema(project, schema_id):
        return found
    raise NotFound(f"Label schema with id '{shorten(schema_id)}' not found.")


def get_label_schema_by_name(experiment: Experiment, name: str) -> LabelSchema:
    if name == DEFAULT_SCHEMA_NAME:
        return default_label_schema(experiment)
    if found := experiment.label_schemas.filter(name=name).first():
        return found
    raise NotFound(f"Label schema with name '{shorten(name)}' not found for experiment '{experiment.number}'.")
