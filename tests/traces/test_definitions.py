"""Stored scorers and label schemas. tests/clients/test_datasets.py compares the everyday calls with MLflow's."""

import json

import pytest

from projects.models import Role
from tests.support.api import assert_invalid, assert_refused
from tests.support.pages import cells_of, html_of, signed_in, text_of
from tests.support.traces import nested
from traces.models import LabelSchema, Scorer

ML = "/team/vision/-/ml"
CODE = {"call_source": "return True"}


def judge(**settings):
    return {"instructions_judge_pydantic_data": {"instructions": "Be <b>fair</b>.", "model": "openai:/m", **settings}}


def third_party(module="mlflow.genai.scorers.ragas", **settings):
    return {"third_party_scorer_data": {"module": module, **settings}}


def register(api3, definition, name="polite"):
    text = definition if isinstance(definition, str) else json.dumps(definition)
    return api3.call("POST", "scorers/register", experiment_id="0", name=name, serialized_scorer=text)


def ask(api3, name="correct", input=None, **fields):
    arguments = {
        "experiment_id": "0",
        "name": name,
        "type": "FEEDBACK",
        "input": {"text": {}} if input is None else input,
    }
    return api3.call("POST", "label-schemas/create", **arguments | fields)


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        (CODE, "it holds code"),
        ({"call_source": ""}, "it holds code"),
        ('{"call_source": null, "call\\u005fsource": "pass"}', "it holds code"),
        ({"ensemble_scorer_data": {"scorers": [judge(), CODE]}}, "it holds code"),
        ({"memory_augmented_judge_data": {"base_judge": CODE}}, "it holds code"),
        (judge(inference_params={"api_base": "http://elsewhere.invalid"}), "'api_base' chooses"),
        (judge(inference_params={"aws_region_name": "elsewhere.invalid/"}), "only lowercase"),
        (judge(inference_params="text"), "must be a JSON object"),
        (judge(model="gateway:/chat"), "AI gateway"),
        (third_party(kwargs={"model_kwargs": [["base_url", "http://elsewhere.invalid"]]}), "'base_url' chooses"),
        (third_party("subprocess"), "would import 'subprocess'"),
        ("[]", "must be a JSON object"),
        ("{", "not valid JSON"),
        (nested(101), "nested more than"),
    ],
)
def test_a_scorer_that_is_unsafe_to_load_is_not_stored(api3, definition, words):
    assert_invalid(register(api3, definition), words)
    assert not Scorer.objects.exists()


def test_a_scorer_comes_back_byte_for_byte_and_no_number_is_given_twice(api3):
    text = json.dumps(third_party(kwargs={"aws_region_name": "eu-west-1"}) | {"call_source": None}, indent=3)
    register(api3, judge())
    api3.delete("scorers/delete", experiment_id="0", name="polite", version=1)

    assert register(api3, text).json()["version"] == 2
    assert api3.get("scorers/get", experiment_id="0", name="polite")["scorer"]["serialized_scorer"] == text


def test_the_pages_show_scorers_as_text_and_without_their_headers(api3, project):
    register(api3, judge(extra_headers={"Authorization": "Bearer hidden"}), "<i>polite</i>")
    register(api3, {"model": 1, "guidelines": [None], "description": "\0\ud800"}, "odd")
    guest = signed_in(project, Role.GUEST)
    pages = {each.name: html_of(guest.get(f"{ML}/scorers/{each.pk}")) for each in Scorer.objects.all()}

    assert cells_of(guest.get(f"{ML}/scorers"))[1][:5] == ["<i>polite</i>", "1", "Judge", "openai:/m", "Default"]
    assert "Be <b>fair</b>." in text_of(pages["<i>polite</i>"])
    assert "Bearer hidden" not in pages["<i>polite</i>"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": " feedback"}, "reserved"),
        ({"type": "OPINION"}, "must be one of FEEDBACK, EXPECTATION"),
        ({"instruction": "x" * 1001}, "1000 characters"),
        ({"input": {}}, "exactly one"),
        ({"input": {"text": {}, "numeric": {}}}, "exactly one"),
        ({"input": {"text": {"max_length": 0}}}, "at least 1"),
        ({"input": {"text": "long"}}, "`input.text` is invalid"),
        ({"input": {"numeric": {"min_value": 5, "max_value": 5}}}, "strictly less"),
        ({"input": {"numeric": {"max_value": "Infinity"}}}, "finite"),
        ({"input": {"pass_fail": {"positive_label": "Good"}}}, "not empty"),
        ({"input": {"categorical": {"options": ["a", "a"]}}}, "distinct"),
        ({"input": {"categorical": {"options": list("abcdefghijk")}}}, "from 1 to 10"),
    ],
)
def test_a_bad_label_schema_is_refused(api3, fields, words):
    assert_invalid(ask(api3, **fields), words)
    assert not LabelSchema.objects.exists()


def test_label_schemas_are_paged_with_the_default_last_and_listing_stores_nothing(api3):
    for name in "ab":
        ask(api3, name)
    names, token = [], ""
    while token is not None:
        page = api3.get("label-schemas/list", experiment_id="0", max_results=1, page_token=token)
        names, token = names + [each["name"] for each in page["label_schemas"]], page.get("next_page_token")

    assert names == ["b", "a", "Feedback"]
    assert LabelSchema.objects.count() == 2
    assert_refused(ask(api3, "a"), 400, "RESOURCE_ALREADY_EXISTS")


def test_the_page_lists_each_question_with_its_answers(api3, project):
    ask(api3, "tone", {"categorical": {"options": ["<warm>", "cold"]}}, instruction="Read <b>all</b>.")
    ask(api3, "stars", {"numeric": {"min_value": 0, "max_value": 5}}, type="EXPECTATION")

    assert cells_of(signed_in(project, Role.GUEST).get(f"{ML}/label-schemas"))[1:] == [
        ["stars", "Expectation", "A number from 0 up to 5", "", "Default"],
        ["tone", "Feedback", "One of: <warm>, cold", "Read <b>all</b>.", "Default"],
    ]
