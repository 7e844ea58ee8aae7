import itertools
import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import assert_missing
from tests.support.traces import (
    CHILD,
    OTHER,
    ROOT,
    export,
    fetch,
    info,
    log,
    new_id,
    span,
    stored,
)
from traces.api import version3
from traces.models import Trace

TWO_SPANS = {"mlflow.trace.sizeStats": '{"num_spans": 2}'}


def usage(tokens):
    return {"mlflow.chat.tokenUsage": {"total_tokens": tokens}}


def test_a_trace_ends_up_the_same_in_whatever_order_and_however_often_its_parts_arrive(api):
    backend = api.new_experiment("backend")
    root = {"mlflow.spanInputs": {"q": 1}, "mlflow.spanOutputs": "a"}
    metadata = {"mlflow.trace.tokenUsage": '{"total_tokens": 5}'}
    steps = (
        lambda eid: log(api, eid, tags={"mlflow.traceName": "given"}, trace_metadata=metadata, state="ERROR"),
        lambda eid: export(api, span(eid, attributes=root), span(eid, CHILD, attributes=usage(5))),
        lambda eid: export(api, span(eid, OTHER, attributes=usage(7), start=0, end=9), experiment_id=backend),
    )
    results = []
    for order in itertools.permutations(steps):
        eid = new_id()
        for step in (*order, *order[:2]):
            step(eid)
        results.append((json.dumps(fetch(api, eid)["trace_info"]).replace(eid, ""), stored(eid)))

    assert all(result == results[0] for result in results)
    trace = Trace.objects.get(eid=eid)
    assert (trace.name, trace.state, trace.start_ms, trace.duration_ms) == ("given", "ERROR", 1000, 2000)
    assert (trace.span_count, trace.experiment.number, trace.request_preview) == (3, 0, '{"q": 1}')
    assert trace.metadata.get(key="mlflow.trace.tokenUsage").value == '{"total_tokens": 12}'


def test_of_two_spans_with_one_id_the_later_stands(api, trace_id):
    export(api, span(trace_id, name="first"), span(trace_id, name="second", attributes={"a": 1}))
    assert [(each.name, each.attributes) for each in stored(trace_id)] == [("second", {"a": 1})]

    export(api, span(trace_id, name="third", attributes={"b": 2}))

    assert [(each.name, each.attributes) for each in stored(trace_id)] == [("third", {"b": 2})]
    assert Trace.objects.get().span_count == 1


def test_spans_that_are_each_others_parents_are_kept(api, trace_id):
    ring = span(trace_id, CHILD, attributes=usage(1), parentSpanId=OTHER), span(trace_id, OTHER, parentSpanId=CHILD)
    export(api, *ring, span(trace_id, attributes=usage(1), parentSpanId=ROOT))

    assert len(fetch(api, trace_id)["spans"]) == 3


def test_a_client_whose_spans_are_missing_is_told_to_send_them_as_a_file(api, api3, trace_id):
    def location():
        reply = api3.post("traces", **info(trace_id, trace_metadata=TWO_SPANS))
        return reply["trace"]["trace_info"]["tags"].get("mlflow.trace.spansLocation")

    export(api, span(trace_id))
    assert location() is None
    export(api, span(trace_id, CHILD))
    assert location() == "TRACKING_STORE"


def test_a_fetch_waits_for_spans_that_are_on_their_way_but_not_for_lost_ones(api, api3, trace_id, monkeypatch):
    log(api, trace_id, trace_metadata=TWO_SPANS)
    export(api, span(trace_id))
    monkeypatch.setattr(version3, "POLL_SECONDS", [0.001])
    assert_missing(api3.call("GET", "traces/get", trace_id=trace_id), "not fully exported")
    assert api3.get("traces/batchGet", trace_ids=[trace_id]) == {}
    assert len(api3.get("traces/get", trace_id=trace_id, allow_partial=True)["trace"]["spans"]) == 1

    Trace.objects.update(updated_ms=0)
    assert len(fetch(api, trace_id)["spans"]) == 1

    log(api, trace_id)
    monkeypatch.setattr(version3.time, "sleep", lambda seconds: export(api, span(trace_id, CHILD)))
    assert len(fetch(api, trace_id)["spans"]) == 2


def test_processes_that_send_one_trace_at_once_make_it_whole(live):
    ids = [new_id() for _ in range(5)]

    def send(number):
        api = live.api()
        spans = [span(eid, f"{number:016x}", attributes=usage(1)) for eid in ids]
        export(api, *(spans if number % 2 else spans[::-1]))
        log(api, ids[number % 5])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(send, [*range(1, 9), *range(1, 9)]))

    for eid in ids:
        trace = fetch(live.api(), eid)
        assert len(trace["spans"]) == 8
        assert trace["trace_info"]["trace_metadata"] == {
            "mlflow.trace.tokenUsage": '{"total_tokens": 8}',
            "shortlist.trace.unpricedCalls": "8",
        }
