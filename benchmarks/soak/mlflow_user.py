"""Logs with the real MLflow client until it is told to stop, and then reads back all that was acknowledged."""

import itertools
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import mlflow

from benchmarks.soak.users import KEYS, STOP_FILE, Report, content, paced_steps, values

MODEL = "soaked"
report, client = Report(), mlflow.MlflowClient()


@dataclass
class Logged:
    """What the server acknowledged of one run."""

    number: int
    run_id: str
    steps: list[int] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """Each file's name, by its URI."""
    traces: list[tuple[str, int, float, float]] = field(default_factory=list)
    """Each trace's id, step, start and end."""


def written(name: str, run: Logged) -> str:
    path = Path("outbox", name, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content(name, run.number))
    return str(path)


def log_trace(run: Logged, step: int) -> None:
    started = time.time()
    with mlflow.start_span("answer") as root:
        root.set_inputs({"step": step})
        with mlflow.start_span("model", span_type="LLM") as call:
            call.set_attribute("mlflow.chat.tokenUsage", {"input_tokens": 9, "output_tokens": 4, "total_tokens": 13})
        root.set_outputs(values(run.number, step))
    run.traces.append((root.trace_id, step, started, time.time()))


def release_model(run: Logged, experiment_id: str) -> None:
    model = client.create_logged_model(experiment_id, name="model", source_run_id=run.run_id)
    client.log_model_artifacts(model.model_id, str(Path(written("weights", run)).parent))
    run.files[f"{model.artifact_location}/weights"] = "weights"
    client.finalize_logged_model(model.model_id, "READY")
    version = client.create_model_version(MODEL, model.model_uri, run.run_id, model_id=model.model_id).version
    run.files[f"{client.get_model_version_download_uri(MODEL, version)}/weights"] = "weights"
    report.events.append(("model_version", str(version)))
    client.set_registered_model_alias(MODEL, "champion", version)
    report.events.append(("model_version_alias", str(version)))


def train(run: Logged) -> None:
    with report.attempt("log_param"):
        client.log_param(run.run_id, "lr", 10 ** -(run.number % 4))
    for step in paced_steps():
        with report.attempt("log_metrics"):
            mlflow.log_metrics(values(run.number, step), step=step, run_id=run.run_id)
            run.steps.append(step)
        if step % 4 == 0:
            log_trace(run, step)
        if step % 10 == 0:
            with report.attempt("log_artifact"):
                name = f"checkpoint{step}"
                client.log_artifact(run.run_id, written(name, run))
                run.files[f"runs:/{run.run_id}/{name}"] = name


def read_back(run: Logged) -> None:
    sent = {step: values(run.number, step) for step in run.steps}
    for key in KEYS:
        # A step whose call failed may be stored or not.
        found = [(each.step, each.value) for each in client.get_metric_history(run.run_id, key) if each.step in sent]
        report.check("points", f"{run.run_id} {key}", found == [(step, sent[step][key]) for step in sent], len(sent))
    for uri, name in run.files.items():
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder))
            report.check("files", uri, copy.read_bytes() == content(name, run.number))
    for trace_id, step, started, ended in run.traces:
        trace = mlflow.get_trace(trace_id, silent=True)
        if trace and len(trace.data.spans) == 2:
            [root] = trace.search_spans(name="answer")
            report.check("traces", trace_id, root.outputs == values(run.number, step))
        else:
            # The client does not tell its caller whether a trace was acknowledged.
            report.failures.append((started, ended, f"the trace {trace_id} is not whole"))


def main() -> None:
    experiment_id, kept = mlflow.set_experiment("mlflow").experiment_id, []
    client.create_registered_model(MODEL)
    for number in itertools.takewhile(lambda _: not Path(STOP_FILE).exists(), itertools.count()):
        with report.attempt("a run"):
            run = Logged(number, client.create_run(experiment_id).info.run_id)
            train(run)
            if number % 3 == 2:
                client.delete_run(run.run_id)
                report.counts["runs put in the trash"] += 1
            else:
                kept.append(run)
                release_model(run, experiment_id)
                client.set_terminated(run.run_id)
    for run in kept:
        read_back(run)
    report.save()


if __name__ == "__main__":
    main()
