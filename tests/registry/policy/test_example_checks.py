"""A release request compares the versions' evaluations, and a policy can require that."""

import json
import time

import pytest

from registry.evidence import reviews
from registry.evidence.comparison import compare
from registry.models import Model, ReleaseRequest, Version
from tests.registry.policy.test_checks import NO_WORSE, assert_decides, result
from tests.support.api import assert_invalid, pairs
from tests.support.evaluations import BROKEN, evaluate, example, score
from tests.support.pages import client_of, html_of, submit, text_of
from tests.support.registry import register
from tests.support.releases import approve, ask, protect, read, set_alias, set_policy
from tests.support.runs import Run
from traces import records
from traces.services.deletion import delete_traces
from traces.services.infos import link_traces_to_run
from tracking.models import Candidate

EXAMPLES = {"kind": "examples", "key": "correct"}
PROMPT = {"mlflow.prompt.is_prompt": "true"}
T, F = True, False


def linked(*versions):
    return {records.LINKED_PROMPTS: json.dumps([{"name": "m", "version": str(each)} for each in versions])}


def add_prompt(api, name):
    api.post("registered-models/create", name=name, tags=pairs(PROMPT))
    for text in ("Be right.", "Be brief."):
        tags = pairs(PROMPT | {"mlflow.prompt.text": text})
        api.post("model-versions/create", name=name, source="dummy-source", tags=tags)


@pytest.fixture
def prompt(api):
    add_prompt(api, "m")
    set_alias(api, 1)
    return Model.objects.get()


def evaluated(actor, version, values, questions="abcdefgh", **about):
    traces = [example(actor, {"q": q}, f"Answer {version}", tags=linked(version)) for q in questions[: len(values)]]
    return evaluate(actor, traces, f"of {version}", correct=values, **about), traces


@pytest.mark.parametrize(
    ("values", "options", "state", "reason"),
    [
        ([T, T, T, T], {}, "passed", "it is 100%, and version 1 has 75%; 0 got worse"),
        ([F, T, T, T], {}, "passed", "1 got worse"),
        ([F, T, T, T], {"regressions": 0}, "failed", "1 got worse"),
        ([F, T, T, F], {}, "failed", "it is 50%"),
        ([F, T, T, F], {"margin": 0.25}, "passed", "it is 50%"),
        ([F, T, T, F], {"better": "lower"}, "passed", "0 got worse"),
        ([BROKEN, T, T, F], {}, "cannot say", "1 more have a value on one side only"),
        ([BROKEN, T, T, T], {}, "passed", "Over 3 examples it is 100%, and version 1 has 66.7%"),
        ([BROKEN, T, T, T], {"regressions": 0}, "cannot say", "one side only"),
        ([T, T], {}, "cannot say", "did not score the same examples"),
        ([BROKEN] * 4, {}, "cannot say", "Version 2 has no finished evaluation with correct"),
        (["formal"] * 4, {}, "cannot say", "A score that is only text or errors does not count"),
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
    assert_decides(api, reviewer, EXAMPLES, "failed", "it is 0%, and version 1 has 50%")


@pytest.mark.parametrize(
    ("made_them", "state", "reason"), [(True, "failed", "it is 0%"), (False, "cannot say", "Version 2 has no finished")]
)
def test_a_prompt_that_the_run_loaded_counts_if_it_made_its_traces_and_they_name_none(
    actor, api, reviewer, prompt, made_them, state, reason
):
    earlier, _ = evaluated(actor, 1, [T])
    run = evaluate(actor, [])
    trace = example(actor, {"q": "a"}, metadata={records.SOURCE_RUN: (run if made_them else earlier).eid})
    link_traces_to_run(actor, [trace.eid], run.eid)
    score(actor, trace, "correct", F, run)
    api.post("runs/log-batch", run_id=run.eid, tags=pairs(linked(2)))
    assert_decides(api, reviewer, EXAMPLES, state, reason)


@pytest.mark.parametrize("by_renaming", [False, True])
def test_a_prompt_does_not_inherit_the_evaluations_of_one_that_had_its_name(actor, api, reviewer, prompt, by_renaming):
    add_prompt(api, "other")
    evaluated(actor, 1, [T])
    evaluated(actor, 2, [T])
    time.sleep(0.002)  # Times are whole milliseconds.
    api.call("DELETE", "registered-models/delete", name="m")
    if by_renaming:
        api.post("registered-models/rename", name="other", new_name="m")
    else:
        add_prompt(api, "m")
    set_alias(api, 1)
    assert_decides(api, reviewer, EXAMPLES, "cannot say", "Version 2 has no finished evaluation")


def test_a_renamed_prompt_keeps_its_evaluations(actor, api, prompt):
    runs = [evaluated(actor, version, [T])[0] for version in (1, 2)]
    api.post("registered-models/rename", name="m", new_name="renamed")

    [found] = compare(*Version.objects.order_by("number")).evaluations
    assert [found.before.iid, found.after.iid] == [each.iid for each in runs]


@pytest.mark.parametrize(("key", "state"), [("correct", "failed"), ("safe", "passed")])
def test_each_score_is_taken_from_the_latest_evaluation_that_ran_its_scorer(actor, api, reviewer, prompt, key, state):
    for version in (1, 2):
        evaluated(actor, version, [T, version == 1])
        evaluate(actor, [example(actor, {"q": "harmful"}, tags=linked(version))], safe=[T])
    assert_decides(api, reviewer, EXAMPLES | {"key": key}, state, "Over")


def test_an_earlier_evaluation_does_not_stand_in_for_one_whose_scorer_broke(actor, api, reviewer, prompt):
    for version, value in ((1, T), (2, T), (2, BROKEN)):
        evaluated(actor, version, [value])
    assert_decides(api, reviewer, EXAMPLES, "cannot say", "Version 2 has no finished evaluation")


def test_a_score_that_only_people_gave_can_be_checked(actor, api, reviewer, prompt):
    for version in (1, 2):
        _, [trace] = evaluated(actor, version, [T])
        score(actor, trace, "helpful", version == 2, source_type="HUMAN")
    assert_decides(api, reviewer, EXAMPLES | {"key": "helpful"}, "passed", "it is 100%, and version 1 has 0%")


@pytest.mark.parametrize(
    ("check", "before", "after", "state", "reason"),
    [
        ({"key": "latency"}, [2, 3], [4, 5], "failed", "2 got worse"),
        ({"key": "toxicity"}, [F, F], [T, T], "cannot say", "higher or lower"),
        ({"key": "stars"}, [2, 3], [4, 5], "cannot say", "higher or lower"),
        ({"key": "stars", "better": "higher"}, [2, 3], [4, 5], "passed", "0 got worse"),
        ({"key": "fluency"}, [5, 5, 5], [5, 5, BROKEN], "cannot say", "one side only"),
        ({"key": "fluency"}, [5, 4, 4], [5, BROKEN, BROKEN], "cannot say", "one side only"),
    ],
)
def test_the_check_guesses_neither_a_direction_nor_a_range(
    actor, api, reviewer, prompt, check, before, after, state, reason
):
    for version, values in ((1, before), (2, after)):
        traces = [example(actor, {"q": q}, tags=linked(version)) for q in range(len(values))]
        evaluate(actor, traces, **{check["key"]: values})
    assert_decides(api, reviewer, EXAMPLES | check, state, reason)


def test_what_the_holder_alone_is_evaluated_on_is_no_change(actor, prompt):
    versions = list(Version.objects.order_by("number"))
    earlier = compare(*versions)
    evaluated(actor, 1, [T])
    assert not reviews.changes(earlier, compare(*versions))

    evaluated(actor, 2, [T])
    assert reviews.changes(earlier, compare(*versions))


def test_the_largest_and_smallest_numbers_come_back_from_the_record_as_they_were(actor, api, prompt):
    evaluated(actor, 1, [1e150, -0.0, 5e-324])
    evaluated(actor, 2, [-1e150, 1e22, -0.0])
    protect(api, alias="champion")
    ask(api, alias="champion", version=2)

    request = ReleaseRequest.objects.get()
    assert reviews.stored(request.events.get()).id == reviews.present(request).id


def test_an_evaluation_that_was_given_a_model_counts_without_a_figure(actor, api, run_id, reviewer):
    for value in ("pass", "fail"):
        model_id = (training := Run(api)).log_model()
        training.end()
        register(api, source=f"models:/{model_id}")
        run = evaluate(actor, [example(actor, {"q": "a"}, metadata={records.MODEL_ID: model_id})], correct=[value])
        api.post("runs/log-inputs", run_id=run.eid, models=[{"model_id": model_id}])
    set_alias(api, 1)
    assert_decides(api, reviewer, EXAMPLES, "failed", "it is 0%, and version 1 has 100%")


def test_a_run_that_evaluated_two_models_is_the_evaluation_of_neither(actor, api, run_id, reviewer):
    run = Run(api)
    for value in (T, F):
        model_id = (training := Run(api)).log_model()
        training.end()
        register(api, source=f"models:/{model_id}")
        run.log(float(value), model_id, key="correct/mean")
        trace = example(actor, {"q": "a"}, metadata={records.SOURCE_RUN: run.id, records.MODEL_ID: model_id})
        score(actor, trace, "correct", value, Candidate.objects.get(eid=run.id))
    run.end()
    set_alias(api, 1)
    assert_decides(api, reviewer, EXAMPLES, "cannot say", "Version 2 has no finished evaluation")


def test_a_holder_that_was_never_evaluated_gives_no_pass(actor, api, reviewer, prompt):
    evaluated(actor, 2, [T])
    assert_decides(api, reviewer, EXAMPLES, "cannot say", "Version 1 has no finished evaluation")


@pytest.mark.parametrize(
    ("questions", "check", "state", "reason"),
    [
        ("ab", EXAMPLES, "passed", "Over 2 examples on dataset"),
        ("ab", NO_WORSE | {"key": "correct/mean", "better": "higher"}, "passed", "It is 1 on"),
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
            trace = example(actor, {"q": question}, metadata={records.SOURCE_RUN: run.id, records.MODEL_ID: model_id})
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


@pytest.mark.parametrize("wrong", [{"margin": -1}, {"regressions": -1}, {"better": "more"}])
def test_a_check_that_makes_no_sense_is_refused(api, prompt, wrong):
    protect(api, alias="champion")
    policy = {"checks": [EXAMPLES | wrong]}
    response = api.call("POST", "registered-models/protections/policy", name="m", alias="champion", policy=policy)
    assert_invalid(response, next(iter(wrong)))
