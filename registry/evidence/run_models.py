"""Finds out whether a version's run made other models, to which its values could belong."""

import re
from collections import defaultdict
from collections.abc import Collection

from packages_app.models import PackageFile
from registry.models import Version
from tracking.models import ArtifactUse, Candidate, CandidateTag, LoggedModel, LoggedModelStatus, ModelLink
from tracking.services.logging import MODEL_HISTORY_TAG

_ARTIFACT_PATH = re.compile(r'"artifact_path": "([^"\\]*)"')


class RunModels:
    """The models of some candidates: logged models, artifacts, folders that hold one, and what was registered."""

    def __init__(self, candidates: Collection[Candidate]) -> None:
        ids = [each.pk for each in candidates]
        self._logged: dict[int, list[LoggedModel]] = defaultdict(list)
        failed = set()
        for model in LoggedModel.objects.filter(candidate__in=ids):
            if model.status == LoggedModelStatus.FAILED:
                failed.add(model.eid)
            else:
                self._logged[model.candidate_id or 0].append(model)
        self._model_ids = defaultdict(set, {pk: {each.eid for each in found} for pk, found in self._logged.items()})
        for pk, eid in ModelLink.objects.filter(candidate__in=ids, is_output=True).values_list("candidate", "model_id"):
            self._model_ids[pk] |= {eid} - failed

        self._paths: dict[int, set[str]] = defaultdict(set)
        owners = {each.package_id: each.pk for each in candidates if each.package_id}
        descriptions = PackageFile.objects.filter(package__in=owners, path__endswith="/MLmodel")
        for package, path in descriptions.values_list("package", "path"):
            self._paths[owners[package]].add(path.removesuffix("/MLmodel"))
        for tag in CandidateTag.objects.filter(owner__in=ids, key=MODEL_HISTORY_TAG):
            self._paths[tag.owner_id].update(_ARTIFACT_PATH.findall(tag.value))

        self._artifacts: dict[int, dict[int, str]] = defaultdict(dict)
        logged = ArtifactUse.objects.filter(candidate__in=ids, is_output=True, artifact__number__isnull=False)
        for pk, artifact, kind in logged.values_list("candidate", "artifact", "artifact__collection__type"):
            self._artifacts[pk][artifact] = kind

        self._newest_digests: dict[tuple[int, str], str] = {}
        registered = Version.objects.filter(source_candidate__in=ids, logged_model=None)
        registered = registered.filter(deleted_at=None, model__deleted_at=None)
        rows = registered.exclude(digest="").order_by("locked_at", "pk")
        for pk, path, digest, source in rows.values_list("source_candidate", "source_path", "digest", "source"):
            # A copy of a version has that one's files, not what the run has now.
            if not source.startswith("models:/"):
                self._newest_digests[pk, path] = digest
                self._paths[pk] |= {path} - {""}

    def logged_model_of(self, version: Version) -> int | None:
        """Return the logged model that the version is: by its id, by its name in `runs:/`, or as the run's only one."""
        if version.logged_model_id or version.artifact_id or not version.candidate_id:
            return version.logged_model_id
        found = self._logged[version.candidate_id]
        if name := version.source_path.partition("/")[0]:
            is_folder = name in self._paths[version.candidate_id] or version.is_locked
            found = [] if is_folder else [each for each in found if each.name == name]
        elif self._paths[version.candidate_id]:
            found = []
        return found[0].pk if len(found) == 1 else None

    def why_shared(self, version: Version, logged_model_id: int | None) -> str:
        """Return why the values of the version's run may be another model's, or nothing if they cannot."""
        pk, path = version.candidate_id or 0, version.source_path
        own = {version.logged_model_eid, *(each.eid for each in self._logged[pk] if each.pk == logged_model_id)}
        others = self._model_ids[pk] - own
        outermost = {each for each in self._paths[pk] if not any(_holds(other, each) for other in self._paths[pk])}
        if version.artifact_id:
            kinds = self._artifacts[pk]
            alike = [
                kind for kind in kinds.values() if kind == kinds.get(version.artifact_id) or "model" in kind.lower()
            ]
            has_others = bool(others or outermost) or len(alike) > 1
        elif logged_model_id:
            has_others = bool(others or outermost)
        elif path:
            folders = {each for each in outermost if each != path and not _holds(each, path)}
            has_others = bool(others or folders)
        else:
            has_others = len(others) + len(outermost) > 1
        if has_others:
            return "the run made more than one model"
        newest = self._newest_digests.get((version.source_candidate_id or 0, path))
        if version.digest and newest not in (None, version.digest):
            return "the run has since replaced these files, and they were registered again"
        return ""


def _holds(folder: str, path: str) -> bool:
    return path.startswith(f"{folder}/")
