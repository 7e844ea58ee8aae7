import pytest

from operations.projects import remove_project
from operations.purge import empty_trash, purge
from packages_app.models import Package
from projects.models import Role
from protocol.errors import InvalidParameter
from registry.models import Model, ReleaseRequest, Version
from tests.registry.policy.test_example_checks import add_prompt, evaluated
from tests.support.api import as_dict
from tests.support.database import stored_rows
from tests.support.factories import make_trace, make_trained_candidate, upload_files
from tests.support.pages import client_of, html_of, person, text_of
from tests.support.registry import files_of, register
from tests.support.releases import api_as, approve, ask, protect, read, set_alias
from tests.support.traces import log
from traces.models import Assessment, Span, SpanAttribute, Trace, TraceLink, TraceTag
from tracking.models import Candidate, Experiment, LoggedModel
from tracking.services import candidates

DATASET = {"name": "wine", "digest": "d1", "source_type": "local", "source": "{}"}


@pytest.fixture
def run_id(api):
    """A run with every kind of child."""
    run_id = api.new_run(api.new_experiment("x"), metrics={"loss": 0.5}, params={"p": "1"})
    model_id = api.post("logged-models", experiment_id="1", source_run_id=run_id, name="net")["model"]["info"][
        "model_id"
    ]
    api.post("runs/log-metric", run_id=run_id, key="loss", value=0.5, timestamp=1, model_id=model_id)
    api.post("runs/log-inputs", run_id=run_id, datasets=[{"dataset": DATASET}], models=[{"model_id": model_id}])
    api.upload("candidate:1/a", b"a")
    api.upload(f"1/models/{model_id}/artifacts/MLmodel", b"m")
    api.patch(f"logged-models/{model_id}", status="LOGGED_MODEL_READY")
    return run_id


def tables_in_use():
    return {table for table, rows in stored_rows().items() if rows and not table.startswith("projects.")}


def test_purging_a_run_twice_leaves_only_its_child_run(api, actor, run_id):
    child = api.new_run(tags={"mlflow.parentRunId": run_id})
    api.post("runs/delete", run_id=run_id)
    candidate = Candidate.objects.get(eid=run_id)

    assert [purge(actor, candidate).purged for _ in range(2)] == [2, 0]
    assert Candidate.objects.get().eid == child
    assert tables_in_use() == {
        *(
            "tracking.Experiment",
            "tracking.Dataset",
            "tracking.Candidate",
            "tracking.CandidateTag",
            "packages_app.Blob",
            "packages_app.ProjectUsage",
        )
    }


def test_only_the_trash_is_purged(api, actor, run_id):
    api.post("registered-models/create", name="m")
    register(api, source="s3://b/m")
    before = stored_rows()

    for table in (Candidate, LoggedModel, Experiment, Model, Version):
        with pytest.raises(InvalidParameter, match="not in the trash"):
            purge(actor, table.objects.first())
    assert stored_rows() == before


def test_what_a_version_came_from_is_kept_and_named(api, actor, run_id):
    api.post("registered-models/create", name="m")
    logged_model = LoggedModel.objects.get()
    version = register(api, source=f"models:/{logged_model.eid}")
    api.delete(f"logged-models/{logged_model.eid}")
    api.post("experiments/delete", experiment_id="1")

    for thing in (logged_model, Candidate.objects.get(), logged_model.experiment):
        outcome = purge(actor, thing)
        assert outcome.purged == 0
        assert "stays: m version 1 came from it" in outcome.kept[0]
    assert files_of(api, version) == {"MLmodel": b"m"}
    assert as_dict(api.run(run_id)["data"]["metrics"]) == {"loss": 0.5}


def test_purging_the_model_and_then_the_experiment_leaves_nothing(api, actor, run_id):
    api.post("registered-models/create", name="m")
    register(api, source=f"runs:/{run_id}/net")
    register(api)
    api.delete("registered-models/delete", name="m")
    api.post("experiments/delete", experiment_id="1")

    assert purge(actor, Model.objects.get()).kept == []
    assert purge(actor, Experiment.objects.get(number=1)).kept == []
    assert Experiment.objects.get().number == 0
    assert not Package.objects.exists()
    assert tables_in_use() == {"tracking.Experiment", "packages_app.Blob", "packages_app.ProjectUsage"}


def test_a_purged_candidate_leaves_its_traces_to_the_experiment(actor):
    candidate = make_trained_candidate(actor)[0]
    trace = make_trace(actor, candidate)
    candidates.delete_candidate(actor, candidate.eid)

    purge(actor, candidate)

    assert (Trace.objects.get(), TraceLink.objects.count()) == (trace, 0)


def test_a_removed_project_takes_its_traces_and_no_others(actor, other_api):
    upload_files(actor, make_trace(actor, make_trained_candidate(actor)[0]), {"attachments/a": b"a"})
    other = log(other_api)

    remove_project(actor, confirmation=actor.project.path)

    assert Trace.objects.get().eid == other
    assert not any(table.objects.exists() for table in (TraceTag, TraceLink, Span, SpanAttribute, Assessment, Package))


def test_an_approved_request_keeps_its_evidence_when_the_evaluations_are_purged(api, actor):
    add_prompt(api, "m")
    set_alias(api, 1)
    protect(api, alias="champion")
    evaluations = [evaluated(actor, number, values)[0] for number, values in ((1, [True, True]), (2, [True, False]))]
    approve(api_as(actor, "reviewer"), made := ask(api, alias="champion", version="2"))
    before = read(api, made)
    assert before["evidence"]["evaluations"][0]["result"]
    for evaluation in evaluations:
        candidates.delete_candidate(actor, evaluation.eid)

    assert empty_trash(actor).purged == 2

    assert read(api, made) == before
    page = client_of(person(actor, Role.DEVELOPER)).get(ReleaseRequest.objects.get().get_absolute_url())
    assert "correct" in text_of(html_of(page))
