"""Finds artifacts within one project, and says what they hold."""

import hashlib
import re
from collections.abc import Collection as Several
from collections.abc import Mapping

import msgspec
from django.db.models import Q, QuerySet

from database.fields import parse_id
from packages_app.models import PackageFile
from projects.models import Project
from protocol.errors import NotFound, shorten
from tracking.models import Artifact, Candidate, Collection, Experiment, Manifest
from tracking.records import ArtifactEntry


def artifacts(project: Project) -> QuerySet[Artifact]:
    """Return all of the project's artifacts, with drafts and those in the trash."""
    return Artifact.objects.filter(project=project).select_related("collection__experiment", "project")


def get_artifact(project: Project, pk: int | str) -> Artifact:
    if found := artifacts(project).filter(pk=parse_id(pk)).first():
        return found
    raise artifact_not_found()


def artifact_not_found() -> NotFound:
    return NotFound("This project has no such artifact. It may have been purged.")


def versions(collection: Collection) -> QuerySet[Artifact]:
    """Return the collection's finished versions that are not in the trash, newest first."""
    found = collection.artifacts.filter(number__isnull=False, deleted_at=None)
    return found.select_related("project").order_by("-number")


def versions_in(experiment: Experiment) -> QuerySet[Artifact]:
    """Return the finished versions of all of the experiment's collections."""
    return artifacts(experiment.project).filter(
        collection__experiment=experiment, number__isnull=False, deleted_at=None
    )


def find_version(collection: Collection, label: str) -> Artifact | None:
    """Return the version that is called `v3`, or `latest`, or has this alias or digest."""
    found = versions(collection)
    if label == Artifact.LATEST:
        return found.first()
    if is_number(label):
        return found.filter(number=parse_id(label[1:])).first()
    return found.filter(aliases__name=label).first() or found.filter(digest=label).first()


def is_number(label: str) -> bool:
    return bool(re.fullmatch("v[0-9]+", label))


def used_by(candidate: Candidate, *, is_output: bool) -> QuerySet[Artifact]:
    """Return the artifacts that the candidate logged, or those that it used, oldest first."""
    use = Q(uses__candidate=candidate, uses__is_output=is_output)
    return artifacts(candidate.project).filter(use, number__isnull=False, deleted_at=None).order_by("pk")


def entries_of(artifact: Artifact) -> dict[str, ArtifactEntry]:
    """Return the artifact's files and references, in the order of their paths."""
    stored = Manifest.objects.filter(artifact=artifact).values_list("entries", flat=True).first() or {}
    return dict(sorted(msgspec.convert(stored, dict[str, ArtifactEntry]).items()))


def digest_of(entries: Mapping[str, ArtifactEntry]) -> str:
    """Return the digest of a list of files, as wandb's client works it out."""
    lines = "".join(f"{path}:{entries[path].digest}\n" for path in sorted(entries))
    return hashlib.md5(f"wandb-artifact-manifest-v1\n{lines}".encode(), usedforsecurity=False).hexdigest()


def files_with_md5(scope: Q, checksums: Several[str]) -> QuerySet[PackageFile]:
    """Return the files with these checksums in the artifacts that meet the condition."""
    packages = Artifact.objects.filter(scope).values("package")
    return PackageFile.objects.filter(blob__md5__in=list(checksums), package__in=packages)


def describe(path: str, artifact: Artifact) -> str:
    return f"'{shorten(path)}' of the artifact {artifact.collection.name}"
