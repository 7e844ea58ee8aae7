"""The same spans, read by Shortlist and by a stock `mlflow server`. `exports/record.py` made the recordings."""

import json
from pathlib import Path

import pytest

from tests.parity import dialects
from tests.support import traces
from traces import records

pytestmark = [pytest.mark.once, pytest.mark.slow]

RECORDINGS = sorted(Path(__file__).with_name("exports").glob("*.jsonl"))
assert RECORDINGS
USAGES, COSTS = {records.USAGE, records.TRACE_USAGE}, {records.COST, records.TRACE_COST}
# Where Shortlist differs on purpose. docs/costs.md gives the reasons.
OTHER_EMBEDDINGS = {"mlflow": USAGES | COSTS, "openinference": COSTS}
OTHER_DIALECTS = {"usage as JSON text": {records.TRACE_USAGE}, "a total alone": {records.TRACE_USAGE}}
# Each call has 1,000 tokens of input, and all but the embedding 100 of output.
DOLLARS = {"chat": 0.00021, "stream": 0.00021, "tools": 0.00021, "embeddings": 0.00002, "anthropic": 0.001345}
DOLLARS |= {"cached": 0.00015, "responses": 0.00015, "unknown model": 0.00021, "refused": None}


def send(api, export):
    path = api.mlflow.removesuffix("/api/2.0/mlflow") + "/v1/traces"
    headers = {"Content-Type": "application/json", "X-MLflow-Experiment-Id": "0"}
    response = api.send("POST", path, json.dumps(export).encode(), headers)
    assert response.status_code == 200, response.content


def plain(value):
    """Return a value of protobuf's as Python's, with floats rounded."""
    for kind, held in value.items():
        if kind == "kvlist_value":
            return {pair["key"]: plain(pair.get("value", {})) for pair in held.get("values", [])}
        if kind == "array_value":
            return [plain(item) for item in held.get("values", [])]
        return {"int_value": int, "double_value": lambda number: round(number, 12)}.get(kind, lambda same: same)(held)
    return None


def read(api, trace_id):
    """Return all that the server holds of a trace's spans and sums, keyed by where it is."""
    trace = traces.fetch(api, trace_id)
    found = {}
    for key, text in trace["trace_info"].get("trace_metadata", {}).items():
        if key in ("mlflow.trace.tokenUsage", "mlflow.trace.cost"):
            found["trace", key] = {name: round(number, 12) for name, number in json.loads(text).items()}
    for span in trace["spans"]:
        for pair in span["attributes"]:
            found[span["span_id"], pair["key"]] = plain(pair.get("value", {}))
    return found


def differences(api, stock, trace_id):
    """Return each key whose value differs, with Shortlist's value and MLflow's."""
    ours, theirs = read(api, trace_id), read(stock, trace_id)
    # The cost's source is Shortlist's own, and MLflow does not take a provider from OpenInference's `llm.system`.
    ours = {(place, key): value for (place, key), value in ours.items() if key != records.COST_SOURCE}
    theirs = {
        (place, records.PROVIDER): value for (place, key), value in theirs.items() if key == "llm.system"
    } | theirs
    return {
        key: (ours.get((place, key)), theirs.get((place, key)))
        for place, key in sorted(ours.keys() | theirs.keys())
        if ours.get((place, key)) != theirs.get((place, key))
    }


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_what_real_instrumentation_exports_is_read_alike(api, stock, recording):
    roots = {}
    for call in map(json.loads, recording.read_text().splitlines()):
        for server in api, stock:
            if "info" in call:
                traces.version_3(server).post("traces", **call["info"])
            else:
                send(server, call["export"])
        for batch in call.get("export", {}).get("resourceSpans", []):
            for span in (span for scope in batch["scopeSpans"] for span in scope["spans"]):
                if "parentSpanId" not in span:
                    roots[span["name"].removesuffix(".workflow")] = f"tr-{span['traceId']}"

    differing = {name: set(found) for name, eid in roots.items() if (found := differences(api, stock, eid))}
    # MLflow counts twice the call that both OpenLLMetry and Anthropic's package trace.
    doubled = {"anthropic": {records.TRACE_USAGE, records.TRACE_COST}} if recording.stem == "openllmetry" else {}
    assert differing == {"embeddings": OTHER_EMBEDDINGS.get(recording.stem, USAGES)} | doubled
    assert read(api, roots["embeddings"])["trace", records.TRACE_USAGE]["total_tokens"] == 1000
    costs = {
        name: read(api, eid).get(("trace", records.TRACE_COST), {}).get("total_cost") for name, eid in roots.items()
    }
    # OpenTelemetry's own instrumentation reports no cached tokens, and does not trace the Responses API.
    unreported = {"cached": 0.00021, "responses": None} if recording.stem.startswith("opentelemetry") else {}
    assert costs == DOLLARS | unreported
    assert traces.search(api, f"metadata.`{records.UNPRICED_CALLS}` = '1'") == [roots["unknown model"]]


def test_other_libraries_attributes_are_read_alike(api, stock):
    cases = [(name, attributes, []) for name, attributes in dialects.SPANS.items()]
    cases += [(name, {}, events) for name, events in dialects.EVENTS.items()]
    spans = {name: traces.span(traces.new_id(), attributes=each, events=events) for name, each, events in cases}
    for server in api, stock:
        send(server, json.loads(traces.export_body(*spans.values())))

    found = {name: set(differences(api, stock, f"tr-{span['traceId']}")) for name, span in spans.items()}
    assert {name: keys for name, keys in found.items() if keys} == OTHER_DIALECTS
