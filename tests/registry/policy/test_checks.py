"""A check passes only when it knows, and no approval gets past one that does not."""

import pytest

from tests.support.api import pairs
from tests.support.registry import register
from tests.support.releases import (
    aliases,
    approve,
    ask,
    assert_conflict,
    protect,
    read,
    set_alias,
    set_policy,
    set_stage,
    set_tag,
    stages,
)
from tests.support.runs import Run

APPROVE = "release-requests/approve"
TESTS = {"kind": "tag", "key": "tests", "value": "passed"}
GOOD_ENOUGH = {"kind": "threshold", "key": "accuracy", "at_least": 0.8, "at_most": 1}
NO_WORSE = {"kind": "no_worse", "key": "accuracy"}


def scored(api, scores, key="accuracy", status="FINISHED"):
    """Register a version of `m` with a score for each dataset, written as `name:digest`, or "" for none."""
    run = Run(api)
    model_id = run.log_model()
    for dataset, value in scores.items():
        name, _, digest = dataset.partition(":")
        run.log(value, model_id, key=key, name=name, on=digest)
    run.end(status)
    register(api, source=f"models:/{model_id}")
    return run, model_id


def result(api, request_id):
    [check] = read(api, request_id)["checks"]
    return check["state"], check["reason"]


def assert_decides(api, reviewer, check, state, reason):
    """Ask for version 2 under the check, and see that it is released only if that passes."""
    protect(api, alias="champion")
    set_policy(api, checks=[check])
    made = ask(api, alias="champion", version=2)
    found = result(api, made)
    assert (found[0], reason in found[1]) == (state, True), found
    response = reviewer.call("POST", APPROVE, request_id=made)
    if state != "passed":
        assert_conflict(response, reason)
        assert "approvals" not in read(api, made)
    assert (aliases(api).get("champion") == 2) == (state == "passed")


@pytest.mark.parametrize(
    ("scores", "options", "state", "reason"),
    [
        ({"": 0.8}, {}, "passed", "It is 0.8."),
        ({"": 0.7999999999999999}, {}, "failed", "It is 0.7999999999999999."),
        ({"": 85}, {}, "failed", "It is 85."),
        ({"": 14 / 15}, {}, "passed", "It is 0.9333."),
        ({"train:a": 0.99, "test:b": 0.5}, {}, "failed", "0.5 on test (b)"),
        ({"": "NaN"}, {}, "cannot say", "NaN or infinite"),
        ({"": "Infinity"}, {}, "cannot say", "NaN or infinite"),
        ({"": 0.9}, {"key": "acc"}, "cannot say", "no value of accuracy"),
        ({"": 0.9}, {"status": "RUNNING"}, "cannot say", "has not finished"),
        ({"": 0.9}, {"status": "FAILED"}, "cannot say", "failed or was killed"),
    ],
)
def test_a_threshold(api, run_id, reviewer, scores, options, state, reason):
    scored(api, {"": 0.9})
    scored(api, scores, **options)
    assert_decides(api, reviewer, GOOD_ENOUGH, state, reason)


@pytest.mark.parametrize(
    ("scores", "state", "reason"),
    [
        ({"train:a": 0.1, "test:b": 0.9}, "passed", "0.9 on test (b)"),
        ({"train:a": 0.9}, "cannot say", "no value of accuracy on test"),
        ({"": 0.9}, "cannot say", "no value of accuracy on test"),
    ],
)
def test_a_threshold_on_one_dataset(api, run_id, reviewer, scores, state, reason):
    scored(api, {"test:b": 0.9})
    scored(api, scores)
    assert_decides(api, reviewer, GOOD_ENOUGH | {"dataset": "test"}, state, reason)


@pytest.mark.parametrize(
    ("old", "new", "state", "reason"),
    [
        ({"test:a": 0.8}, {"test:a": 0.9}, "passed", "0.9 on test (a), and version 1 has 0.8"),
        ({"test:a": 0.3}, {"test:a": 0.1 + 0.2}, "passed", "version 1 has 0.3"),
        ({"test:old": 0.99, "test:a": 0.8}, {"test:a": 0.9}, "passed", "version 1 has 0.8"),
        ({"test:a": 0.8}, {"test:a": 0.7}, "failed", "0.7 on test (a), and version 1 has 0.8"),
        ({"test:a": 0.8, "train:b": 0.8}, {"test:a": 0.7, "train:b": 1}, "failed", "0.7 on test"),
        ({"test:a": 0.8}, {"test:b": 0.9}, "cannot say", "Version 1 was not scored on test (b)"),
        ({"test:a": 0.8, "train:b": 0.8}, {"train:b": 1}, "cannot say", "Only version 1 was scored on test"),
        ({"": 0.8}, {"": 0.9}, "cannot say", "names no dataset"),
        ({"": 0.8}, {"test:a": 0.9}, "cannot say", "Version 1 was not scored on test (a)"),
        ({"test:a": "NaN"}, {"test:a": 0.9}, "cannot say", "Version 1 has NaN"),
        ({"test:a": 0.8}, {"test:a": "NaN"}, "cannot say", "Version 2 has NaN"),
        ({}, {"test:a": 0.9}, "cannot say", "Version 1 has no value"),
    ],
)
def test_no_worse_than_the_holder(api, run_id, reviewer, old, new, state, reason):
    scored(api, old)
    scored(api, new)
    set_alias(api, 1)
    assert_decides(api, reviewer, NO_WORSE, state, reason)


@pytest.mark.parametrize(
    ("key", "better", "chosen", "state", "reason"),
    [
        ("zork", "", "", "cannot say", "whether higher or lower is better"),
        ("zork", "", "minimize", "cannot say", "whether higher or lower is better"),
        ("zork", "lower", "", "passed", "It is 0.1"),
        ("zork", "higher", "minimize", "failed", "It is 0.1"),
        ("accuracy", "", "minimize", "cannot say", "disagree"),
        ("loss", "", "", "passed", "It is 0.1"),
    ],
)
def test_no_developer_turns_a_direction_round(api, run_id, reviewer, key, better, chosen, state, reason):
    scored(api, {"test:a": 0.9}, key)
    scored(api, {"test:a": 0.1}, key)
    set_alias(api, 1)
    api.post("experiments/set-experiment-tag", experiment_id="0", key=f"shortlist.direction.{key}", value=chosen)
    assert_decides(api, reviewer, NO_WORSE | {"key": key, "better": better}, state, reason)


@pytest.mark.parametrize(
    ("value", "state", "reason"),
    [*((each, "passed", "no other holder") for each in (0.1, -0.0, 1e300)), ("NaN", "cannot say", "NaN")],
)
def test_a_first_release_has_no_holder_but_needs_a_value(api, run_id, reviewer, value, state, reason):
    scored(api, {"test:a": 0.9})
    scored(api, {"test:a": value})
    assert_decides(api, reviewer, NO_WORSE, state, reason)


def test_removing_the_holder_first_lets_no_worse_version_in(api, run_id, reviewer):
    scored(api, {"test:a": 0.9})
    scored(api, {"test:a": 0.1})
    set_alias(api, 1)
    protect(api, alias="champion")
    set_policy(api, checks=[NO_WORSE])
    assert approve(reviewer, ask(api, alias="champion", remove=True))["status"] == "APPROVED"

    made = ask(api, alias="champion", version=2)
    assert result(api, made) == ("failed", "It is 0.1 on test (a), and version 1 has 0.9.")
    api.delete("model-versions/delete", name="m", version=1)
    assert result(api, made) == ("cannot say", "Version 1, which last had @champion, was deleted.")


def test_a_request_waits_for_its_tag_and_keeps_the_results_of_its_approval(api, released, reviewer):
    set_policy(api, checks=[TESTS])
    made = ask(api, alias="champion", version=3)
    assert result(api, made) == ("cannot say", "Version 3 has no such tag.")
    set_tag(api, 3, value="failed")
    assert result(api, made) == ("failed", "It is “failed”.")
    seen = read(api, made)["evidence_id"]
    assert_conflict(reviewer.call("POST", APPROVE, request_id=made, evidence_id=seen), "until its checks pass")

    set_tag(api, 3)
    approve(reviewer, made, evidence_id=read(api, made)["evidence_id"])
    set_tag(api, 3, value="failed")
    assert aliases(api) == {"champion": 3}
    assert result(api, made)[0] == "passed"


def test_only_the_named_token_sets_a_tag_and_only_for_these_files(api, run_id, released, requester):
    set_policy(api, checks=[TESTS | {"token": "test"}])
    set_tag(requester, 3)
    made = ask(requester, alias="champion", version=3)
    assert result(api, made) == (
        "failed",
        "requester set it, not that token. Remove the tag, and let the token set it.",
    )
    api.delete("model-versions/delete-tag", name="m", version=3, key="tests")
    set_tag(api, 3)
    assert result(api, made)[0] == "passed"

    api.post("model-versions/create", name="m", source="models:/m/3", tags=pairs({"tests": "passed"}))
    assert "It came with the version" in result(api, ask(api, alias="champion", version=4))[1]

    register(api, run_id=run_id)
    set_tag(api, 5)
    api.post("model-versions/lock", name="m", version=5)
    assert "before the version was locked" in result(api, ask(api, alias="champion", version=5))[1]


def test_a_plain_rollback_is_a_request_that_the_checks_hold_up(api, released, reviewer):
    approve(reviewer, ask(api, alias="champion", version=3))
    set_policy(api, checks=[TESTS], emergency_rollback=False)
    made = api.post("registered-models/roll-back", name="m", alias="champion")["release_request"]
    assert_conflict(reviewer.call("POST", APPROVE, request_id=made["request_id"]), "Version 1 has no such tag")
    assert aliases(api) == {"champion": 3}


def test_a_stage_checks_the_version_that_enters_and_not_one_that_leaves(api, released, reviewer):
    set_policy(api, {"stage": "Production"}, checks=[TESTS])
    set_stage(api, 3, "Staging")
    assert_conflict(reviewer.call("POST", APPROVE, request_id=ask(api, stage="Production", version=3)), "no such tag")
    approve(reviewer, ask(api, stage="Archived", version=2))
    assert stages(api) == {2: "Archived", 3: "Staging"}


def test_an_approval_lapses_when_the_figure_that_it_saw_changes(api, run_id, reviewer, maintainer):
    run, model_id = scored(api, {"test:a": 0.95})
    protect(api, alias="champion")
    set_policy(api, approvals=2, checks=[GOOD_ENOUGH])
    made = ask(api, alias="champion", version=1)
    approve(reviewer, made)

    run.log(0.5, model_id, name="test", on="a", step=1)
    seen = read(api, made)["evidence_id"]
    assert_conflict(maintainer.call("POST", APPROVE, request_id=made, evidence_id=seen), "0.5 on test")

    run.log(0.81, model_id, name="test", on="a", step=2)
    seen = read(api, made)["evidence_id"]
    waiting = approve(maintainer, made, evidence_id=seen)
    assert waiting["status"] == "PENDING"
    assert "was 0.95, and is now 0.81" in waiting["approvals"][0]["lapsed"]
    told = reviewer.user.inbox.latest("pk")
    assert told.title == "m: Your approval no longer counts: Give @champion to version 1"
    assert told.lines == [waiting["approvals"][0]["lapsed"]]
    assert not maintainer.user.inbox.filter(title=told.title).exists()
    assert approve(reviewer, made, evidence_id=seen)["status"] == "APPROVED"
    assert not reviewer.user.inbox.filter(title=told.title, is_read=False).exists()


def test_an_approval_lapses_when_only_a_check_changes(api, released, requester, reviewer):
    set_policy(api, approvals=2, checks=[TESTS])
    set_tag(api, 3)
    made = ask(api, alias="champion", version=3)
    approve(reviewer, made)
    set_tag(api, 3, value="failed")
    set_tag(requester, 3)
    assert read(api, made)["approvals"][0]["lapsed"] == "The checks have changed since."
