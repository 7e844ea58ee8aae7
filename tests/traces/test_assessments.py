import pytest

from protocol import limits
from tests.support.api import assert_invalid, assert_missing
from tests.support.traces import assess, fetch, log, nested
from traces.models import Assessment


@pytest.fixture
def route(api, trace_id):
    return f"traces/{log(api, trace_id)}/assessments"


def valid(api, trace_id):
    return [each["feedback"]["value"] for each in fetch(api, trace_id)["trace_info"]["assessments"] if each["valid"]]


def test_values_of_each_type_come_back_as_they_were(api, api3, route, trace_id):
    details = {
        "source": {"source_type": "HUMAN", "source_id": "reviewer"},
        "rationale": "Křivka",
        "span_id": "a" * 16,
        "metadata": {"a": "b"},
        "create_time": "2026-01-02T03:04:05.678Z",
    }
    for value in (
        *({"feedback": {"value": each}} for each in (True, 0, 0.1, "", "true", "1", [1, "a"], {"b": 1, "a": None})),
        {"feedback": {"value": None, "error": {"error_code": "TIMEOUT", "stack_trace": "line 1"}}},
        {"expectation": {"value": "Riesling"}},
        {"expectation": {"serialized_value": {"serialization_format": "JSON_FORMAT", "value": '[2, NaN, "\\u0000"]'}}},
        {"issue": {"issue_name": "slow"}},
    ):
        sent = {"assessment_name": "a", **details, **value}
        made = api3.post(route, assessment=sent)["assessment"]

        assert api3.get(f"{route}/{made['assessment_id']}")["assessment"] == made
        assert repr({key: made[key] for key in sent}) == repr(sent)


def test_what_clients_cannot_parse_is_fetched_as_json_text(api, route, trace_id):
    huge = 10**400

    assert assess(api, trace_id, "a", [huge, 1])["feedback"] == {"value": [str(huge), 1]}
    assert assess(api, trace_id, "a", nested(31))["feedback"] == {"value": nested(30, '{"a": 1}')}
    assert assess(api, trace_id, "a", huge, "expectation")["expectation"] == {"value": str(huge)}


def test_a_rationale_that_quotes_a_nul_does_not_cost_the_score(api, route, trace_id):
    assert assess(api, trace_id, "a", 1, rationale="It said \0 \ud83d")["rationale"] == "It said \ufffd \ufffd"


def test_an_update_changes_only_what_its_mask_names(api, api3, route, trace_id):
    made = assess(
        api, trace_id, "good", 1, rationale="kept", metadata={"a": "1", "b": "1"}, create_time="2020-01-01T00:00:00Z"
    )
    one = f"{route}/{made['assessment_id']}"
    changes = {"assessment_name": "better", "feedback": {"value": 2}, "rationale": "ignored", "metadata": {"b": "2"}}

    changed = api3.patch(one, assessment=changes, update_mask="assessmentName,feedback,metadata")["assessment"]

    assert changed.pop("last_update_time") > made.pop("last_update_time")
    assert changed == made | changes | {"rationale": "kept", "metadata": {"a": "1", "b": "2"}}
    assert Assessment.objects.get().number == 2
    for assessment, mask, words in (
        ({"expectation": {"value": 1}}, "expectation", "Cannot update expectation"),
        ({}, "feedback", "assessment.feedback"),
        ({}, "assessment_name", "assessment_name"),
        ({}, "source", "It may name"),
        ({}, "", "update_mask"),
    ):
        assert_invalid(api3.call("PATCH", one, assessment=assessment, update_mask=mask), words)


def test_an_override_holds_until_it_is_deleted(api, api3, route, trace_id):
    first = assess(api, trace_id, "score", 1)["assessment_id"]
    second = assess(api, trace_id, "score", 2, overrides=first)["assessment_id"]
    third = assess(api, trace_id, "score", 3, overrides=second)["assessment_id"]
    assert valid(api, trace_id) == [3]

    api3.delete(f"{route}/{second}")
    assert valid(api, trace_id) == [3]
    for _ in range(2):
        api3.delete(f"{route}/{third}")

    assert valid(api, trace_id) == [1]
    assert_missing(api3.call("GET", f"{route}/{third}"), third)


def test_of_two_that_override_each_other_the_last_one_left_counts(api, api3, route, trace_id):
    assess(api, trace_id, "score", 1, assessment_id="a")
    assess(api, trace_id, "score", 2, assessment_id="b", overrides="a")
    assess(api, trace_id, "score", 1, assessment_id="a", overrides="b")

    api3.delete(f"{route}/b")

    assert valid(api, trace_id) == [1]


def test_a_repeated_info_neither_doubles_its_assessments_nor_undoes_an_override(api, trace_id):
    inside = [{"assessment_id": "a-1", "assessment_name": "score", "feedback": {"value": 1}}]
    log(api, trace_id, assessments=inside)
    assess(api, trace_id, "score", 2, overrides="a-1")

    log(api, trace_id, assessments=inside)

    assert (valid(api, trace_id), Assessment.objects.count()) == ([2], 2)


def test_a_bad_assessment_is_refused(api, api3, route, trace_id, monkeypatch):
    good = {"assessment_name": "a", "feedback": {"value": 1}}
    for fields, words in (
        ({"expectation": {"value": 1}}, "Exactly one"),
        ({"feedback": None, "expectation": {}}, "expectation.value"),
        ({"feedback": None, "expectation": {"serialized_value": {"value": "{"}}}, "not valid JSON"),
        ({"feedback": {"value": "x" * (1024**2 + 1)}}, "1048576"),
        ({"assessment_name": "a\nb"}, "control characters"),
        ({"assessment_id": "a/b"}, "letters, digits"),
        ({"source": {"source_type": "ORACLE"}}, "HUMAN, LLM_JUDGE, CODE"),
    ):
        assert_invalid(api3.call("POST", route, assessment=good | fields), words)
    elsewhere = assess(api, log(api), "a", 1)["assessment_id"]
    assert_missing(api3.call("POST", route, assessment=good | {"overrides": elsewhere}), elsewhere)
    assert_missing(api3.call("POST", "traces/tr-unknown/assessments", assessment=good), "tr-unknown")
    monkeypatch.setattr(limits, "TRACE_ASSESSMENTS", 0)
    assert_invalid(api3.call("POST", route, assessment=good), "at most 0")
    assert Assessment.objects.get().is_valid
