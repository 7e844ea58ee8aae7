"""Retention rules leave the evaluations that a version rests on, with their traces and datasets."""

import pytest
from django.utils import timezone

from operations.storage import retention, rules
from projects.models import Action, Change, Role
from registry.evidence.evaluation_runs import evaluations_of
from registry.evidence.figures import figures_of
from registry.models import Model, Version
from registry.services import models
from tests.operations.storage.test_retention import STORAGE, active, age_everything, names, run, set_rule
from tests.registry.policy.test_example_checks import add_prompt, linked
from tests.support.evaluations import evaluate, example, score
from tests.support.factories import add_candidate, make_evaluation_dataset, make_registered_version, make_trace
from tests.support.pages import client_of, html_of, person, text_of
from traces import records
from traces.models import EvaluationDataset, Trace
from traces.services import datasets, infos
from tracking.models import Candidate, Experiment
from tracking.records import Metric
from tracking.services import candidates, experiments, logging


def evidence():
    versions = list(Version.objects.order_by("pk"))
    pairs = zip(versions, figures_of(versions), strict=True)
    return {each.name for version, figures in pairs for each in evaluations_of(version, figures)}


def evaluate_a_prompt(actor, api):
    """Evaluate a prompt in each way that counts, and something else too. Return the traces of the former."""
    add_prompt(api, "m")
    evaluate(actor, [named := example(actor, {"q": "a"}, tags=linked(1))], "by its traces", correct=[True])
    loading = add_candidate(actor, "by its tag", tags=linked(2))
    score(actor, made := example(actor, {"q": "a"}, metadata={records.SOURCE_RUN: loading.eid}), "ok", True, loading)
    evaluate(actor, [example(actor, {"q": "a"}, tags=linked(3))], "of no version", correct=[True])
    add_candidate(actor, "only loaded it", tags=linked(1))
    assert evidence() == {"by its traces", "by its tag"}
    return {named, made}


@pytest.mark.parametrize("fate", ["unchanged", "renamed", "deleted"])
def test_a_rule_for_candidates_spares_the_evaluations_of_a_prompt(actor, api, fate):
    evaluate_a_prompt(actor, api)
    if fate == "renamed":
        api.post("registered-models/rename", name="m", new_name="other")
    elif fate == "deleted":
        models.delete_model(actor, Model.objects.get())
    age_everything()

    run(actor, "candidates")

    assert active() == {"by its traces", "by its tag"}


def test_the_evaluation_of_a_model_that_was_logged_elsewhere_stays(actor, api):
    model_id = f"m-{'a' * 32}"
    api.post("registered-models/create", name="m")
    api.post("model-versions/create", name="m", source="s3://bucket/model", model_id=model_id)
    evaluation = evaluate(actor, [example(actor, {"q": "a"}, metadata={records.MODEL_ID: model_id})], safe=[True])
    logging.log_inputs(actor, evaluation.eid, datasets=[], model_ids=[model_id])
    age_everything()

    run(actor, "candidates")

    assert evidence() == {"evaluation"}


def test_a_rule_for_the_trash_spares_evaluations_with_their_traces_and_dataset(actor, api):
    traces = evaluate_a_prompt(actor, api)
    for name in ("by its tag", "of no version"):
        datasets.delete_dataset(actor, make_evaluation_dataset(actor, Candidate.objects.get(name=name), name).eid)
    Experiment.objects.filter(number=0).update(deleted_at=timezone.now())
    age_everything()

    run(actor, "trash")

    assert (names(Candidate.objects), set(Trace.objects.all())) == ({"by its traces", "by its tag"}, traces)
    assert names(EvaluationDataset.objects) == {"by its tag"}


def test_a_prompt_that_is_purged_keeps_its_evaluations_no_longer(actor, api):
    evaluate_a_prompt(actor, api)
    version = make_registered_version(actor, name="staying")
    models.delete_model(actor, Model.objects.get(name="m"))
    models.delete_model(actor, models.create_model(actor, "with an experiment of its own"))
    Experiment.objects.filter(number=0).update(deleted_at=timezone.now())
    age_everything()

    run(actor, "trash")

    assert (list(Candidate.objects.all()), names(Model.objects)) == ([version.candidate], {"staying"})
    assert not Trace.objects.exists()


def test_what_an_evaluation_scored_in_another_experiment_stays_there(actor):
    version = make_registered_version(actor)
    production = experiments.create_experiment(actor, "production")
    serving = add_candidate(actor, "serving", number=production.number)
    scored, only_linked, _ = (make_trace(actor, serving) for _ in range(3))
    evaluation = add_candidate(actor, "evaluation")
    logging.log_batch(actor, evaluation.eid, metrics=[Metric("safe/mean", 1, 1, model_id=version.logged_model_eid)])
    score(actor, scored, "safe", True, evaluation)
    infos.link_traces_to_run(actor, [only_linked.eid], evaluation.eid)
    experiments.delete_experiment(actor, production)
    age_everything()

    run(actor, "trash")

    assert set(Trace.objects.all()) == {scored, only_linked}
    assert evidence() == {"evaluation"}


def test_a_rule_for_traces_spares_an_evaluation_that_has_no_tag_to_say_so(actor):
    traces = [example(actor, {"q": each}) for each in "abc"]
    evaluate(actor, traces[:2], correct=[True, None])
    age_everything()

    run(actor, "traces")

    assert set(Trace.objects.all()) == set(traces[:2])


def test_the_preview_of_the_trash_names_its_datasets(actor):
    candidate = add_candidate(actor, "a")
    datasets.delete_dataset(actor, make_evaluation_dataset(actor, candidate, "golden").eid)
    candidates.delete_candidate(actor, candidate.eid)
    age_everything()

    page = client_of(person(actor, Role.MAINTAINER)).get(f"{STORAGE}/rules/preview?kind=trash&days=30")

    assert "it would delete 1 candidate, 1 dataset for good" in text_of(html_of(page))
    assert "golden" in text_of(html_of(page))


def test_the_traces_of_a_deleted_experiment_go_in_steps_that_the_history_counts(actor, monkeypatch):
    old = experiments.create_experiment(actor, "old")
    kept = add_candidate(actor, "kept", number=old.number, tags={"shortlist.keep": "yes"})
    for _ in range(3):
        make_trace(actor, kept).links.all().delete()
    experiments.delete_experiment(actor, old)
    age_everything()
    monkeypatch.setattr(retention, "THINGS_PER_STEP", 1)
    steps = retention.apply(rule := set_rule(actor, "trash"))

    assert next(steps, None) == 1
    rules.set_paused(actor, rule, is_paused=True)

    assert (list(steps), Trace.objects.count()) == ([], 2)
    assert Change.objects.get(action=Action.RETENTION_APPLIED).details["count"] == 1
