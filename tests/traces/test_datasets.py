"""The routes of evaluation datasets. tests/clients/test_datasets.py compares the everyday calls with MLflow's."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol import limits
from tests.support.api import assert_invalid, assert_missing
from tests.support.commands import command
from tests.support.datasets import Dataset, record
from tests.support.traces import nested
from traces.datasets import selectors


def test_the_digest_follows_the_records_content_alone(api):
    dataset = Dataset(api, records=[record("a"), record("b", expectations={"x": 1})])
    digests = [dataset.describe()["digest"]]
    for change in ({"expectations": {"x": 2}}, {"outputs": "b"}, {"tags": {"topic": "b"}}):
        dataset.merge(record("b", **change))
        digests.append(dataset.describe()["digest"])
    dataset.delete_records(dataset.records()[0]["dataset_record_id"])
    same = [
        record("b", expectations={"x": 1}, tags={"mlflow.user": "ada"}, source={"source_type": "CODE"}),
        record("a"),
    ]

    assert len({*digests, dataset.describe()["digest"]}) == 5
    assert Dataset(api, "other", same).describe()["digest"] == digests[0]


def test_merging_the_same_records_again_makes_no_version(api):
    dataset = Dataset(api, records=[{"inputs": {"a": 1, "b": 2}}])
    before = dataset.describe()

    assert dataset.merge({"inputs": {"b": 2, "a": 1}}) == {"inserted_count": 0, "updated_count": 1}
    assert dataset.delete_records("dr-unknown") == 0
    assert dataset.describe() == before


def test_any_json_comes_back_as_it_was(api):
    inputs = {"z": "nul \0, half \ud83d, \\ud83d, 😀", "a": [math.inf, 2**70, 1.0, None], "\0": {}}
    dataset = Dataset(api, records=[{"inputs": inputs, "outputs": [], "expectations": math.nan, "tags": math.nan}])
    [stored] = dataset.records()

    assert json.dumps(stored["inputs"]) == json.dumps(inputs)
    assert (stored["outputs"], stored["tags"], "expectations" in stored) == ([], {}, False)
    assert command("verify")["problems"] == 0


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("text", "Record 2 must have 'inputs'"),
        ({"inputs": "text"}, "Record 2 must have 'inputs'"),
        (record("b", expectations=["x"]), "Record 2 has 'expectations' that are no object"),
        (record("b", source={"source_type": "GUESS"}), "Record 2 has an invalid source"),
        (record("b", source={"source_type": "CODE", "extra": 1}), "Record 2 has an invalid source"),
        (record(nested(101)), "nested more than 100"),
        (record("b", outputs="x" * 2000), "A record holds at most 1000 bytes"),
        ({"inputs": {"b": 1}}, "A dataset holds at most 1 records"),
    ],
)
def test_a_bad_record_is_named_and_none_is_stored(api, monkeypatch, bad, words):
    monkeypatch.setattr(limits, "DATASET_RECORD_BYTES", 1000)
    monkeypatch.setattr(limits, "DATASET_RECORDS", 1)
    dataset = Dataset(api)

    assert_invalid(dataset.api3.call("POST", f"{dataset.route}/records", records=json.dumps([record("a"), bad])), words)
    assert dataset.records() == []


@pytest.mark.parametrize("text", ["{", "[1]", '{"": "a"}', '{"a": "\\u0000"}', '{"a": "\\ud800"}', "[" * 5000])
def test_bad_tags_are_refused_and_no_dataset_is_made(api3, text):
    assert_invalid(api3.call("POST", "datasets/create", name="questions", tags=text), "")
    assert api3.get("datasets/search") == {}


def test_an_unknown_experiment_is_refused(api3):
    assert_missing(api3.call("POST", "datasets/create", name="questions", experiment_ids=["7"]), "id=7")


def test_later_pages_are_of_the_version_that_the_first_was(api):
    dataset = Dataset(api, records=[record(each) for each in "abc"])
    token = dataset.api3.get(f"{dataset.route}/records", max_results=1)["next_page_token"]
    dataset.delete_records(dataset.records()[1]["dataset_record_id"])
    dataset.merge(record("d"))

    assert dataset.questions(page_token=token) == ["b", "c"]
    assert dataset.questions() == ["a", "c", "d"]
    assert_invalid(dataset.api3.call("GET", f"{Dataset(api).route}/records", page_token=token), "token")


def test_a_page_of_long_records_is_shorter(api, monkeypatch):
    monkeypatch.setattr(selectors, "BATCH_CHARACTERS", 1500)
    dataset = Dataset(api, records=[record(each, outputs="x" * 1000) for each in "abc"])
    first = dataset.api3.get(f"{dataset.route}/records")

    assert len(json.loads(first["records"])) == 2
    assert dataset.questions(page_token=first["next_page_token"]) == ["c"]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([None, 1, 2])), max_size=8))
def test_every_version_keeps_its_records(api, steps):
    dataset, now, history = Dataset(api), {}, [{}]
    for question, answer in steps:
        if answer is None:
            dataset.delete_records(*(r["dataset_record_id"] for r in dataset.records() if r == r | record(question)))
            now.pop(question, None)
        else:
            dataset.merge(record(question, expectations={"answer": answer}))
            now[question] = answer
        if now != history[-1]:
            history.append(dict(now))

    for number, expected in enumerate(history):
        found = [(r["inputs"]["question"], r["expectations"]["answer"]) for r in dataset.records(version=number)]
        assert found == list(expected.items())
    assert_missing(dataset.api3.call("GET", f"{dataset.route}/records", version=len(history)), "no version")
