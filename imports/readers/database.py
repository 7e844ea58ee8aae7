"""Reads the tables of MLflow's database. Older versions lack some tables and columns."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from imports import records
from imports.readers import fields, traces
from imports.readers.connections import Database
from imports.readers.evaluation import DatabaseEvaluation
from imports.readers.fields import Fields
from imports.readers.locator import Locator
from imports.records import File, FileLocation, History
from imports.report import Report, SourceUnavailable, Unreadable
from traces.records import SPANS_LOCATION, Span
from traces.wire import span_files
from tracking.records import Metric, Point

PAGE = 200
_UNSUPPORTED = {
    "endpoints": "gateway endpoints",
    "secrets": "gateway secrets",
    "budget_policies": "gateway budgets",
    "guardrails": "guardrails",
    "review_queues": "review queues",
    "issues": "issues",
    "mcp_servers": "MCP servers",
    "skills": "skills",
}
_LINKS = {"run": "run", "prompt_version": "prompt"}
_METRIC_COLUMNS = (
    *("run_id", "metric_name", "metric_value", "metric_timestamp_ms", "metric_step"),
    *("dataset_name", "dataset_digest"),
)


class DatabaseReader:
    def __init__(self, database: Database, locator: Locator, report: Report) -> None:
        if not ({"experiments", "runs"} <= database.tables or "registered_models" in database.tables):
            raise SourceUnavailable(f"{database.name} is not a database of MLflow: it has no table of runs.")
        self._database, self._locator, self._report = database, locator, report
        self.evaluation: records.EvaluationSource = DatabaseEvaluation(
            self._select, self._pages, self._is_in_default_workspace, report
        )

    def experiments(self) -> Iterator[records.ExperimentRecord]:
        for row in self._pages("experiments", "experiment_id"):
            with self._report.guard(f"the experiment '{row['name']}'"):
                if self._is_in_default_workspace(row, "experiment"):
                    tags = self._select("experiment_tags", experiment_id=row["experiment_id"])
                    yield fields.experiment(str(row["experiment_id"]), row, fields.pairs(tags))

    def runs(self, experiment: records.ExperimentRecord) -> Iterator[records.RunRecord]:
        for row in self._pages("runs", "run_uuid", experiment_id=int(experiment.id)):
            with self._report.guard(f"the run {row['run_uuid']}"):
                yield self._run(row["run_uuid"], row)

    def logged_models(self, experiment: records.ExperimentRecord) -> Iterator[records.LoggedModelRecord]:
        for row in self._pages("logged_models", "model_id", experiment_id=int(experiment.id)):
            id = row["model_id"]
            with self._report.guard(f"the logged model {id}"):
                params = fields.pairs(self._select("logged_model_params", model_id=id), "param_key", "param_value")
                tags = fields.pairs(self._select("logged_model_tags", model_id=id), "tag_key", "tag_value")
                yield fields.logged_model(id, row, params, tags, self._model_metrics(id))

    def traces(self, experiment: records.ExperimentRecord) -> Iterator[records.TraceRecord]:
        for row in self._pages("trace_info", "request_id", experiment_id=int(experiment.id)):
            with self._report.guard(f"the trace {row['request_id']}"):
                yield self._trace(row["request_id"], row)

    def webhooks(self) -> Iterator[records.WebhookRecord]:
        for row in self._select("webhooks", "AND deleted_timestamp IS NULL"):
            with self._report.guard(f"the webhook '{row['name']}'"):
                if self._is_in_default_workspace(row, "webhook"):
                    yield fields.webhook(row, self._select("webhook_events", webhook_id=row["webhook_id"]))

    def models(self) -> Iterator[records.ModelRecord]:
        for row in self._select("registered_models"):
            with self._report.guard(f"the model '{row['name']}'"):
                if self._is_in_default_workspace(row, "model"):
                    tags = self._select("registered_model_tags", **_model_key(row))
                    aliases = self._select("registered_model_aliases", **_model_key(row))
                    yield fields.model(row, fields.pairs(tags), fields.pairs(aliases, "alias", "version"))

    def versions(self, model: records.ModelRecord) -> Iterator[records.VersionRecord]:
        [key] = [_model_key(row) for row in self._select("registered_models", name=model.name) if _is_default(row)]
        for row in self._pages("model_versions", "version", **key):
            with self._report.guard(f"version {row['version']} of '{model.name}'"):
                tags = self._select("model_version_tags", **key, version=row["version"])
                yield fields.version(row, fields.pairs(tags))

    def files(self, location: FileLocation, folder: str = "") -> Iterator[File]:
        return self._locator.files(location, folder)

    def report_unsupported(self) -> None:
        self._locator.report_missing_stores()
        for table, what in _UNSUPPORTED.items():
            if table in self._database.tables:
                [row] = self._database.rows(f"SELECT count(*) AS n FROM {table}")
                if row["n"]:
                    self._report.fail(f"{row['n']} {what}", f"Shortlist does not import {what}.")

    def _run(self, id: str, row: Fields) -> records.RunRecord:
        # MLflow only ever adds points.
        [points] = self._database.rows("SELECT count(*) AS n FROM metrics WHERE run_uuid = ?", id)
        histories = [History("", str(points["n"]), partial(self._points, id))]
        params, tags = (fields.pairs(self._select(table, run_uuid=id)) for table in ("params", "tags"))
        run = fields.run(id, row, params, tags, histories)
        for link in self._select("inputs", destination_type="RUN", destination_id=id, source_type="DATASET"):
            tags = fields.pairs(self._select("input_tags", input_uuid=link["input_uuid"]), "name")
            datasets = self._select("datasets", dataset_uuid=link["source_id"])
            run.datasets += [(fields.dataset(dataset), tags) for dataset in datasets]
        for kind, links in (("RUN_INPUT", run.model_inputs), ("RUN_OUTPUT", run.model_outputs)):
            for link in self._select("inputs", source_type=kind, source_id=id):
                links.append((link["destination_id"], fields.time(link, "step") or 0))
        return run

    def _trace(self, id: str, row: Fields) -> records.TraceRecord:
        tags = fields.pairs(self._select("trace_tags", request_id=id))
        metadata = fields.pairs(self._select("trace_request_metadata", request_id=id))
        info = traces.info(row, tags, metadata)
        file = partial(traces.find_file, self._locator, traces.file_location(info))

        def spans() -> list[Span]:
            if (location := tags.get(SPANS_LOCATION)) == "ARCHIVE_REPO":
                raise Unreadable("MLflow has archived them. Import them from its server.")
            in_file = [] if location == "TRACKING_STORE" else traces.spans_in_file(file(span_files.NAME))
            return in_file or traces.spans_in_rows(self._select("spans", trace_id=id))

        record = records.TraceRecord(info=info, spans=spans, file=file)
        for link in self._select("entity_associations", source_type="trace", source_id=id):
            if kind := _LINKS.get(link["destination_type"]):
                record.links.append((kind, link["destination_id"]))
        rows = self._select("assessments", trace_id=id)
        traces.add_assessments(record, self._report, (partial(traces.assessment_in_row, each) for each in rows))
        return record

    def _points(self, run_id: str) -> Iterator[tuple[str, list[Point]]]:
        sql = "SELECT key, step, timestamp, value, is_nan FROM metrics WHERE run_uuid = ?"
        for rows in self._database.stream(sql, run_id):
            by_key = defaultdict(list)
            for key, step, timestamp, value, is_nan in rows:
                by_key[key].append(fields.point(step, timestamp, math.nan if is_nan else fields.number(value)))
            yield from by_key.items()

    def _model_metrics(self, model_id: str) -> Iterator[tuple[str, Metric]]:
        sql = f"SELECT {', '.join(_METRIC_COLUMNS)} FROM logged_model_metrics WHERE model_id = ?"
        for rows in self._database.stream(sql, model_id):
            yield from (fields.model_metric(dict(zip(_METRIC_COLUMNS, row, strict=True))) for row in rows)

    def _is_in_default_workspace(self, row: Fields, kind: str) -> bool:
        if not _is_default(row):
            what = f"the {kind} '{row['name']}' of the workspace {row['workspace']}"
            self._report.fail(what, "import a workspace from its server, with MLFLOW_WORKSPACE set.")
        return _is_default(row)

    def _select(self, table: str, rest: str = "", *more: Any, **equal: Any) -> list[dict[str, Any]]:
        if table not in self._database.tables:
            return []
        where = " AND ".join(f"{column} = ?" for column in equal) or "1 = 1"
        return self._database.rows(f"SELECT * FROM {table} WHERE {where} {rest}", *equal.values(), *more)

    def _pages(self, table: str, key: str, **equal: Any) -> Iterator[Fields]:
        order = f"ORDER BY {key} LIMIT {PAGE}"
        rows = self._select(table, order, **equal)
        while rows:
            yield from rows
            rows = self._select(table, f"AND {key} > ? {order}", rows[-1][key], **equal)


def _is_default(row: Fields) -> bool:
    return row.get("workspace") in (None, "default")


def _model_key(row: Fields) -> dict[str, Any]:
    return {column: row[column] for column in ("workspace", "name") if column in row}
