import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.api import assert_invalid
from tests.support.traces import CHILD, assess, export, location, log, otlp_pairs, search, span
from tracking.search import compiler

A, B, C = IDS = [f"tr-{letter * 32}" for letter in "abc"]
SESSION = {"mlflow.trace.session": "s1"}

FILTERS = {
    "": "cba",
    "trace.status = 'OK'": "ba",
    "attributes.status != 'OK' OR name = 'ask'": "ca",
    "name != 'ask'": "b",
    "trace.name ILIKE 'ž%'": "b",
    "timestamp > 1000 AND trace.timestamp_ms <= 2000": "b",
    "execution_time_ms < 1000": "b",
    "execution_time != 2000": "b",
    "end_time = 3000": "ca",
    f"request_id IN ('{A}', '{C}')": "ca",
    "client_request_id != 'other'": "a",
    "tag.env = 'prod'": "a",
    "tags.name = 'ask'": "",
    "tags.env IS NULL": "cb",
    "request_metadata.`mlflow.trace.session` LIKE 's_'": "ba",
    "span.name = 'look up'": "ba",
    "span.type IN ('LLM', 'TOOL')": "ba",
    "span.name = 'look up' AND span.type = 'TOOL'": "b",
    "span.name = 'look up' AND (status = 'OK' AND span.type = 'LLM')": "",
    "span.type = 'TOOL' OR span.status = 'ERROR'": "cb",
    "span.attributes.model = 'small'": "a",
    "span.attributes.model != 'small'": "b",
    "span.attributes.model LIKE 'small%'": "ba",
    "span.attributes.`top k` = '3'": "a",
    'span.attributes.mlflow.spanInputs LIKE \'%"q": "wine"%\'': "a",
    "span.attributes.model IS NULL AND span.name = 'look up'": "a",
    "span.attributes.model IS NOT NULL": "ba",
    "trace.text LIKE '%say \"cheese\"%'": "b",
    "trace.text ILIKE '%WINE%' AND text LIKE '%look up%'": "a",
    "span.content LIKE '%wine%' AND span.name = 'look up'": "",
    "trace.text LIKE '%timed out%'": "c",
    "feedback.good = 'true'": "ca",
    "feedback.good = 'false'": "b",
    "feedback.good != 'true'": "b",
    "feedback.good IN ('yes', 'true')": "ca",
    "feedback.good LIKE 'y%'": "c",
    "feedback.good > 0": "ca",
    "feedback.score = 3": "a",
    "feedback.score = '3'": "a",
    "feedback.score != 3": "cb",
    "feedback.score >= '0.5'": "ba",
    "feedback.score < 1 AND feedback.good = 'false'": "b",
    "feedback.wine IS NOT NULL": "",
    "expectation.wine = 'Riesling'": "a",
    "expectation.wine IS NULL": "cb",
    "feedback.polite = 'yes'": "ba",
    "feedback.polite IS NULL": "c",
    "issue.id = 'iss-1'": "c",
    "run_id IS NULL": "cba",
}
ORDERS = {
    "timestamp": "abc",
    "name": "abc",
    "name DESC": "bac",
    "execution_time_ms DESC": "abc",
    "end_time": "bca",
    "status": "cba",
    "tag.env DESC": "acb",
    "run_id": "cba",
    "feedback.score": "bac",
    "feedback.score DESC": "abc",
    "experiment_id": "cba",
}


@pytest.fixture
def filled(api, api3, other_api):
    tags = {"mlflow.traceName": "ask", "env": "prod"}
    log(api, A, "0", 1000, tags=tags, trace_metadata=SESSION, client_request_id="r1")
    log(api, B, "0", 2000, tags={"mlflow.traceName": "Žádost"}, trace_metadata=SESSION, execution_duration="0.5s")
    log(api, C, "0", 3000, state="ERROR", execution_duration=None)
    model = {"mlflow.spanType": "LLM", "model": "small", "top k": 3, "mlflow.spanInputs": {"q": "wine"}}
    tool = {"mlflow.spanType": "TOOL", "model": "smaller", "prompt": 'say "cheese"'}
    events = [{"name": "exception", "attributes": otlp_pairs({"exception.message": "It timed out"})}]
    export(api, span(A, attributes=model), span(A, CHILD, "look up"), span(B, CHILD, "look up", tool))
    export(api, span(C, CHILD, status={"code": 2}, events=events))
    for eid, good, score in zip(IDS, (True, True, "yes"), (3.0, 0.5, "high"), strict=True):
        assess(api, eid, "score", score)
        made = assess(api, eid, "good", good)
        if eid == B:
            assess(api, eid, "good", False, overrides=made["assessment_id"])
    assess(api, A, "wine", "Riesling", "expectation")
    assess(api, A, "polite", "yes", metadata=SESSION)
    api3.post(f"traces/{C}/assessments", assessment={"assessment_name": "iss-1", "issue": {"issue_name": "slow"}})
    assess(other_api, log(other_api, C, trace_metadata=SESSION), "wine", "yes", metadata=SESSION)


def letters(ids):
    return "".join(eid[-1] for eid in ids)


@pytest.mark.parametrize("few_rows", [0, 500])
def test_each_filter_and_order_gives_its_traces(api, filled, monkeypatch, few_rows):
    monkeypatch.setattr(compiler, "FEW_ROWS", few_rows)

    assert {text: letters(search(api, text)) for text in FILTERS} == FILTERS
    assert {key: letters(search(api, order_by=[key])) for key in ORDERS} == ORDERS


def test_what_cannot_be_answered_is_refused(api3):
    for arguments, words in (
        ({"filter": "span.duration > 1"}, "Valid keys are name, type, status"),
        ({"filter": "span.attributes. = 'a'"}, "Invalid span attribute"),
        ({"filter": "span.attributes.k > 1"}, "quoted string"),
        ({"filter": "span.name IS NULL"}, "Invalid comparator"),
        ({"filter": "trace.text = 'a'"}, "Use LIKE or ILIKE"),
        ({"filter": "name RLIKE '^a'"}, "LIKE, ILIKE"),
        ({"filter": "feedback.score > 'high'"}, "Expected numeric"),
        ({"filter": "prompt = 'greeting'"}, "greeting/2"),
        ({"filter": "issue.name = 'a'"}, "valid key is id"),
        ({"filter": "metrics.loss > 1"}, "Invalid entity type"),
        ({"filter": "colour = 'red'"}, "Invalid attribute key"),
        ({"order_by": ["expectation.score"]}, "cannot order"),
        ({"max_results": 1001}, "at most 1000"),
    ):
        assert_invalid(api3.call("POST", "traces/search", locations=[location("0")], **arguments), words)


def test_pages_neither_skip_nor_repeat_and_take_no_more_queries_for_more_traces(api, api3):
    ids = sorted(log(api) for _ in range(5))
    assess(api, ids[1], "good", True)

    def page(size, token=""):
        with CaptureQueriesContext(connection) as queries:
            found = api3.post("traces/search", locations=[location("0")], max_results=size, page_token=token)
        return [each["trace_id"] for each in found["traces"]], found.get("next_page_token"), len(queries)

    first, token, few = page(1)
    assert (first, page(4, token)) == (ids[:1], (ids[1:], None, few))
