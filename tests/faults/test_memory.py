"""The largest requests and replies, through the real server.

The peaks vary by a body or so from run to run. Each bound is over 100 MB above them, and well below its fault.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import traces
from tests.support.api import assert_invalid, content_of
from tests.support.memory import MEGABYTE, WorkerMemory

pytestmark = pytest.mark.once

TOO_MANY = "at most 2000000 fields"


@pytest.fixture
def live(make_instance):
    """With a server of its own, since memory that an earlier test freed would hide what this one takes."""
    return make_instance().start("--workers", "1").new_project()


def filled(template, item):
    return template.replace(b"...", item * (30 * MEGABYTE // len(item)))


def clients_on_many_threads(live):
    clients = [live.api() for _ in range(24)]
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(lambda api: [api.new_run() for _ in range(5)], clients))
    return clients


def test_bodies_past_a_limit_are_refused_without_being_built(live):
    api = live.api()
    trace_id = traces.log(api)
    assessments = f"{traces.version_3(api).mlflow}/traces/{trace_id}/assessments"
    assessment = b'{"assessment": {"assessment_name": "a", "expectation": {%s}}}'
    serialized = b'"serialized_value": {"serialization_format": "JSON_FORMAT", "value": "[...0]"}'
    memory = WorkerMemory(live.instance)

    for method, url, template, item in [
        ("POST", f"{api.mlflow}/runs/log-batch", b'{"metrics": [...0]}', b"[],"),
        ("POST", f"{api.mlflow}/runs/log-batch", b'{"params": [...0]}', b'{"key":"ab"},'),
        ("POST", f"{api.mlflow}/runs/log-batch", b'{..."a":0}', b'"a":0,'),
        ("POST", f"{api.mlflow}/runs/search", b'{"order_by": [..."a"]}', b'"ab",'),
        ("POST", assessments, assessment % b'"value": [...0]', b"[],"),
        ("POST", assessments, assessment % serialized, b"[],"),
        ("PUT", f"{api.artifacts}/{traces.files_of(trace_id)}/traces.json", b'{"spans": [...0]}', b"{},"),
    ]:
        assert_invalid(api.send(method, url, filled(template, item)), TOO_MANY)
    traces.assert_status(traces.post_export(api, filled(b'{"resourceSpans": [...0]}', b"{},")), 400, TOO_MANY)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert_invalid(api.send("POST", f"{api.mlflow}/experiments/create", filled(b"name=...", b"%41"), form), "form")

    assert memory.peak < 300 * MEGABYTE


def test_json_inside_text_is_not_built_either(live):
    api = live.api()
    trace_id = traces.log(api)
    file = f"{api.artifacts}/{traces.files_of(trace_id)}/traces.json"
    filed = b'{"spans": [{"name": "a", "span_id": "%s", "attributes": {"a": "[...0]"}}]}' % traces.ROOT.encode()
    memory = WorkerMemory(live.instance)

    def export(attributes, item=b"[],"):
        return traces.post_export(api, filled(traces.export_body(traces.span(trace_id, attributes=attributes)), item))

    assert_invalid(api.send("PUT", file, filled(filed, b"[],")), TOO_MANY)
    value = {"serialization_format": "JSON_FORMAT", "value": json.dumps([[]] * 250_000)}
    many = [{"assessment_name": "a", "expectation": {"serialized_value": value}}] * 30
    assert_invalid(traces.version_3(api).call("POST", "traces", **traces.info(trace_id, assessments=many)), TOO_MANY)
    traces.assert_status(export({"mlflow.spanType": '"LLM"', "a": "[...0]"}), 400, TOO_MANY)
    # These need not be JSON, and stay text.
    for key in ("input.value", "mlflow.chat.tokenUsage", "gen_ai.usage.input_tokens"):
        assert export({key: "[...0]"}).status_code == 200
    assert export({"a": "\0..."}, rb"\\a").status_code == 200

    assert memory.peak < 400 * MEGABYTE


@pytest.mark.parametrize(("route", "field"), [("experiments/create", b"name"), ("runs/delete", b"run_id")])
def test_large_bodies_do_not_pile_up(live, route, field):
    clients, body = clients_on_many_threads(live), filled(b'{"%s": "..."}' % field, b"a")
    memory = WorkerMemory(live.instance)

    for api in clients:
        assert api.send("POST", f"{api.mlflow}/{route}", body).status_code in (400, 404)

    assert memory.peak < 300 * MEGABYTE


def test_large_replies_do_not_pile_up(live):
    api = live.api()
    run_id = api.new_run(params={f"p{number}": "v" * 65_536 for number in range(100)})
    memory = WorkerMemory(live.instance)

    for _ in range(100):
        assert len(content_of(api.call("GET", "runs/get", run_id=run_id))) > 6 * MEGABYTE

    assert memory.peak < 150 * MEGABYTE
