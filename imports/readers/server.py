"""Reads an MLflow server, or another Shortlist, through the REST API."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from imports import records
from imports.readers import fields
from imports.readers.evaluation import ServerEvaluation
from imports.readers.fields import Fields
from imports.readers.http import Client, Refused
from imports.readers.locator import Locator, proxied_path
from imports.readers.server_traces import ServerTraces
from imports.records import File, FileLocation, History
from imports.report import Report, SourceUnavailable, Unreadable
from protocol.paths import clean_path, join
from registry.models import Model
from tracking.records import Point

PAGE = 200
_PROMPTS = f"tag.`{Model.PROMPT_TAG}` = 'true'"
# The method, the route, the answer's field, and whether it takes an experiment.
_UNSUPPORTED = {
    "review queues": ("GET", "review-queues/list", "review_queues", True),
    "issues": ("POST", "issues/search", "issues", True),
    "gateway endpoints": ("GET", "gateway/endpoints/list", "endpoints", False),
    "gateway secrets": ("GET", "gateway/secrets/list", "secrets", False),
    "gateway budgets": ("GET", "gateway/budgets/list", "budget_policies", False),
    "guardrails": ("GET", "gateway/guardrails/list", "guardrails", False),
    "MCP servers": ("GET", "mcp-servers", "mcp_servers", False),
    "skills": ("GET", "skills", "skills", False),
}


class ServerReader:
    HISTORY_PAGE = 25_000
    # Oldest first, so that runs made meanwhile do not shift the pages.
    RUN_SEARCH: Fields = {"run_view_type": "ALL", "order_by": ["attributes.start_time ASC"]}

    def __init__(self, client: Client, locator: Locator, report: Report) -> None:
        self._client, self._locator, self._report = client, locator, report
        self._traces = ServerTraces(client, locator, report)
        self.evaluation: records.EvaluationSource = ServerEvaluation(client, report)
        self._run_ids: list[str] = []
        try:
            self._experiments = list(self._list_experiments())
        except (Unreadable, AttributeError) as error:
            raise SourceUnavailable(f"{client.url} does not answer as a tracking server: {error}") from None

    def experiments(self) -> Iterator[records.ExperimentRecord]:
        for each in sorted(self._experiments, key=lambda each: str(each.get("experiment_id")).zfill(20)):
            with self._report.guard(f"the experiment '{each.get('name')}'"):
                yield fields.experiment(str(each["experiment_id"]), each, fields.pairs(each.get("tags")))

    def runs(self, experiment: records.ExperimentRecord) -> Iterator[records.RunRecord]:
        search = {"experiment_ids": [experiment.id], "max_results": PAGE, **self.RUN_SEARCH}
        self._run_ids = []
        for each in self._each("POST", "mlflow/runs/search", "runs", **search):
            id = fields.text(each["info"], "run_id", "run_uuid")
            self._run_ids.append(id)
            with self._report.guard(f"the run {id}"):
                yield self._run(id, self._whole_run(id, each))

    def logged_models(self, experiment: records.ExperimentRecord) -> Iterator[records.LoggedModelRecord]:
        search = {"experiment_ids": [experiment.id], "max_results": 50}
        for each in _unless_unknown_route(self._each("POST", "mlflow/logged-models/search", "models", **search)):
            info, data = each["info"], each.get("data", {})
            with self._report.guard(f"the logged model {info['model_id']}"):
                params, tags = fields.pairs(data.get("params")), fields.pairs(info.get("tags"))
                metrics = map(fields.model_metric, data.get("metrics", []))
                yield fields.logged_model(info["model_id"], info, params, tags, metrics)

    def traces(self, experiment: records.ExperimentRecord) -> Iterator[records.TraceRecord]:
        """Yield an experiment's traces. Call it after `runs`, whose ids it needs."""
        return _unless_unknown_route(self._traces.read(experiment.id, self._run_ids))

    def webhooks(self) -> Iterator[records.WebhookRecord]:
        try:
            found = list(self._each("GET", "mlflow/webhooks", "webhooks", max_results=100))
        except Refused as refusal:
            if refusal.status == 403:
                self._report.note("The source does not show its webhooks to these credentials, so none came.")
            elif not refusal.is_unknown_route:
                # A file store has none, and answers with an error like any other.
                self._report.note(f"No webhooks came. If the source has some, import again: {refusal}")
            return
        for each in found:
            with self._report.guard(f"the webhook '{each.get('name')}'"):
                yield fields.webhook(each, each.get("events", []))

    def models(self) -> Iterator[records.ModelRecord]:
        for name, each in {each["name"]: each for each in self._list_models()}.items():
            with self._report.guard(f"the model '{name}'"):
                aliases = fields.pairs(each.get("aliases"), "alias", "version")
                yield fields.model(each, fields.pairs(each.get("tags")), aliases)

    def versions(self, model: records.ModelRecord) -> Iterator[records.VersionRecord]:
        # A filter has no escape for a quote, so a name with both kinds is picked out of all versions.
        terms = [f"name = {mark}{model.name}{mark}" for mark in "'\"" if not {mark, "\\"} & set(model.name)][:1]
        terms += [_PROMPTS] * (model.tags.get(Model.PROMPT_TAG, "").lower() == "true")
        search = {"filter": " AND ".join(terms), "max_results": 1000}
        found = self._each("GET", f"{self._registry}/model-versions/search", "model_versions", **search)
        for each in sorted((each for each in found if each["name"] == model.name), key=lambda v: int(v["version"])):
            with self._report.guard(f"version {each['version']} of '{model.name}'"):
                version = fields.version(each, fields.pairs(each.get("tags")))
                route = f"{self._registry}/model-versions/get-download-uri"
                version.location = self._get(route, name=model.name, version=version.number).get("artifact_uri", "")
                yield version

    def files(self, location: FileLocation, folder: str = "") -> Iterator[File]:
        """Yield the files at a location. Whatever host its URI names, only the source is asked."""
        if (found := self._locator.find(location, folder)) is not None:
            return found
        if (root := proxied_path(location.uri)) is not None:
            return self._walk(
                folder,
                lambda path: self._get("mlflow-artifacts/artifacts", path=clean_path(join(root, path))),
                lambda path: (self._client.api(f"mlflow-artifacts/artifacts/{quote(join(root, path))}"), {}),
            )
        # For any other store, the server's pages have routes on which it reads the files for them.
        if location.owner_id.startswith("m-"):
            route = f"mlflow/logged-models/{quote(location.owner_id, safe='')}/artifacts"
            return self._walk(
                folder,
                lambda path: self._get(f"{route}/directories", artifact_directory_path=path or None),
                lambda path: (f"{self._client.url}/ajax-api/2.0/{route}/files", {"artifact_file_path": path}),
            )
        if not location.owner_id:
            return iter(())
        return self._walk(
            folder,
            lambda path: self._get("mlflow/artifacts/list", run_id=location.owner_id, path=path or None),
            lambda path: (f"{self._client.url}/get-artifact", {"run_uuid": location.owner_id, "path": path}),
        )

    def report_unsupported(self) -> None:
        active = [each["experiment_id"] for each in self._experiments if each.get("lifecycle_stage") != "deleted"]
        for what, (method, route, field, by_experiment) in _UNSUPPORTED.items():
            # Most servers are too old for a route, or have a store without it.
            with suppress(Unreadable):
                scopes = [{"experiment_id": id} for id in active] if by_experiment else [{}]
                url = f"{self._client.url}/api/3.0/mlflow/{route}"
                if any(self._client.call(method, url, **scope).get(field) for scope in scopes):
                    self._report.fail(f"the {what}", f"Shortlist does not import {what}.")
        with suppress(Unreadable):
            workspaces = self._client.call("GET", f"{self._client.url}/api/3.0/mlflow/workspaces").get("workspaces", [])
            if len(workspaces) > 1:
                names = ", ".join(each["name"] for each in workspaces)
                self._report.note(f"Only one of the workspaces {names} was read. MLFLOW_WORKSPACE chooses which.")

    def _list_experiments(self) -> Iterable[Fields]:
        arguments = {"view_type": "ALL", "max_results": 1000}
        try:
            return list(self._each("POST", "mlflow/experiments/search", "experiments", **arguments))
        except Refused as refusal:
            if not refusal.is_unknown_route:
                raise
            return self._each("GET", "mlflow/experiments/list", "experiments", **arguments)

    def _list_models(self) -> Iterator[Fields]:
        if self._registry:
            route = f"{self._registry}/registered-models/search"
            # A search that does not ask for prompts leaves them out. Servers under `preview` have none.
            for filter in ("", _PROMPTS) if self._registry == "mlflow" else ("",):
                yield from self._each("GET", route, "registered_models", filter=filter, max_results=PAGE)

    @cached_property
    def _registry(self) -> str:
        """What the registry's routes start with, if the server has one."""
        for prefix in ("mlflow", "preview/mlflow"):
            try:
                self._get(f"{prefix}/registered-models/search", max_results=1)
                return prefix
            except Refused as refusal:
                if not refusal.is_unknown_route and "registry functionality is unavailable" not in str(refusal):
                    raise
        self._report.note("The source has no model registry, or has it switched off.")
        return ""

    def _whole_run(self, id: str, found: Fields) -> Fields:
        """Return all of a run that a search found. MLflow's leaves out the models that it used, or also made."""
        return dict(self._get("mlflow/runs/get", run_id=id)["run"])

    def _run(self, id: str, run: Fields) -> records.RunRecord:
        data, inputs, outputs = (run.get(part) or {} for part in ("data", "inputs", "outputs"))
        latest = data.get("metrics") or []
        histories = [History(key, "", partial(self._points, id, key, latest)) for key in fields.pairs(latest)]
        params, tags = fields.pairs(data.get("params")), fields.pairs(data.get("tags"))
        record = fields.run(id, run["info"], params, tags, histories)
        for used in inputs.get("dataset_inputs", []):
            record.datasets.append((fields.dataset(used["dataset"]), fields.pairs(used.get("tags"))))
        record.model_inputs = [(each["model_id"], 0) for each in inputs.get("model_inputs", [])]
        record.model_outputs = [(e["model_id"], fields.time(e, "step") or 0) for e in outputs.get("model_outputs", [])]
        return record

    def _points(self, run_id: str, key: str, shown: list[Fields]) -> Iterator[tuple[str, list[Point]]]:
        """Yield a metric's history, a page at a time. `shown` are the points that came with the run."""
        url, arguments = self._client.api("mlflow/metrics/get-history"), {"run_id": run_id, "metric_key": key}
        for page in self._client.pages("GET", url, "metrics", **arguments, max_results=self.HISTORY_PAGE):
            yield key, as_points(page)

    def _walk(
        self,
        top: str,
        listing: Callable[[str], Fields],
        address: Callable[[str], tuple[str, Fields]],
        below: str = "",
    ) -> Iterator[File]:
        for entry in listing(join(top, below)).get("files") or []:
            # One kind of listing gives names, and the other whole paths.
            path = join(below, entry["path"].rstrip("/").rpartition("/")[2])
            with self._report.guard(f"'{path}' in the source's listing"):
                if clean_path(path) == below:
                    continue
                if entry.get("is_dir"):
                    yield from self._walk(top, listing, address, path)
                else:
                    url, arguments = address(join(top, path))
                    yield File(path, partial(self._client.download, url, fields.time(entry, "file_size"), **arguments))

    def _get(self, route: str, /, **arguments: Any) -> Any:
        return self._client.call("GET", self._client.api(route), **arguments)

    def _each(self, method: str, route: str, field: str, /, **arguments: Any) -> Iterator[Any]:
        return self._client.each(method, self._client.api(route), field, **arguments)


def as_points(metrics: Iterable[Fields]) -> list[Point]:
    return [fields.point(each.get("step"), each.get("timestamp"), fields.number(each.get("value"))) for each in metrics]


def _unless_unknown_route(found: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from found
    except Refused as refusal:
        if not refusal.is_unknown_route:
            raise
