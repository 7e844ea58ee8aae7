"""Reads a GitLab project, which serves a part of MLflow's API in a way of its own."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from urllib.parse import quote, unquote

from imports import records
from imports.readers import fields
from imports.readers.fields import Fields
from imports.readers.http import Client, Refused
from imports.readers.server import PAGE, ServerReader, as_points
from imports.records import File, FileLocation
from imports.report import Unreadable
from registry import labels
from registry.models import Stage
from tracking.models import Experiment
from tracking.records import Point

_TRACKING_URI = re.compile(r"(.*/api/v4/projects/[^/]+)/ml/ml?flow")
_GENERIC = re.compile(r".*/packages/generic/([^/]+)/([^/]+)/?")
_OF_A_VERSION = re.compile(r".*/packages/ml_models/([0-9]+)/files/?")
_OF_A_RUN = re.compile(r"mlflow-artifacts:/((?:candidate:)?[0-9]+)/?")
_NO_PACKAGE_YET = re.compile(r".*/packages/ml_models/candidate:[0-9]+/files/?")


def is_gitlab(client: Client) -> bool:
    """Say whether the server is GitLab. Shortlist has the same URLs, but also an experiment 0."""
    if not _TRACKING_URI.fullmatch(client.url):
        return False
    try:
        client.call("GET", client.api("mlflow/experiments/get"), experiment_id="0")
    except Unreadable as error:
        return isinstance(error, Refused) and error.status == 404
    return False


class GitLabReader(ServerReader):
    HISTORY_PAGE = 1000
    # It refuses `order_by` as a list, and has no deleted runs.
    RUN_SEARCH: Fields = {}

    _has_histories = True
    _shows_histories = False

    def logged_models(self, experiment: records.ExperimentRecord) -> Iterator[records.LoggedModelRecord]:
        return iter(())

    def traces(self, experiment: records.ExperimentRecord) -> Iterator[records.TraceRecord]:
        return iter(())

    def webhooks(self) -> Iterator[records.WebhookRecord]:
        return iter(())

    def models(self) -> Iterator[records.ModelRecord]:
        for model in super().models():
            model.created_ms, model.updated_ms = model.created_ms * 1000, model.updated_ms * 1000
            yield model

    def versions(self, model: records.ModelRecord) -> Iterator[records.VersionRecord]:
        """Yield the versions that the model lists, since there is no search. A flag may limit them to the latest."""
        listed = self._get("mlflow/registered-models/get", name=model.name)["registered_model"]["latest_versions"]
        listed = sorted(filter(None, listed or []), key=lambda each: (each["creation_timestamp"], each["version"]))
        versions = []
        for position, each in enumerate(listed, 1):
            with self._report.guard(f"version {each['version']} of '{model.name}'"):
                versions.append(_version(each, position))
        yield from sorted(versions, key=lambda version: version.number)
        self._report_unlisted(model, {version.run_id for version in versions})

    def files(self, location: FileLocation, folder: str = "") -> Iterator[File]:
        prefix = f"{folder}/" if folder else ""
        for path, (url, size) in self._listing(location.uri).items():
            if path.startswith(prefix):
                yield File(path.removeprefix(prefix), partial(self._client.download, url, size))

    def report_unsupported(self) -> None:
        if not (self._has_histories or self._shows_histories):
            self._report.fail(
                "the earlier points of every metric",
                "this GitLab has no metrics/get-history, and shows one point of each. Upgrade it, and import again.",
            )

    def _list_experiments(self) -> Iterable[Fields]:
        return self._each("GET", "mlflow/experiments/list", "experiments")

    def _list_models(self) -> Iterator[Fields]:
        if self._registry:
            yield from self._each("GET", "mlflow/registered-models/search", "registered_models", max_results=PAGE)

    def _points(self, run_id: str, key: str, shown: list[Fields]) -> Iterator[tuple[str, list[Point]]]:
        if self._has_histories:
            try:
                yield from super()._points(run_id, key, shown)
                return
            except Refused as refusal:
                if not refusal.is_unknown_route:
                    raise
                self._has_histories = False
        # The oldest releases send the whole history with the run.
        points = as_points(each for each in shown if each["key"] == key)
        self._shows_histories |= len(points) > 1
        yield key, points

    def _listing(self, uri: str) -> dict[str, tuple[str, int | None]]:
        """Return each file's URL and size. The listing is flat, with escaped slashes and a row for each upload."""
        project = self._client.url.rpartition("/ml/")[0]
        if not uri or _NO_PACKAGE_YET.fullmatch(uri):
            # Even a GET for its files would make GitLab create the package.
            return {}
        if generic := _GENERIC.fullmatch(uri):
            base = f"{project}/packages/generic/{generic[1]}/{generic[2]}"
            rows = [(each["file_name"], each["size"]) for each in self._generic_files(project, *generic.groups())]
        elif handle := _OF_A_VERSION.fullmatch(uri) or _OF_A_RUN.fullmatch(uri):
            base = f"{project}/packages/ml_models/{handle[1]}/files"
            entries = self._get("mlflow-artifacts/artifacts", path=handle[1]).get("files") or []
            rows = [(each["path"], each.get("file_size")) for each in entries]
        else:
            raise Unreadable(f"GitLab has no listing for {uri}.")
        files: dict[str, tuple[str, int | None]] = {}
        for name, size in rows:
            path = unquote(name)
            files[path] = f"{base}/{quote(path)}", None if path in files else size
        return files

    def _generic_files(self, project: str, name: str, version: str) -> Iterator[Fields]:
        wanted = {"package_type": "generic", "package_name": name, "package_version": version}
        # The filter on the name matches a part of it.
        for package in self._numbered_pages(f"{project}/packages", wanted):
            if (package["name"], package["version"]) == (name, version):
                yield from self._numbered_pages(f"{project}/packages/{int(package['id'])}/package_files", {})

    def _numbered_pages(self, url: str, arguments: Fields) -> Iterator[Fields]:
        for page in count(1):
            rows = self._client.call("GET", url, **arguments, page=page, per_page=100)
            yield from rows
            if len(rows) < 100:
                return

    def _report_unlisted(self, model: records.ModelRecord, listed_runs: set[str]) -> None:
        name = Experiment.MODEL_PREFIX + model.name
        for id in (each["experiment_id"] for each in self._experiments if each["name"] == name):
            for run in self._each("POST", "mlflow/runs/search", "runs", experiment_ids=[id], max_results=PAGE):
                handle = _OF_A_VERSION.fullmatch(run["info"]["artifact_uri"])
                if handle and run["info"]["run_id"] not in listed_runs:
                    self._report.fail(
                        f"version {handle[1]} of '{model.name}'",
                        "GitLab lists only the latest while its flag mlflow_bounded_list_responses is on.",
                    )


def _version(each: Fields, position: int) -> records.VersionRecord:
    """Make a version's record. `version` is a number that counts across GitLab; before about 17.5, the semver."""
    has_number = str(each["version"]).isdecimal()
    version = fields.version(
        {**each, "version": each["version"] if has_number else position}, fields.pairs(each["tags"])
    )
    version.semver = next(filter(labels.is_semver, [str(each["version"]), *(each.get("aliases") or [])]), "")
    version.stage = Stage.NONE
    version.created_ms, version.updated_ms = version.created_ms * 1000, version.updated_ms * 1000
    # Its `source` is a web page. The version and its run share one package.
    own = f"mlflow-artifacts:/{version.number}" if has_number else ""
    version.source = version.location = f"runs:/{version.run_id}" if version.run_id else own
    return version
