"""Run by MLflow 1, 2 or 3: fills each store with the same history, and records what MLflow itself then reads there.

The arguments are a port and a folder for a server, which runs on when this ends; and then pairs of a tracking URI and
the JSON file for the record.
"""

import json
import os
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.entities import ViewType

MAJOR = int(mlflow.__version__[0])
# It only warns, and takes seconds to list what is installed.
mlflow.utils.environment.warn_dependency_requirement_mismatches = lambda requirements: None


def serve(listener, folder):
    """MLflow's own app, as `mlflow server` sets it up. That command would import MLflow twice more."""
    os.chdir(folder)
    store = f"sqlite:///{folder}/mlflow.db"
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=store,
        _MLFLOW_SERVER_REGISTRY_STORE=store,
        _MLFLOW_SERVER_ARTIFACT_DESTINATION=f"{folder}/mlartifacts",
        # MLflow 1 did not serve files by default: clients wrote them to a shared folder.
        _MLFLOW_SERVER_ARTIFACT_ROOT="mlflow-artifacts:/" if MAJOR >= 2 else f"{folder}/shared",
        _MLFLOW_SERVER_SERVE_ARTIFACTS="true" if MAJOR >= 2 else "",
    )
    from mlflow.server import app, handlers

    handlers.initialize_backend_stores()
    if MAJOR >= 3:
        import uvicorn
        from mlflow.server import fastapi_app

        uvicorn.Server(uvicorn.Config(fastapi_app.app, log_level="warning")).run([listener])
    else:
        from werkzeug.serving import make_server

        make_server(*listener.getsockname(), app, threaded=True, fd=listener.fileno()).serve_forever()


class Scale(mlflow.pyfunc.PythonModel):
    def __init__(self, factor):
        self.factor = factor

    def predict(self, context, model_input):
        return model_input * self.factor


def log_model(factor):
    return mlflow.pyfunc.log_model("model", python_model=Scale(factor), pip_requirements=["pandas"])


def write(client, has_registry):
    mlflow.set_experiment("vision / Křivka")
    mlflow.set_experiment_tag("team", "vision")
    with mlflow.start_run(run_name="parent", tags={"note": "two\nlines\r\n"}) as parent:
        mlflow.log_params({"lr": 0.01, "cfg/opt/betas": "(0.9, 0.99)", "train loss": " padded ", "empty": ""})
        for step, value in enumerate([0.5, float("nan"), float("inf"), float("-inf"), 1e-300, 0.1 + 0.2]):
            client.log_metric(parent.info.run_id, "train/loss", value, timestamp=1000 + step, step=step - 1)
        mlflow.log_metric("accuracy", 0.9)
        mlflow.log_text("a,b\n", "data/d e/Crème.csv")
        mlflow.log_text("", "empty.txt")
        if MAJOR >= 2:
            mlflow.log_input(mlflow.data.from_pandas(pd.DataFrame({"x": [1, 2]}), name="wine"), "training")
        first = log_model(2)
        trace_id = write_trace() if MAJOR >= 2 else None
        with mlflow.start_run(run_name="child", nested=True) as child:
            log_model(3)
            if MAJOR >= 3:
                client.log_inputs(child.info.run_id, models=[mlflow.entities.LoggedModelInput(first.model_id)])
    if MAJOR >= 3:
        assess(client, trace_id, child.info.run_id)
    with mlflow.start_run(run_name="deleted") as deleted:
        mlflow.log_text("kept", "kept.txt")
    client.delete_run(deleted.info.run_id)
    client.create_run(parent.info.experiment_id, tags={"mlflow.runName": "running"})
    gone = client.create_experiment("abandoned")
    client.log_metric(client.create_run(gone, tags={"mlflow.runName": "abandoned"}).info.run_id, "loss", 1.0)
    client.delete_experiment(gone)
    if has_registry:
        write_registry(client, parent.info, child.info)


def write_trace():
    with mlflow.start_span("answer", "AGENT") as root:
        root.set_inputs({"question": "Křivka?", "top": [1, 2.5, None]})
        mlflow.update_current_trace(tags={"env": "test"})
        with mlflow.start_span("ask", "LLM") as span:
            span.set_attribute("mlflow.chat.tokenUsage", {"input_tokens": 3, "output_tokens": 4, "total_tokens": 7})
            if MAJOR >= 3:
                from mlflow.tracing.attachments import Attachment

                span.set_outputs({"picture": Attachment(content_type="image/png", content_bytes=b"pixels")})
                mlflow.update_current_trace(metadata={"mlflow.trace.session": "chat-1"})
        with suppress(KeyError), mlflow.start_span("look up", "TOOL"):
            raise KeyError("gone")
        root.set_outputs("42")
    return root.request_id


def assess(client, trace_id, run_id):
    first = mlflow.log_feedback(trace_id=trace_id, name="correct", value=True, rationale="Sure.", metadata={"by": "me"})
    mlflow.override_feedback(trace_id=trace_id, assessment_id=first.assessment_id, value=False)
    mlflow.log_feedback(trace_id=trace_id, name="broken", error=ValueError("no judge"))
    mlflow.log_expectation(trace_id=trace_id, name="facts", value={"all": [42]})
    if not mlflow.get_tracking_uri().startswith("file:"):
        client.link_traces_to_run([trace_id], run_id)


def write_registry(client, parent, child):
    client.create_registered_model("scale", {"task": "toy"}, "Multiplies.")
    mlflow.register_model(f"runs:/{parent.run_id}/model", "scale")
    mlflow.register_model(f"runs:/{child.run_id}/model", "scale")
    client.create_model_version("scale", f"{parent.artifact_uri}/data", parent.run_id, {"kind": "data"}, None, "Data.")
    mlflow.register_model(f"runs:/{child.run_id}/model", "scale")
    client.delete_model_version("scale", "4")
    client.transition_model_version_stage("scale", "1", "Production")
    if MAJOR >= 2:
        client.set_registered_model_alias("scale", "champion", "2")
        client.copy_model_version("models:/scale/2", "scale-copy")
        client.register_prompt("greeting", "Hello, {{name}}")
        client.register_prompt("greeting", "Good day, {{name}}", commit_message="More formal")
        client.set_prompt_alias("greeting", "live", 2)
    if MAJOR >= 3 and not mlflow.get_tracking_uri().startswith("file:"):
        # It is made last, so it is never called.
        client.create_webhook("deploy", f"https://127.0.0.1:{PORT}/hook", ["model_version.created"], secret="hunter2")


def files(client, run_id, folder=None):
    for entry in client.list_artifacts(run_id, folder):
        if entry.is_dir:
            yield from files(client, run_id, entry.path)
        else:
            yield (
                entry.path,
                Path(client.download_artifacts(run_id, entry.path, tempfile.mkdtemp(dir="."))).read_bytes().hex(),
            )


def describe_run(client, run):
    # A search leaves out the models that a run used.
    info, run = run.info, client.get_run(run.info.run_id)
    return {
        "info": [info.user_id, info.status, info.start_time, info.end_time, info.lifecycle_stage],
        "params": run.data.params,
        "tags": run.data.tags,
        "metrics": {
            key: sorted([m.step, m.timestamp, repr(m.value)] for m in client.get_metric_history(info.run_id, key))
            for key in run.data.metrics
        },
        "datasets": [
            [dict(each.dataset), {tag.key: tag.value for tag in each.tags}]
            for each in (run.inputs.dataset_inputs if MAJOR >= 2 else [])
        ],
        "inputs": [each.model_id for each in run.inputs.model_inputs] if MAJOR >= 3 else [],
        "outputs": [each.model_id for each in run.outputs.model_outputs] if MAJOR >= 3 and run.outputs else [],
        "files": dict(files(client, info.run_id)),
    }


def describe_trace(trace):
    info, spans = trace.info, sorted(trace.data.spans, key=lambda span: span.start_time_ns)
    servers = ("mlflow.artifactLocation", "mlflow.trace.spansLocation")
    return {
        "info": [info.timestamp_ms, info.execution_time_ms, info.status.value],
        "tags": {key: value for key, value in info.tags.items() if key not in servers},
        "metadata": info.request_metadata,
        "spans": [
            [
                [
                    s.span_id,
                    s.parent_id or "",
                    s.name,
                    s.span_type,
                    s.status.status_code,
                    s.start_time_ns,
                    s.end_time_ns,
                ],
                [s.inputs, s.outputs, [event.name for event in s.events]],
            ]
            for s in spans
        ],
        "assessments": {
            a.assessment_id: [
                a.name,
                a.value,
                a.rationale or "",
                a.valid is not False,
                a.create_time_ms,
                bool(a.feedback and a.error),
            ]
            for a in (info.assessments if MAJOR >= 3 else [])
        },
    }


def describe(client, has_registry):
    record = {"experiments": {}, "runs": {}, "logged_models": {}, "versions": {}, "traces": {}}
    for experiment in client.search_experiments(ViewType.ALL):
        record["experiments"][experiment.name] = [experiment.lifecycle_stage, experiment.tags]
        for run in client.search_runs([experiment.experiment_id], run_view_type=ViewType.ALL):
            record["runs"][run.info.run_id] = {"experiment": experiment.name, **describe_run(client, run)}
        for trace in client.search_traces([experiment.experiment_id]) if MAJOR >= 2 else []:
            record["traces"][trace.info.request_id] = describe_trace(trace)
        for model in client.search_logged_models([experiment.experiment_id]) if MAJOR >= 3 else []:
            metrics = sorted({metric.key for metric in model.metrics or []})
            about = [model.name, model.source_run_id, model.creation_timestamp, model.params, model.tags, metrics]
            record["logged_models"][model.model_id] = about
    for each in client.search_model_versions("name='scale'") if has_registry else []:
        about = [each.run_id, each.current_stage, each.description or "", each.tags]
        record["versions"][str(each.version)] = [*about, each.creation_timestamp, each.last_updated_timestamp]
    return record


PORT = int(sys.argv[1])
with socket.create_server(("127.0.0.1", PORT)) as listener:
    if not os.fork():
        serve(listener, sys.argv[2])
        sys.exit()

for uri, record_path in zip(sys.argv[3::2], sys.argv[4::2], strict=True):
    os.chdir(Path(record_path).parent)
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)
    client = mlflow.MlflowClient()
    has_registry = MAJOR >= 2 or not uri.startswith("file:")
    write(client, has_registry)
    with tempfile.TemporaryDirectory() as downloads:
        os.chdir(downloads)
        Path(record_path).write_text(json.dumps(describe(client, has_registry)))
