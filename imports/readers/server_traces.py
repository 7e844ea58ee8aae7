"""Reads a server's traces, through the API of MLflow 3 or else through that of MLflow 2."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property, partial
from urllib.parse import quote

from imports.readers import fields, traces
from imports.readers.fields import Fields
from imports.readers.http import Client, Refused
from imports.readers.locator import Locator, proxied_path
from imports.records import Content, File, TraceRecord
from imports.report import Report
from protocol.paths import join
from traces import records
from traces.wire import span_files

PAGE = 100


class ServerTraces:
    def __init__(self, client: Client, locator: Locator, report: Report) -> None:
        self._client, self._locator, self._report = client, locator, report
        self._search_url = f"{client.url}/api/3.0/mlflow/traces/search"
        self._has_pages_route = True

    def read(self, experiment_id: str, run_ids: Sequence[str]) -> Iterator[TraceRecord]:
        linked: dict[str, list[str]] | None = None
        for each in self._search(experiment_id):
            if linked is None:
                linked = self._linked_runs(experiment_id, run_ids)
            with self._report.guard(f"the trace {fields.text(each, 'trace_id', 'request_id')}"):
                yield self._trace(each, linked)

    def _trace(self, about: Fields, linked: dict[str, list[str]]) -> TraceRecord:
        pairs = ({}, {}) if self._is_mlflow_3 else map(fields.pairs, (about.get("tags"), about.get("request_metadata")))
        info = traces.info(about, *pairs)
        record = TraceRecord(info=info, spans=partial(self._spans, info), file=partial(self._file, info))
        messages = about.get("assessments") or []
        traces.add_assessments(record, self._report, (partial(traces.assessment, each) for each in messages))
        # An evaluation may be in another experiment than its traces.
        evaluations = filter(None, (each.metadata.get(records.ASSESSING_RUN) for each in info.assessments))
        record.links = [("run", run_id) for run_id in (*linked.get(info.trace_id, ()), *evaluations)]
        return record

    def _search(self, experiment_id: str, filter: str = "") -> Iterator[Fields]:
        # Oldest first, so that traces made meanwhile do not shift the pages.
        search = {"filter": filter, "max_results": PAGE, "order_by": ["timestamp_ms ASC"]}
        if not self._is_mlflow_3:
            url = self._client.api("mlflow/traces")
            return self._client.each("GET", url, "traces", experiment_ids=experiment_id, **search)
        location = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": experiment_id}}
        return self._client.each("POST", self._search_url, "traces", locations=[location], **search)

    @cached_property
    def _is_mlflow_3(self) -> bool:
        try:
            self._client.call("POST", self._search_url, locations=[], max_results=1)
        except Refused as refusal:
            return not refusal.is_unknown_route
        return True

    def _linked_runs(self, experiment_id: str, run_ids: Sequence[str]) -> dict[str, list[str]]:
        """Return the run ids of each trace. No route lists the links, so each run is asked for its traces."""
        linked = defaultdict(list)
        with self._report.guard(f"the links from runs to the traces of the experiment {experiment_id}"):
            for run_id in run_ids if self._is_mlflow_3 else ():
                for each in self._search(experiment_id, f"attribute.run_id = '{run_id}'"):
                    linked[each["trace_id"]].append(run_id)
        return linked

    def _spans(self, info: records.TraceInfo) -> list[records.Span]:
        try:
            return traces.spans_in_file(self._file(info, span_files.NAME))
        except Refused as refusal:
            if refusal.status == 404 or info.state == "IN_PROGRESS":
                return []
            raise

    def _file(self, info: records.TraceInfo, path: str) -> File:
        is_in_the_store = path == span_files.NAME and records.SPANS_LOCATION in info.tags
        found = None if is_in_the_store else traces.find_file(self._locator, traces.file_location(info), path)
        return found or File(path, partial(self._download, info, path))

    @contextmanager
    def _download(self, info: records.TraceInfo, path: str) -> Iterator[Content]:
        """Open a trace's file by the route of MLflow's pages, which finds it anywhere. Shortlist has only the file."""
        root = proxied_path(traces.file_location(info).uri)
        with ExitStack() as stack:
            if self._has_pages_route or root is None:
                try:
                    content = stack.enter_context(self._from_pages_route(info.trace_id, path))
                except Refused as refusal:
                    # MLflow has a code of its own for a trace that has lost its file.
                    if root is None or not refusal.is_unknown_route or refusal.code == "NOT_FOUND":
                        raise
                    self._has_pages_route = False
            if root is not None and not self._has_pages_route:
                url = self._client.api(f"mlflow-artifacts/artifacts/{quote(join(root, path))}")
                content = stack.enter_context(self._client.download(url, None))
            yield content

    def _from_pages_route(self, trace_id: str, path: str) -> AbstractContextManager[Content]:
        url = f"{self._client.url}/ajax-api/2.0/mlflow/get-trace-artifact"
        attachment = None if path == span_files.NAME else path.rpartition("/")[2]
        return self._client.download(url, None, request_id=trace_id, path=attachment)
