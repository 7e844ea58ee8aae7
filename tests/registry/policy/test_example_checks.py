"""A release request compares the versions' evaluations, and a policy can require that."""

import json

import pytest

from registry.models import Model, ReleaseRequest
from tests.registry.policy.test_checks import NO_WORSE, assert_decides, result
from tests.support.api import assert_invalid, pairs
from tests.support.evaluations import BROKEN, evaluate, example, score
from tests.support.pages import client_of, html_of, submit, text_of
from tests.support.registry import register
from tests.support.releases import approve, ask, protect, read, set_alias, set_policy
from tests.support.runs import Run
from traces import records
from traces.services.deletion import delete_traces
from tracking.models import Candidate

EXAMPLES = {"kind": "examples", "key": "correct"}
PROMPT = {"mlflow.prompt.is_prompt": "true"}
T, F = True, False


def linked(*versions):
    return {records.LINKED_PROMPTS: json.dumps([{"name": "m", "version": str(each)} for each in versions])}


@pytest.fixture
def prompt(api):
    api.post("registered-models/create", name="m", tags=pairs(PROMPT))
    for text in ("Be right.", "Be brief."):
        tags = pairs(PROMPT | {"mlflow.prompt.text": text})
        api.post("model-versions/create", name="m", source="dummy-source", tags=tags)
    set_alias(api, 1)
    return Model.objects.get()


def evaluated(actor, version, values, questions="abcdefgh", **about):
    traces = [example(actor, {"q": q}, f"Answer {version}", tags=linked(version)) for q in questions[: len(values)]]
    return evaluate(actor, traces, f"of {version}", correct=values, **about), traces


@pytest.mark.parametrize(
    ("values", "options", "state", "reason"),
    [
        ([T, T, T, T], {}, "passed", "it is 1, and version 1 has 0.75; 0 got worse"),
        ([F, T, T, T], {}, "passed", "1 got worse"),
        ([F, T, T, T], {"regressions": 0}, "failed", "1 got worse"),
        ([F, T, T, F], {}, "failed", "it is 0.5"),
        ([F, T, T, F], {"margin": 0.25}, "passed", "it is 0.5"),
        ([F, T, T, F], {"better": "lower"}, "passed", "0 got worse"),
        ([BROKEN, T, T, F], {}, "cannot say", "1 more have a value on one side only"),
        ([BROKEN, T, T, T], {}, "passed", "Over 3 examples"),
        ([BROKEN, T, T, T], {"regressions": 0}, "cannot say", "one side only"),
        ([T, T], {}, "cannot say", "did not score the same examples"),
        ([BROKEN] * 4, {}, "cannot say", "Version 2 has no finished evaluation with correct"),
        ([T] * 4, {"dataset": "golden"}, "cannot say", "no finished evaluation with correct on golden"),
    ],
)
def test_the_check_of_a_prompt(actor, api, reviewer, prompt, values, options, state, reason):
    evaluated(actor, 1, [T, T, T, F])
    evaluated(actor, 2, values)
    assert_decides(api, reviewer, EXAMPLES | options, state, reason)


def test_only_the_latest_finished_evaluation_of_that_version_alone_counts(actor, api, reviewer, prompt):
    evaluated(actor, 1, [T, F])
    evaluated(actor, 2, [T, T])
    evaluated(actor, 2, [F, F])
    evaluated(actor, 2, [T, T], status="FAILED")
    mixed = [example(actor, {"q": q}, tags=linked(version)) for q, version in (("a", 1), ("b", 2))]
    evaluate(actor, mixed, correct=[T, T])
    assert_decides(api, reviewer, EXAMPLES, "failed", "it is 0, and version 1 has 0.5")


def test_a_prompt_that_the_run_loaded_counts_if_its_traces_name_none(actor, api, reviewer, prompt):
    evaluated(actor, 1, [T])
    run = evaluate(actor, [example(actor, {"q": "a"})], correct=[F])
    api.post("runs/log-batch", run_id=run.eid, tags=pairs(linked(2)))
    assert_decides(api, reviewer, EXAMPLES, "failed", "it is 0")


def test_a_holder_that_was_never_evaluated_gives_no_pass(actor, api, reviewer, prompt):
    evaluated(actor, 2, [T])
    assert_decides(api, reviewer, EXAMPLES, "cannot say", "Version 1 has no finished evaluation")


@pytest.mark.parametrize(
    ("questions", "check", "state", "reason"),
    [
        ("ab", EXAMPLES, "passed", "Over 2 examples on dataset"),
        ("ab", NO_WORSE | {"key": "correct/mean", "better": "higher"}, "passed", "It is 1.0"),
        ("ax", NO_WORSE | {"key": "correct/mean", "better": "higher"}, "cannot say", "did not score the same examples"),
    ],
)
def test_the_evaluations_of_a_model_are_those_of_its_figures(
    actor, api, run_id, reviewer, questions, check, state, reason
):
    for values, own in (([T, F], "ab"), ([T, T], questions)):
        model_id = (training := Run(api)).log_model()
        training.end()
        register(api, source=f"models:/{model_id}")
        run = Run(api)
        run.use("one digest", "eval")
        run.log(sum(values) / 2, model_id, key="correct/mean", on="one digest")
        for question, value in zip(own, values, strict=True):
            trace = example(actor, {"q": question}, metadata={records.SOURCE_RUN: run.id})
            score(actor, trace, "correct", value, Candidate.objects.get(eid=run.id))
        run.end()
    set_alias(api, 1)
    assert_decides(api, reviewer, check, state, reason)


def test_a_request_shows_the_regressions_and_a_correction_makes_an_approval_lapse(
    actor, api, reviewer, maintainer, prompt
):
    evaluated(actor, 1, [T, T, F])
    run, traces = evaluated(actor, 2, [T, F, T])
    protect(api, alias="champion")
    set_policy(api, approvals=2)
    client, base = client_of(maintainer.user), prompt.get_absolute_url()
    submit(
        client, f"{base}/protections/checks/new?alias=champion&check=examples", key="correct", better="higher", margin=0
    )
    made = ask(api, alias="champion", version=2)
    url = ReleaseRequest.objects.get().get_absolute_url()

    for page in html_of(client.get(url)), html_of(client.get(f"{base}/compare")):
        assert "1 example got worse by some score, and 1 better" in text_of(page)
        assert page.count("Answer <del>1</del><ins>2</ins>") == 1

    approve(reviewer, made)
    assert "has changed" not in html_of(client.get(url))
    score(actor, traces[0], "correct", False, source_type="HUMAN")
    assert "What they saw has changed. Evaluations: the score correct was" in text_of(html_of(client.get(url)))
    assert result(api, made)[0] == "failed"

    reviewer.post("release-requests/reject", request_id=made)
    delete_traces(actor, run.experiment, trace_ids=[each.eid for each in traces])
    page = html_of(client.get(url))
    assert "correct 66.7% 33.3%" in text_of(page)
    assert "Answer" not in page + json.dumps(read(api, made))


@pytest.mark.parametrize("wrong", [{"margin": -1}, {"regressions": -1}, {"better": ""}])
def test_a_check_that_makes_no_sense_is_refused(api, prompt, wrong):
    protect(api, alias="champion")
    policy = {"checks": [EXAMPLES | wrong]}
    response = api.call("POST", "registered-models/protections/policy", name="m", alias="champion", policy=policy)
    assert_invalid(response, next(iter(wrong)))
