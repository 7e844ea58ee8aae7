"""Fills a project through the services, for tests of the pages and the admin."""

from base64 import b64encode
from uuid import uuid4

from artifacts import files
from artifacts.owners import owner_of
from registry.models import Kind
from registry.services import aliases, models, protections, release_requests, versions
from traces import records
from traces.definitions.label_inputs import Text
from traces.services import dataset_evaluations, dataset_records, datasets, infos, label_schemas, scorers, spans
from tracking import selectors
from tracking.models import Candidate, LoggedModelStatus
from tracking.records import ArtifactEntry, Metric
from tracking.services import artifact_drafts, candidates, logged_models, logging, reports

MLMODEL = b"""flavors:
  python_function: {loader_module: mlflow.sklearn, python_version: 3.11.7}
  sklearn: {sklearn_version: 1.5.0}
mlflow_version: 3.18.0
signature:
  inputs: '[{"type": "double", "name": "alcohol", "required": true}]'
  outputs: '[{"type": "tensor", "tensor-spec": {"dtype": "float64", "shape": [-1]}}]'
  params: null
"""


def upload_files(actor, owner, contents):
    for path, content in contents.items():
        files.upload(actor, owner_of(owner), path, [content])
    owner.refresh_from_db()
    return owner


def make_trained_candidate(actor, experiment=None, name="trial", rmse=0.5, alpha="0.1"):
    """Make a candidate and its logged model, which was logged without a step after three steps of training."""
    experiment = experiment or actor.project.experiments.get(number=0)
    candidate = candidates.create_candidate(actor, experiment, name=name)
    model = logged_models.create_logged_model(
        actor, experiment, name="model", source_run_id=candidate.eid, params={"alpha": alpha}, tags={"kind": "linear"}
    )
    points = [
        Metric(key="rmse", value=9.0, timestamp=1, step=0, model_id=model.eid),
        Metric(key="rmse", value=rmse, timestamp=2, step=3),
    ]
    logging.log_batch(actor, candidate.eid, metrics=points, params={"alpha": alpha})
    upload_files(
        actor, model, {"MLmodel": MLMODEL, "requirements.txt": b"scikit-learn==1.5.0\n", "model.pkl": alpha.encode()}
    )
    model = logged_models.finalize_logged_model(actor, model.eid, LoggedModelStatus.READY)
    return upload_files(actor, candidate, {"notes/readme.md": b"# Notes"}), model


def make_registered_version(actor, name="wine"):
    """Make a locked version with an alias and tags, of a new model."""
    model = models.create_model(actor, name, description="Predicts **quality**.", tags={"team": "vision"})
    version = versions.create_version(
        actor, model, source=f"models:/{make_trained_candidate(actor)[1].eid}", tags={"checked": "yes"}
    )
    aliases.set_alias(actor, version, "champion")
    return version


def make_trace(actor, candidate, question="Which wine?"):
    """Make a trace of this candidate with two spans, a feedback and an expectation."""
    trace_id = f"tr-{uuid4().hex}"
    ends = {records.INPUTS: {"question": question}, records.OUTPUTS: "Riesling"}
    root = records.Span("a" * 16, "answer", 10**9, 3 * 10**9, status="OK", attributes=ends | {records.TYPE: "CHAIN"})
    child = records.Span("b" * 16, "look up", 2 * 10**9, 3 * 10**9, parent_id=root.span_id, attributes={"hits": 2})
    spans.log_spans(actor, candidate.experiment, {trace_id: [root, child]})
    scores = [records.Assessment("correct", "feedback", True), records.Assessment("wine", "expectation", "Riesling")]
    info = records.TraceInfo(
        trace_id,
        1000,
        2000,
        "OK",
        tags={"env": "test"},
        metadata={records.SOURCE_RUN: candidate.eid},
        assessments=scores,
    )
    return infos.log_trace(actor, candidate.experiment, info)


def make_evaluation_dataset(actor, candidate, name="questions"):
    """Make a dataset with one record that the candidate ran on, and a scorer and a label schema beside it."""
    experiment = candidate.experiment
    dataset = datasets.create_dataset(actor, name, tags={"k": "v"}, experiments=[experiment])
    dataset_records.merge_records(actor, dataset.eid, [{"inputs": {"question": "Why?"}}])
    version = dataset.versions.get(number=1)
    dataset_evaluations.note_read(actor, version)
    dataset_evaluations.link_versions(candidate, [version], is_certain=True)
    scorers.register_scorer(actor, experiment, name, '{"builtin_scorer_class": "Safety"}')
    label_schemas.create_label_schema(actor, experiment, name, "feedback", Text())
    return dataset


def make_release_request(actor, version, alias="champion"):
    """Protects the alias, and asks to move it to a new version of this one's model."""
    source = f"models:/{make_trained_candidate(actor, rmse=0.25, alpha='0.2')[1].eid}"
    successor = versions.create_version(actor, version.model, source=source)
    protections.protect(actor, version.model, Kind.ALIAS, alias)
    return release_requests.create_request(actor, version.model, Kind.ALIAS, alias, successor, comment="Lower error.")


def add_candidate(actor, name, metrics=None, params=None, *, tags=None, parent=None, status="FINISHED", number=0):
    """Make a candidate with these values. A metric is one value, or a list with one for each step."""
    tags = {**(tags or {}), **({Candidate.PARENT_TAG: parent.eid} if parent else {})}
    made = candidates.create_candidate(actor, selectors.get_experiment(actor.project, number), name=name, tags=tags)
    points = [
        Metric(key=key, value=float(value), timestamp=1000 * step, step=step)
        for key, values in (metrics or {}).items()
        for step, value in enumerate(values if isinstance(values, list) else [values])
    ]
    logging.log_batch(actor, made.eid, metrics=points, params={k: str(v) for k, v in (params or {}).items()})
    candidates.update_candidate(actor, made.eid, status=status)
    return made


def make_frozen_report(actor, experiment, blob):
    """Make a report whose one panel has kept a table of one cell, and this blob as a.png."""
    report = reports.create_report(actor, "frozen", "```panel\nexperiment=0\n```")
    data = '{"kind": "importance", "heading": "Params", "data": {"csv": [["a"]], "size": "1 run", "needed": "9 runs"}}'
    reports.freeze(actor, report, [reports.Snapshot(data, [experiment.pk], {"a.png": blob})])
    return report


def make_artifact(actor, candidate, name="data"):
    """Make a version with the file a.txt and an alias, which the candidate has logged."""
    draft = artifact_drafts.Draft(name=name, type="dataset", key=uuid4().hex, aliases=["raw"])
    artifact = artifact_drafts.open_draft(actor, candidate.experiment, draft, candidate)
    file = files.upload(actor, owner_of(artifact), "a.txt", [name.encode()])
    artifact_drafts.add_entries(
        actor, artifact, {"a.txt": ArtifactEntry(b64encode(bytes.fromhex(file.blob.md5)).decode())}
    )
    return artifact_drafts.finish_draft(actor, artifact)
