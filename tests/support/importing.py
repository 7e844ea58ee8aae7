"""Runs `import_mlflow` in this process, and compares a project with what MLflow itself read in the source."""

import hashlib
import io
import json
import re
import subprocess
import sys
from dataclasses import dataclass

from django.core.management import CommandError, call_command

from tests.support.api import as_dict
from tests.support.processes import ROOT, clean_environment, client_program, kill_group
from tests.support.stock import StockServer
from traces import selectors
from traces.models import Trace


@dataclass
class Result:
    printed: str
    said: str
    error: str

    @property
    def problems(self):
        return [line for line in self.said.splitlines() if line.startswith("Not imported: ")]

    def count(self, kind, outcome):
        return int(re.search(rf"^{kind}: .*?(\d+) {outcome}", self.printed, re.M)[1])

    @property
    def changes(self):
        return sum(map(int, re.findall(r"(\d+) (?:new|updated)", self.printed)))

    def assert_problems(self, *expected):
        """Assert that the import listed just these problems, each given by some of its words."""
        assert len(self.problems) == len(expected), self.said
        assert all(any(words in line for line in self.problems) for words in expected), self.said
        assert bool(self.error) == bool(expected), self.error
        return self


def run_import(project, source, *arguments, command="import_mlflow"):
    out, err, error = io.StringIO(), io.StringIO(), ""
    try:
        call_command(command, str(source), "--project", project.pk, *map(str, arguments), stdout=out, stderr=err)
    except CommandError as failure:
        error = str(failure)
    return Result(out.getvalue(), err.getvalue(), error)


class FilledServer(StockServer):
    """A stock server with the history. Each of `stores`, a tracking URI and a folder, gets it too.

    Each folder also gets `expected.json`.
    """

    def __init__(self, folder, client, stores):
        super().__init__(folder, client=client)
        pairs = [each for uri, home in (*stores, (self.url, folder)) for each in (uri, home / "expected.json")]
        script = ROOT / "tests/support/mlflow_history.py"
        self._command = [client_program(client, "python"), "-P", script, str(self.port), folder, *pairs]

    def __enter__(self):
        environment = clean_environment(
            MLFLOW_ALLOW_FILE_STORE="true",
            MLFLOW_ENABLE_ASYNC_TRACE_LOGGING="false",
            MLFLOW_HTTP_REQUEST_MAX_RETRIES=0,
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
            MLFLOW_WEBHOOK_ALLOW_PRIVATE_IPS="true",
        )
        log = self.folder / "stock.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                self._command, env=environment, stdout=output, stderr=output, start_new_session=True
            )
        try:
            assert self.process.wait(300) == 0, log.read_text()[-6000:]
        except BaseException:
            kill_group(self.process)
            raise
        return self


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


def run_named(folder, name):
    return next(id for id, run in expected_in(folder)["runs"].items() if run["tags"].get("mlflow.runName") == name)


def fingerprint(folder):
    """Every name, time and byte below the folder."""
    return {
        str(path): (path.stat().st_mtime_ns, path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest())
        for path in [folder, *folder.rglob("*")]
        if path.suffix != ".log"
    }


def history(api, run_id, key):
    points = api.get("metrics/get-history", run_id=run_id, metric_key=key).get("metrics", [])
    return sorted([each["step"], each["timestamp"], repr(float(each["value"]))] for each in points)


def files(api, address, below=""):
    listing = json.loads(api.send("GET", f"{api.artifacts}?path={address}/{below}").content).get("files", [])
    found = {}
    for entry in listing:
        path = f"{below}{entry['path']}"
        found |= files(api, address, f"{path}/") if entry["is_dir"] else {path: api.download(f"{address}/{path}")}
    return found


def version_files(api, name, number):
    uri = api.get("model-versions/get-download-uri", name=name, version=number)["artifact_uri"]
    return files(api, uri.removeprefix("mlflow-artifacts:/"))


def assert_holds(api, folder):
    """The project holds what MLflow recorded in this folder, no more and no less."""
    expected, found = expected_in(folder), {"experiments": {}, "runs": {}, "logged_models": {}, "versions": {}}
    for experiment in api.post("experiments/search", view_type="ALL", max_results=100)["experiments"]:
        name, ids = experiment["name"], [experiment["experiment_id"]]
        found["experiments"][name] = [experiment["lifecycle_stage"], as_dict(experiment.get("tags"))]
        for run in api.post("runs/search", experiment_ids=ids, run_view_type="ALL").get("runs", []):
            found["runs"][run["info"]["run_id"]] = {"experiment": name, **_describe_run(api, run)}
        for model in api.post("logged-models/search", experiment_ids=ids).get("models", []):
            info, data = model["info"], model["data"]
            about = [info["name"], info["source_run_id"], info["creation_timestamp_ms"], as_dict(data.get("params"))]
            metrics = sorted(as_dict(data.get("metrics")))
            found["logged_models"][info["model_id"]] = [*about, as_dict(info.get("tags")), metrics]
    for each in api.get("model-versions/search", filter="name='scale'").get("model_versions", []):
        about = [each["run_id"], each["current_stage"], each["description"], as_dict(each.get("tags"))]
        found["versions"][each["version"]] = [*about, each["creation_timestamp"], each["last_updated_timestamp"]]
        assert each["locked"]
    found["traces"] = {trace.eid: _describe_trace(trace) for trace in Trace.objects.all()}
    for run in expected["runs"].values():
        for points in run["metrics"].values():
            # MLflow's folders keep a repeated point twice, and its databases make an infinity the largest float.
            distinct = {(step, time, value.replace(repr(sys.float_info.max), "inf")) for step, time, value in points}
            points[:] = sorted(map(list, distinct))
        if found["experiments"][run["experiment"]][0] == "deleted":
            # MLflow 1's folders leave the mark off the runs.
            run["info"][-1] = "deleted"
    for id, trace in expected["traces"].items():
        # MLflow 2 does not add up the tokens of a trace's spans.
        usage = "mlflow.trace.tokenUsage"
        trace["metadata"].pop(usage, None)
        assert json.loads(found["traces"][id]["metadata"].pop(usage))["total_tokens"] == 7
        assert found["traces"][id]["metadata"].pop("shortlist.trace.unpricedCalls") == "1"
    for kind, things in expected.items():
        assert found[kind] == things


def _describe_trace(trace):
    [info] = selectors.trace_infos([trace])
    return {
        "info": [info.start_ms, info.duration_ms, info.state],
        "tags": info.tags,
        "metadata": info.metadata,
        "spans": [
            [
                [s.span_id, s.parent_id, s.name, s.type, s.status, s.start_ns, s.end_ns],
                [s.inputs, s.outputs, [event.name for event in s.events]],
            ]
            for s in selectors.spans_of(trace)
        ],
        "assessments": {
            a.assessment_id: [a.name, a.value, a.rationale, a.is_valid, a.created_ms, bool(a.error)]
            for a in info.assessments
        },
    }


def _describe_run(api, run):
    info, data = run["info"], run["data"]
    return {
        "info": [info.get(name) for name in ("user_id", "status", "start_time", "end_time", "lifecycle_stage")],
        "params": as_dict(data.get("params")),
        "tags": as_dict(data.get("tags")),
        "metrics": {key: history(api, info["run_id"], key) for key in as_dict(data.get("metrics"))},
        "datasets": [[each["dataset"], as_dict(each["tags"])] for each in run["inputs"].get("dataset_inputs", [])],
        "inputs": [each["model_id"] for each in run["inputs"].get("model_inputs", [])],
        "outputs": [each["model_id"] for each in run["outputs"].get("model_outputs", [])],
        "files": {path: content.hex() for path, content in files(api, f"candidate:{info['run_id']}").items()},
    }
