"""Reads a GitLab project, which serves a part of MLflow's API in a way of its own."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from imports import records
from imports.readers import fields
from imports.readers.fields import Fields
from imports.readers.gitlab_packages import Packages, version_id
from imports.readers.http import Client, Refused
from imports.readers.locator import Locator
from imports.readers.server import PAGE, ServerReader, as_points
from imports.records import File, FileLocation
from imports.report import Report, Unreadable
from registry import labels
from registry.models import Stage
from tracking.models import Experiment
from tracking.records import Point

_TRACKING_URI = re.compile(r"(.*/api/v4/projects/[^/]+)/ml/ml?flow")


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

    def __init__(self, client: Client, locator: Locator, report: Report) -> None:
        super().__init__(client, locator, report)
        self._packages = Packages(client, report)
        self._has_histories = True
        self.evaluation = records.EvaluationSource()
        self._versions: dict[str, list[records.VersionRecord]] = {}

    def logged_models(self, experiment: records.ExperimentRecord) -> Iterator[records.LoggedModelRecord]:
        return iter(())

    def traces(self, experiment: records.ExperimentRecord) -> Iterator[records.TraceRecord]:
        return iter(())

    def webhooks(self) -> Iterator[records.WebhookRecord]:
        return iter(())

    def models(self) -> Iterator[records.ModelRecord]:
        for model in super().models():
            model.created_ms, model.updated_ms = model.created_ms * 1000, model.updated_ms * 1000
            # They are read before the runs, since old releases find a version's files only by its semver.
            failures = self._report.failures
            with self._report.guard(f"the versions of '{model.name}'"):
                self._versions[model.name] = sorted(self._read_versions(model.name), key=lambda each: each.number)
            model.lists_every_version = self._report.failures == failures and self._packages.is_listed
            yield model

    def versions(self, model: records.ModelRecord) -> Iterator[records.VersionRecord]:
        return iter(self._versions.get(model.name, ()))

    def files(self, location: FileLocation, folder: str = "") -> Iterator[File]:
        prefix = f"{folder}/" if folder else ""
        for path, (url, size) in self._packages.listing(location.uri).items() if location.uri else ():
            if path.startswith(prefix):
                yield File(path.removeprefix(prefix), partial(self._client.download, url, size))

    def report_unsupported(self) -> None:
        self._packages.report_unclaimed()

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
        # Releases without that route send the whole history with the run.
        yield key, as_points(each for each in shown if each["key"] == key)

    def _whole_run(self, id: str, found: Fields) -> Fields:
        self._packages.claim_for_run(fields.text(found["info"], "artifact_uri"))
        return found

    def _read_versions(self, name: str) -> Iterator[records.VersionRecord]:
        """Yield a model's versions, and report each run of a version that is not among them."""
        ids_by_run = self._version_ids_by_run(name)
        runs_by_id = {id: run_id for run_id, id in ids_by_run.items()}
        described = sorted(self._describe_versions(name), key=lambda each: (each["creation_timestamp"], _semver(each)))
        for position, each in enumerate(described, 1):
            with self._report.guard(f"version {each['version']} of '{name}'"):
                # `version` is an id that counts across GitLab. Before about 17.5, it is the semver.
                is_id = str(each["version"]).isdecimal()
                id = int(each["version"]) if is_id else each.get("id") or ids_by_run.get(each.get("run_id", ""))
                version = fields.version({**each, "version": id or position}, fields.pairs(each.get("tags")))
                version.semver, version.stage = _semver(each), Stage.NONE
                version.created_ms, version.updated_ms = version.created_ms * 1000, version.updated_ms * 1000
                own = self._packages.claim_for_version(name, version.semver, id)
                # Its `source` is a web page. As a rule, the version and its run share one package.
                if id and (run_id := runs_by_id.pop(id, "")):
                    version.run_id, version.source, version.location = run_id, f"runs:/{run_id}", f"runs:/{run_id}"
                else:
                    version.source, version.location = "", own if self._packages.listing(own) else ""
                yield version
        for id in runs_by_id:
            self._report.fail(f"version {id} of '{name}'", "GitLab lists its run, but neither it nor its package.")

    def _describe_versions(self, name: str) -> Iterator[Fields]:
        """Yield the versions in MLflow's shape. There is no search for them.

        By release, `latest_versions` is absent, holds the rows of GitLab's table, or holds all versions or only the
        latest in MLflow's shape. The packages tell which others to ask for.
        """
        model = self._get("mlflow/registered-models/get", name=name)["registered_model"]
        listed = {_semver(each) or str(each["version"]): each for each in model.get("latest_versions") or [] if each}
        for semver in dict.fromkeys([*listed, *self._packages.semvers(name)]):
            row = listed.get(semver, {})
            with self._report.guard(f"version {semver} of '{name}'"):
                if "creation_timestamp" in row:
                    yield row
                    continue
                try:
                    found = self._get("mlflow/model-versions/get", name=name, version=semver)["model_version"]
                except Refused as refusal:
                    # A package without a version is reported at the end.
                    if row or refusal.status != 404:
                        raise
                else:
                    yield {**row, **found, "description": found.get("description") or row.get("description")}

    def _version_ids_by_run(self, name: str) -> dict[str, int]:
        """Return the id of the version whose files each run of the model shows."""
        ids = [each["experiment_id"] for each in self._experiments if each["name"] == Experiment.MODEL_PREFIX + name]
        runs = self._each("POST", "mlflow/runs/search", "runs", experiment_ids=ids, max_results=PAGE) if ids else ()
        return {run["info"]["run_id"]: id for run in runs if (id := version_id(run["info"]["artifact_uri"]))}


def _semver(version: Fields) -> str:
    return next(filter(labels.is_semver, [str(version["version"]), *(version.get("aliases") or [])]), "")
