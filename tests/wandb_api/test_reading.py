import json
import math
import random
from itertools import pairwise

import pytest

from protocol import limits
from tests.support.api import ok
from tests.support.wandb import HISTORY, SUMMARY, line, refusal
from tracking.models import Candidate
from tracking.series import by_step
from tracking.series.fold import fold_all

RUNS = """query($f: JSONString, $o: String, $c: String) { project(name: "tuning") {
    runCount(filters: $f)
    runs(filters: $f, order: $o, first: 2, after: $c) { edges { node { name } } pageInfo { endCursor } }
} }"""


def sampled(wandb, **spec):
    return wandb.run(f"sampledHistory(specs: [{json.dumps(json.dumps(spec))}])")["sampledHistory"][0]


def test_any_range_of_the_history_is_what_was_logged(wandb, candidate):
    chance = random.Random(1)
    steps = sorted(chance.sample(range(20_000), 6000))
    logged = {
        step: {"a": chance.random(), **{key: chance.random() for key in "bc" if chance.random() < 0.3}}
        for step in steps
    }
    lines = [line(step, row) for step, row in logged.items()]
    wandb.stream({HISTORY: lines[:5000]})
    fold_all()
    wandb.stream({HISTORY: lines[4900:]}, offset=4900)

    for low, high in (0, 20_000), (steps[7], steps[9]), (steps[4890], steps[5010]), (5, 5):
        within = [step for step in steps if low <= step < high]
        assert wandb.history(f"samples: 20000, minStep: {low}, maxStep: {high}") == [
            json.loads(line(s, logged[s])) for s in within
        ]
        both = [{"_step": s, "b": logged[s]["b"], "c": logged[s]["c"]} for s in within if len(logged[s]) == 3]
        assert sampled(wandb, keys=["_step", "b", "c"], samples=20_000, minStep=low, maxStep=high) == both
    few = [row["_step"] for row in wandb.history("samples: 4")]
    assert few == [steps[0], steps[1999], steps[3999], steps[-1]]


def test_a_sample_of_very_many_steps_is_spread_and_keeps_both_ends(monkeypatch):
    monkeypatch.setattr(by_step, "_MAX_HELD", 1000)

    kept = sorted(by_step.gather_steps(range(start, start + 40_960, 10) for start in range(0, 409_600, 40_960)))

    assert (400 < len(kept) <= 1002, kept[0], kept[-1]) == (True, 0, 409_590)
    assert max(after - before for before, after in pairwise(kept)) < 4000


def test_each_client_pages_to_the_step_that_it_means(wandb, candidate):
    wandb.log(*({"a": n} for n in range(5)))

    older = sampled(wandb, keys=["a"], minStep=1, maxStep=3, samples=2)
    newer = sampled(wandb, keys=["_step", "a", "_step"], minStep=1, maxStep=2, samples=2)

    assert [row["a"] for row in older] == [row["a"] for row in newer] == [1, 2]


def test_a_sample_spells_nan_as_text_and_a_line_as_it_came(wandb, candidate):
    wandb.log({"a": math.nan, "b": [-math.inf], "c": -0.0})

    assert sampled(wandb, keys=["a", "b"]) == [{"a": "NaN", "b": ["-Infinity"]}]
    [line] = wandb.run("history")["history"]
    assert {'"a":NaN', '"c":-0.0'} <= set(line.strip("{}").split(","))


def test_too_large_a_reply_is_refused_and_not_cut(wandb, candidate, monkeypatch):
    wandb.log(*({"a": n, "b": n} for n in range(5)))
    monkeypatch.setattr(limits, "SAMPLED_VALUES", 9)

    assert "at most 9 values" in refusal(wandb.ask('{ project(name: "tuning") { run(name: "r1") { history } } }'))


@pytest.fixture
def found(wandb):
    for name, config, loss, more in (
        (
            "a",
            {"lr": 0.1, "net": {"act": "relu"}, "amp": True, "sizes": [1, 2]},
            3,
            {"tags": ["x", "y"], "groupName": "g"},
        ),
        ("b", {"lr": 1e-05, "net": {"act": "gelu"}, "amp": False}, 1, {"tags": ["x"], "jobType": "eval"}),
        ("c", {"lr": 2, "none": None}, 2, {}),
        ("d", {}, None, {}),
    ):
        wandb.init(name, config, displayName=f"Run {name}", **more)
        wandb.stream({HISTORY: [line(0, {"loss": loss}).replace('"_runtime": 0', '"_": null')]}, name=name)
    wandb.stream({SUMMARY: ['{"loss": 0.5}']}, name="a", complete=True)
    wandb.stream(name="b", complete=True, exitcode=1)

    def search(filters, order="+name"):
        names, cursor = "", None
        while cursor or not names:
            project = wandb.query(RUNS, f=json.dumps(filters), o=order, c=cursor)["project"]
            names += "".join(edge["node"]["name"] for edge in project["runs"]["edges"])
            if not (cursor := project["runs"]["pageInfo"]["endCursor"]):
                break
        assert project["runCount"] == len(names)
        return names

    return search


def test_filters_mean_what_they_do_in_mongodb(found):
    for filters, expected in (
        ({}, "abcd"),
        ({"config.lr": 0.1}, "a"),
        ({"config.lr.value": {"$gte": 1e-5, "$lt": 2}}, "ab"),
        ({"config.lr": {"$ne": 0.1}}, "bcd"),
        ({"config.lr": {"$in": [2, "other", 0.00001]}}, "bc"),
        ({"config.lr": {"$nin": []}}, "abcd"),
        ({"config.lr": {"$not": {"$gt": 1}}}, "abd"),
        ({"config.net.act": {"$regex": "^(?i)G"}}, "b"),
        ({"config.amp": False}, "b"),
        ({"config.sizes": [1, 2]}, "a"),
        ({"config.none": None, "config.amp": {"$exists": False}}, "cd"),
        ({"summary_metrics.loss": {"$lt": 1.5}}, "ab"),
        ({"summary_metrics.loss": {"$gt": 2.5}}, ""),
        ({"summary_metrics.loss": None}, "d"),
        ({"tags": "x"}, "ab"),
        ({"tags": {"$all": ["x", "y"]}}, "a"),
        ({"tags": {"$nin": ["y"]}}, "bcd"),
        ({"state": {"$in": ["failed", "running"]}}, "bcd"),
        ({"$or": [{"group": "g"}, {"jobType": "eval"}]}, "ab"),
        ({"$nor": [{"group": "g"}, {"name": "d"}]}, "bc"),
        ({"$and": [{"display_name": {"$regex": "[bc]$"}}, {"username": "test (token)"}]}, "bc"),
        ({"display_name": {"$regex": "(a+)+$x"}}, ""),
        ({"createdAt": {"$gt": "2020-01-01T00:00:00"}, "created_at": {"$lt": "2999-01-01"}}, "abcd"),
    ):
        assert found(filters) == expected, filters


def test_runs_sort_by_the_summary_that_the_client_sees(found):
    assert [found({}, order) for order in ("+summary_metrics.loss", "-summary_metrics.loss")] == ["abcd", "cbad"]
    assert [found({}, order) for order in ("config.lr.value", "-display_name")] == ["bacd", "dcba"]
    Candidate.objects.filter(name="Run c").update(last_activity_at="2001-01-01T00:00Z")
    assert (found({}, "heartbeat_at")[0], found({"heartbeatAt": {"$lt": "2001-01-01T00:00:01"}})) == ("c", "c")
    assert (found({}, "+duration")[0], found({"duration": {"$gte": 0}})) == ("c", "abd")


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ({"sweep": "a"}, "'sweep' is not served"),
        ({"config.a": {"$near": 1}}, "'$near' is not served"),
        ({"summary_metrics.phase": "train"}, "only the numbers"),
        ({"name": {"$regex": "(?=a)"}}, "no regular expression"),
        ({"created_at": {"$gt": "yesterday"}}, "is no time"),
        ({"$or": {}}, "a list was expected"),
        ({"config.a": {"$gt": "b"}}, "for text"),
        ({"config.a": "\0"}, "NUL"),
        ({"$and": [{"name": "a"}] * 101}, "at most 100"),
        (json.loads('{"$not":' * 20 + "{}" + "}" * 20), "nested"),
        ([], "JSON object"),
    ],
)
def test_a_filter_that_is_not_served_says_so(wandb, candidate, filters, words):
    assert words in refusal(wandb.ask(RUNS, f=json.dumps(filters)))


def test_an_unknown_project_is_none(wandb):
    assert ok(wandb.ask(RUNS)) == {"data": {"project": None}}


def test_a_filter_finds_the_last_step_its_time_and_a_nested_config(wandb):
    wandb.init(config={"opt": {"name": "adam"}})
    wandb.log({"a": 1}, {"a": 2})
    wandb.init("r2", config={"option": 1})

    def count(filters):
        return wandb.query(RUNS, f=json.dumps(filters))["project"]["runCount"]

    assert count({"summary_metrics._step": 1}) == count({"summary_metrics._timestamp": {"$gt": 1}}) == 1
    assert count({"config.opt": {"$exists": True}}) == 1
    assert "Name its keys" in refusal(wandb.ask(RUNS, f=json.dumps({"config.opt": {"name": "adam"}})))
