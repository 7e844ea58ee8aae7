"""Retention rules take what their preview shows, and never what is needed."""

from html import unescape

import pytest
from django.db.models import F
from django.utils import timezone

from operations.models import RetentionRule
from operations.storage import retention, rules
from projects.models import Feature, Role
from projects.services import tokens
from projects.services.features import set_project_feature
from registry.models import Model, Version
from registry.services import models, versions
from tests.support.api import Api, assert_invalid, assert_missing, assert_refused
from tests.support.evaluations import score
from tests.support.factories import (
    add_candidate,
    make_artifact,
    make_registered_version,
    make_release_request,
    make_trace,
    make_trained_candidate,
    upload_files,
)
from tests.support.pages import Tab, client_of, html_of, person, text_of
from tests.support.storage import ago, assert_sound, stored_contents, tend, tend_tomorrow
from traces.models import EvaluationDataset, Trace
from tracking.models import Artifact, Candidate, Experiment, LoggedModel
from tracking.records import Metric
from tracking.services import candidates, experiments, logged_models, logging

STORAGE = "/team/vision/-/settings/storage"


def age_everything(days=100):
    Candidate.objects.update(last_activity_at=ago(days=days))
    Trace.objects.update(updated_ms=F("updated_ms") - days * 86_400_000)
    for table in (Artifact, Candidate, EvaluationDataset, Experiment, LoggedModel, Model, Version):
        table.objects.exclude(deleted_at=None).update(deleted_at=ago(days=days))


def set_rule(actor, kind, days=30, **options):
    return rules.create_rule(actor, rules.draft_rule(actor, kind, days, **options))


def run(actor, kind, **options):
    """Set a rule and run the job, which must take exactly what the preview has named."""
    rule = set_rule(actor, kind, **options)
    tables = (Artifact, Candidate, EvaluationDataset, Experiment, LoggedModel, Model, Version, Trace)

    def present():
        found = {row for table in tables for row in table.objects.all()}
        return {row for row in found if kind != "candidates" or not getattr(row, "deleted_at", None)}

    before = present()
    foreseen = {row for rows in retention.select(rule).things().values() for row in rows}
    assert present() == before
    tend()
    assert before - present() == foreseen
    assert_sound(actor.project)
    return rule


def names(rows):
    return set(rows.values_list("name", flat=True))


def active():
    return names(Candidate.objects.active())


def test_old_candidates_in_the_chosen_states_go_to_the_trash_and_no_further(actor):
    for status in ("FINISHED", "FAILED", "KILLED", "RUNNING", "SCHEDULED"):
        upload_files(actor, add_candidate(actor, status, status=status), {"a": status.encode()})
    age_everything(31)
    Candidate.objects.filter(pk=add_candidate(actor, "young", status="FAILED").pk).update(last_activity_at=ago(days=29))

    rule = run(actor, "candidates", statuses=["failed", " KILLED"])
    tend_tomorrow()

    assert active() == {"FINISHED", "RUNNING", "SCHEDULED", "young"}
    assert set(Candidate.objects.deleted().values_list("deleted_by", flat=True)) == {f"retention rule {rule.pk}"}
    assert len(stored_contents()) == 5


def make_lineage(actor):
    """Make a version, and a candidate for each way in which it needs one. Return the names of those."""
    default = actor.project.experiments.get(number=0)
    sweep = add_candidate(actor, "sweep", parent=add_candidate(actor, "study"))
    source, model = make_trained_candidate(actor, name="source")
    candidates.set_candidate_tags(actor, source.eid, {Candidate.PARENT_TAG: sweep.eid})
    add_candidate(actor, "other trial", parent=sweep)
    add_candidate(actor, "fold step", parent=add_candidate(actor, "fold", parent=source))
    _, base = make_trained_candidate(actor, name="pretraining")
    logging.log_inputs(actor, source.eid, datasets=[], model_ids=[base.eid])
    prepared = add_candidate(actor, "preparation")
    source.artifact_uses.create(artifact=make_artifact(actor, prepared, "clean"), is_output=False)
    raw = make_artifact(actor, add_candidate(actor, "download"), "raw")
    prepared.artifact_uses.create(artifact=raw, is_output=False)
    add_candidate(actor, "other user of the data").artifact_uses.create(artifact=raw, is_output=False)
    logging.log_batch(actor, add_candidate(actor, "scoring").eid, metrics=[Metric("f1", 0.5, 1, model_id=model.eid)])
    registered = models.create_model(actor, "m")
    versions.create_version(actor, registered, source=f"models:/{model.eid}")
    weights = make_artifact(actor, add_candidate(actor, "wandb source"), "weights")
    add_candidate(actor, "wandb check").artifact_uses.create(artifact=weights, is_output=False)
    versions.create_from_artifact(actor, Model.objects.get(), weights, "s3://bucket/weights")
    add_candidate(actor, "marked", tags={"shortlist.keep": "paper"})
    logged_models.create_logged_model(actor, default, name="loose")
    Candidate.objects.update(status="FINISHED")
    return names(Candidate.objects) - {"other trial", "other user of the data"}


def test_a_rule_for_candidates_spares_all_that_a_version_needs(actor):
    needed = make_lineage(actor)
    age_everything()

    run(actor, "candidates")

    assert (active(), len(needed)) == (needed, 12)


@pytest.mark.parametrize("deleted", ["each thing", "their experiment"])
def test_a_rule_for_the_trash_spares_all_that_a_version_needs(actor, deleted):
    needed = make_lineage(actor)
    if deleted == "each thing":
        for table in (Candidate, LoggedModel, Artifact):
            table.objects.update(deleted_at=timezone.now())
    else:
        Experiment.objects.filter(number=0).update(deleted_at=timezone.now())
    age_everything()

    run(actor, "trash")

    assert names(Candidate.objects) == needed
    assert (LoggedModel.objects.count(), Artifact.objects.count(), Experiment.objects.count()) == (2, 3, 2)


def test_a_version_in_the_trash_keeps_its_sources_until_it_is_purged(actor):
    version = make_registered_version(actor)
    Candidate.objects.update(status="FINISHED")
    models.delete_model(actor, version.model)
    age_everything()

    run(actor, "candidates")
    assert active() == {"trial"}
    run(actor, "trash")
    tend()

    assert (active(), Version.objects.count(), Candidate.objects.count()) == (set(), 0, 1)


def test_a_model_whose_request_waits_is_not_purged(actor):
    make_release_request(actor, make_registered_version(actor))
    for table in (Model, Candidate):
        table.objects.update(deleted_at=ago(days=100))

    run(actor, "trash")

    assert (Version.objects.count(), Candidate.objects.count()) == (2, 2)


def test_a_family_goes_only_as_far_as_it_is_over_and_comes_back_together(actor, monkeypatch):
    add_candidate(actor, "of a running sweep", parent=add_candidate(actor, "running sweep", status="RUNNING"))
    waiting, over = add_candidate(actor, "waiting"), add_candidate(actor, "over")
    add_candidate(actor, "running", parent=add_candidate(actor, "between", parent=waiting), status="RUNNING")
    for parent in (waiting, over, over):
        add_candidate(actor, f"trial of {parent}", parent=parent)
    age_everything()
    monkeypatch.setattr(retention, "THINGS_PER_STEP", 1)

    run(actor, "candidates")
    assert names(Candidate.objects.deleted()) == {"over", "trial of over", "trial of waiting"}
    candidates.restore_candidate(actor, over.eid)
    tend()
    assert names(Candidate.objects.deleted()) == {"trial of waiting"}

    Candidate.objects.exclude(restored_at=None).update(restored_at=ago(days=31))
    tend()
    assert "over" not in active()


def test_a_restored_experiment_is_left_alone(actor):
    experiment = experiments.create_experiment(actor, "old")
    make_trace(actor, add_candidate(actor, "a", number=experiment.number))
    experiments.delete_experiment(actor, experiment)
    age_everything()
    run(actor, "candidates"), run(actor, "traces")

    experiments.restore_experiment(actor, experiment)
    tend()

    assert (active(), Trace.objects.count()) == ({"a"}, 1)


@pytest.mark.parametrize("change", ["resumed", "registered"])
def test_a_candidate_that_changes_after_it_was_chosen_stays(actor, change):
    candidate = upload_files(actor, add_candidate(actor, "a"), {"model/weights": b"w"})
    age_everything()
    selection = retention.select(set_rule(actor, "candidates"))
    assert list(selection.candidates) == [candidate]

    if change == "resumed":
        candidates.update_candidate(actor, candidate.eid, status="RUNNING")
    else:
        versions.create_version(actor, models.create_model(actor, "m"), source=f"runs:/{candidate.eid}/model")

    assert (selection.take_some(), active()) == (0, {"a"})


@pytest.mark.parametrize("kind", ["candidates", "trash", "traces"])
def test_an_experiments_rule_replaces_the_projects_and_no_rule_leaves_its_project(actor, other_api, kind):
    other_api.post("runs/update", run_id=other_api.new_run(run_name="foreign"), status="FINISHED")
    precious, scratch = (experiments.create_experiment(actor, name) for name in ("precious", "scratch"))
    for number in range(3):
        make_trace(actor, add_candidate(actor, str(number), number=number))
    if kind == "trash":
        Candidate.objects.update(deleted_at=timezone.now())
    age_everything()

    def left():
        if kind == "traces":
            return {"foreign", *map(str, Trace.objects.values_list("experiment__number", flat=True))}
        return active() if kind == "candidates" else names(Candidate.objects)

    run(actor, kind, experiment=scratch)
    assert left() == {"foreign", "0", "1"}
    rules.set_paused(actor, set_rule(actor, kind, 1, experiment=precious), is_paused=True)
    run(actor, kind)
    assert left() == {"foreign", "1"}


def test_the_trash_is_emptied_only_of_what_has_been_there_long_enough(actor):
    for days in (29, 31):
        made = upload_files(actor, add_candidate(actor, str(days)), {"a": b"%d" % days})
        Candidate.objects.filter(pk=made.pk).update(deleted_at=ago(days=days), last_activity_at=ago(days=99))

    run(actor, "trash")
    tend_tomorrow()

    assert (names(Candidate.objects), stored_contents()) == ({"29"}, [b"29"])


def test_old_traces_go_but_not_those_of_evaluations_or_of_needed_candidates(actor):
    plain = add_candidate(actor, "plain")
    upload_files(actor, make_trace(actor, plain), {"attachments/a": b"attached"})
    sparing = [
        make_registered_version(actor).candidate,
        add_candidate(actor, "evaluation", tags={"mlflow.runType": "genai_evaluate"}),
        add_candidate(actor, "running", status="RUNNING"),
    ]
    Candidate.objects.filter(name="trial").update(status="FINISHED")
    kept = [make_trace(actor, each) for each in (*sparing, plain)]
    score(actor, kept[-1], "safe", True, metadata={"mlflow.assessment.sourceRunId": "0" * 32})
    age_everything()
    kept.append(make_trace(actor, plain))  # Its client's clock says 1970, but it has only just arrived.

    run(actor, "traces")
    tend_tomorrow()

    assert set(Trace.objects.all()) == set(kept)
    assert b"attached" not in stored_contents()


def test_a_feature_that_is_off_keeps_its_data(actor):
    add_candidate(actor, "a")
    age_everything()
    set_project_feature(actor, Feature.TRACKING, enabled=False)

    run(actor, "candidates")

    assert active() == {"a"}


def test_a_rule_stops_when_it_is_paused(actor, monkeypatch):
    for name in "abc":
        add_candidate(actor, name)
    age_everything()
    monkeypatch.setattr(retention, "THINGS_PER_STEP", 1)
    steps = retention.apply(rule := set_rule(actor, "candidates"))

    next(steps)
    rules.set_paused(actor, rule, is_paused=True)

    assert (list(steps), len(active())) == ([], 2)


def test_the_pages_lead_through_a_preview_and_the_history_tells_all(actor):
    upload_files(actor, add_candidate(actor, "<b>old</b>"), {"a": b"12345"})
    age_everything()
    client = client_of(person(actor, Role.MAINTAINER))
    form = Tab(client, f"{STORAGE}/rules/new")
    assert "Choose at least one." in html_of(form.send(days="30", statuses=[]))

    url = form.send(days=" 30 ", follow=False)["Location"]
    assert "would move 1 candidate to the trash. That takes 1 file along, which frees up to 5 bytes" in text_of(
        page := html_of(client.get(url))
    )
    assert ("<b>old</b>" in page, "<b>old</b>" in unescape(page), RetentionRule.objects.count()) == (False, True, 0)
    first, second = Tab(client, url), Tab(client, url)
    assert "Set retention rule" in html_of(first.send())
    assert "covers that already" not in html_of(first.send())
    assert "covers that already" in html_of(second.send())
    tend()
    rule = RetentionRule.objects.get()
    for tab in [Tab(client, rule.get_absolute_url()) for _ in range(2)]:
        tab.send()
        assert RetentionRule.objects.get().is_paused
    Tab(client, rule.get_absolute_url()).send()
    Tab(client, f"{rule.get_absolute_url()}/delete").send()

    history = text_of(html_of(client.get("/team/vision/-/settings/history?of=settings")))
    summary = f"retention rule {rule.pk}: Move finished, failed and killed candidates to the trash after 30 days"
    assert [history.count(f"{verb} {summary}") for verb in ("Set", "Paused", "Resumed", "Deleted")] == [1] * 4
    assert "Moved 1 candidate to the trash" in history


@pytest.mark.parametrize("kind", ["trash", "traces"])
def test_the_preview_of_what_has_no_way_back_says_so(actor, kind):
    make_trace(actor, candidate := add_candidate(actor, "a"))
    candidates.delete_candidate(actor, candidate.eid)
    age_everything()

    page = client_of(person(actor, Role.MAINTAINER)).get(f"{STORAGE}/rules/preview?kind={kind}&days=30")

    assert f"it would delete 1 {'trace' if kind == 'traces' else 'candidate'} for good" in text_of(html_of(page))


def test_deleting_an_experiments_rule_warns_of_the_projects(actor):
    set_rule(actor, "traces", 7)
    own = set_rule(actor, "traces", 365, experiment=actor.project.experiments.get())

    page = client_of(person(actor, Role.MAINTAINER)).get(f"{own.get_absolute_url()}/delete")

    assert "then holds for Default too: Delete traces for good after 7 days" in text_of(html_of(page))


def test_the_api_previews_sets_pauses_and_deletes(actor, other_api):
    old = add_candidate(actor, "old")
    age_everything()
    api = Api.in_process(actor.project.pk, tokens.create_personal_token(person(actor, Role.MAINTAINER), name="t")[1])
    asked = {"kind": "candidates", "days": 30, "experiment_id": "0"}

    assert api.post("retention-rules/preview", **asked)["takes"] == [
        {"type": "candidate", "count": 1, "first": [{"id": old.eid, "name": "old"}]}
    ]
    for wrong, words in (
        ({"days": 0}, "from 1 to 36,500"),
        ({"days": 10**12}, "from 1 to 36,500"),
        ({"kind": "runs"}, "candidates"),
        ({"statuses": ["RUNNING"]}, "FINISHED"),
        ({"kind": "trash", "statuses": ["FAILED"]}, "Only a rule for candidates"),
    ):
        assert_invalid(api.call("POST", "retention-rules/create", **asked | wrong), words)
    assert_missing(api.call("POST", "retention-rules/create", **asked | {"experiment_id": "9"}))
    rule = api.post("retention-rules/create", **asked)["rule"]
    assert_refused(api.call("POST", "retention-rules/create", **asked), 400, "RESOURCE_ALREADY_EXISTS")
    assert_missing(other_api.call("DELETE", "retention-rules/delete", rule_id=rule["rule_id"]))
    api.patch("retention-rules/update", rule_id=rule["rule_id"], is_paused=True)
    tend()

    assert (api.get("retention-rules/list")["rules"], active()) == ([rule | {"is_paused": True}], {"old"})
    api.delete("retention-rules/delete", rule_id=rule["rule_id"])
    assert api.get("retention-rules/list") == {}
