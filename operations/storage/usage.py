"""Adds up what the files of a project, its experiments and its candidates take, from the rows as they are now."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BigIntegerField, Case, Count, Max, Q, QuerySet, Sum, Value, When
from django.db.models.functions import Coalesce

from database.statements import fetch
from operations.purge_plan import DELETED, IN_TRASH, Plan
from packages_app.models import PackageFile
from projects.models import Project
from tracking.models import Experiment

# The ways from a file to the experiment, and to the candidate, that it counts for.
_TO_EXPERIMENT = (
    "candidate__experiment",
    "logged_model__experiment",
    "artifact__collection__experiment",
    "trace__experiment",
)
_TO_CANDIDATE = ("candidate__id", "logged_model__candidate", "artifact__creator")
# A file is in the trash if any of these is.
_TO_TRASHABLE = (
    *_TO_EXPERIMENT,
    "candidate",
    "logged_model",
    "logged_model__candidate",
    "artifact",
    "model_version",
    "model_version__model",
)
_IN_TRASH = Q(*((f"package__{way}__deleted_at__isnull", False) for way in _TO_TRASHABLE), _connector=Q.OR)


class Usage(NamedTuple):
    """The size of some files. Bytes that they share with others count for both."""

    file_count: int = 0
    logical_bytes: int = 0
    """Each file by itself, as a download would have it."""
    stored_bytes: int = 0
    """Equal files once."""
    trash_bytes: int = 0
    """The part of the stored bytes that, among these files, only those in the trash have."""


class ProjectTotals(NamedTuple):
    file_count: int
    logical_bytes: int
    stored_bytes: int
    """What the quota counts. It includes what frozen reports keep."""
    trash_bytes: int
    """What emptying the trash would free."""
    unused_bytes: int
    """What waits to be freed, and counts for nothing."""


def of_project(project: Project) -> ProjectTotals:
    files = _files(project).aggregate(count=Count("pk"), size=Sum("blob__size", default=0))
    blobs = project.blobs.filter(is_pending=False)
    freed = Plan(dict.fromkeys(IN_TRASH, DELETED & Q(project=project))).freed_blobs()
    sizes = (rows.aggregate(size=Sum("size", default=0))["size"] for rows in (blobs.used(), freed, blobs.unused()))
    return ProjectTotals(files["count"], files["size"], *sizes)


def of_files(files: QuerySet[PackageFile]) -> Usage:
    return _by_owner(files.annotate(owner=Value(0))).get(0, Usage())


def of_versions(project: Project) -> Usage:
    """Return the usage of the locked versions, which as a rule share all their bytes with what they came from."""
    return of_files(_files(project).filter(package__model_version__isnull=False))


def of_generic_packages(project: Project) -> Usage:
    return of_files(_files(project).filter(package__type="generic", package__candidate=None))


def by_experiment(project: Project, keys: Collection[int] | None = None) -> dict[int, Usage]:
    """Return the usage of each experiment that has files, or of these, by its primary key."""
    return _grouped(project, _TO_EXPERIMENT, keys)


def by_candidate(experiment: Experiment, keys: Collection[int] | None = None) -> dict[int, Usage]:
    """Return the usage of the experiment's candidates, or of these, with their logged models and artifacts."""
    return _grouped(experiment.project, _TO_CANDIDATE, experiment.candidates.values("pk") if keys is None else keys)


def _files(project: Project) -> QuerySet[PackageFile]:
    return PackageFile.objects.filter(package__project=project)


def _grouped(project: Project, ways: tuple[str, ...], keys: Iterable[Any] | None) -> dict[int, Usage]:
    files = _files(project).annotate(
        owner=Coalesce(*(f"package__{way}" for way in ways), output_field=BigIntegerField())
    )
    return _by_owner(files.filter(owner__isnull=False) if keys is None else files.filter(owner__in=keys))


def _by_owner(files: QuerySet[Any]) -> dict[int, Usage]:
    per_blob = files.values("owner", "blob").annotate(
        files=Count("pk"), size=Max("blob__size"), is_live=Max(Case(When(_IN_TRASH, then=0), default=1))
    )
    try:
        inner, params = per_blob.order_by().query.get_compiler(connection=connection).as_sql()
    except EmptyResultSet:
        return {}
    # The ORM cannot group the result of a grouping.
    rows = fetch(
        f"""SELECT owner, sum(files), sum(files * size), sum(size), sum(size * (1 - is_live))
            FROM ({inner}) per_blob GROUP BY owner""",
        params,
    )
    return {owner: Usage(*map(int, sums)) for owner, *sums in rows}
