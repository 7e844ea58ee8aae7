"""A project's own prices, and the job that applies them to stored traces."""

import json
import threading
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from database.transactions import write_transaction
from operations.projects import remove_project
from projects.actors import Actor
from protocol import limits
from tests.support.api import assert_invalid
from tests.support.costs import call, cost_of, finish_repricing, log_call
from tests.support.processes import wait_until
from tests.support.traces import CHILD, OTHER, export, new_id, span, stored
from traces import jobs, records, sql
from traces.models import Price, Repricing, Trace
from traces.services import prices, repricing, spans
from web.history import history_rows

RATES = {"input": 2, "output": 10}


def test_an_own_price_goes_before_the_public_one_in_its_project_alone(api, other_api):
    api.post("prices/set", model=" GPT-4o-mini ", **RATES)

    names = ("gpt-4o-mini", "gpt-4o-mini-2024-07-18", "azure/GPT-4o-mini")
    assert [cost_of(log_call(api, call(name))) for name in names] == [(0.003, None)] * 3
    assert cost_of(log_call(api, call("gpt-4o-mini-sommelier"))) == (None, "1")
    assert cost_of(log_call(other_api, call())) == (0.00021, None)
    assert other_api.get("prices/list") == {"prices": [], "is_repricing": False}


def test_the_closest_name_and_then_the_provider_decide(api):
    for model, provider, rate in ("own", "", 1000), ("own", "Azure", 2000), ("own-20260101", "", 3000):
        api.post("prices/set", model=model, provider=provider, input=rate, output=0)

    calls = [call("own", "other"), call("own", "azure"), call("own-20260101", "azure"), call("own-20260202", "azure")]
    assert [cost_of(log_call(api, each))[0] for each in calls] == [1, 2, 3, 2]


def test_cached_tokens_cost_their_own_rate_or_else_that_of_input(api):
    api.post("prices/set", model="own", input=1000, output=0, cache_read=0)
    api.post("prices/set", model="free", input=0, output=0)

    assert cost_of(log_call(api, call("own", cache_read_input_tokens=500, cache_creation_input_tokens=100)))[0] == 0.5
    assert cost_of(log_call(api, call("free"))) == (0, None)


def test_stored_traces_follow_each_change_and_a_clients_cost_stays(api, other_api, trace_id, monkeypatch):
    export(api, span(trace_id), span(trace_id, CHILD, attributes=call()), span(trace_id, OTHER, attributes=call("own")))
    only_own, given = log_call(api, call("Own-2026-01-01")), log_call(api, call("own") | {records.COST: 5.0})
    foreign = log_call(other_api, call("own"))
    Trace.objects.update(updated_ms=1)
    saved, save = set(), Trace.save
    monkeypatch.setattr(Trace, "save", lambda trace: saved.add(trace.eid) or save(trace))

    def costs_after(route, **arguments):
        api.post(route, **arguments)
        assert api.get("prices/list")["is_repricing"]
        finish_repricing()
        assert not api.get("prices/list")["is_repricing"]
        return [cost_of(each) for each in (trace_id, only_own)]

    assert costs_after("prices/set", model="own", **RATES) == [(0.00321, None), (0.003, None)]
    assert costs_after("prices/set", model="own", input=1, output=0) == [(0.00121, None), (0.001, None)]
    assert costs_after("prices/set", model="gpt-4o-mini", **RATES) == [(0.004, None), (0.001, None)]
    assert costs_after("prices/delete", model="OWN") == [(0.003, "1"), (None, "1")]
    assert costs_after("prices/delete", model="gpt-4o-mini") == [(0.00021, "1"), (None, "1")]
    assert stored(only_own)[0].attributes == call("Own-2026-01-01")
    assert costs_after("prices/reprice") == [(0.00021, "1"), (None, "1")]
    assert [cost_of(given), cost_of(foreign)] == [(5, None), (None, "1")]
    assert saved == {trace_id, only_own}
    assert set(Trace.objects.values_list("updated_ms", flat=True)) == {1}


def test_the_job_goes_in_steps_newest_first_and_a_change_halfway_reaches_all(api, monkeypatch):
    monkeypatch.setattr(repricing, "STEP_TRACES", 2)
    monkeypatch.setattr(repricing, "BATCH_SPANS", 1)
    ids = [log_call(api, call(name)) for name in ("a", "b", "a", "b", "a")]
    api.post("prices/set", model="a", **RATES)

    assert jobs.reprice_traces.run() == 0
    assert [cost_of(each)[0] for each in ids] == [None, None, None, None, 0.003]

    step = repricing.take_step(Repricing.objects.get())
    next(step)
    api.post("prices/set", model="b", input=1, output=0)
    list(step)
    finish_repricing()
    assert [cost_of(each)[0] for each in ids] == [0.003, 0.001, 0.003, 0.001, 0.003]


def test_a_trace_with_more_calls_than_a_batch_is_added_up_whole(api, trace_id, monkeypatch):
    monkeypatch.setattr(repricing, "BATCH_SPANS", 2)
    export(api, *(span(trace_id, f"{number:016x}", attributes=call("own")) for number in range(1, 6)))

    api.post("prices/set", model="own", **RATES)
    finish_repricing()

    assert cost_of(trace_id) == (0.015, None)


def test_spans_that_the_first_release_stored_get_their_cached_tokens_and_cost(api):
    inference = {"llm.token_count.prompt": 1000, "llm.token_count.completion": 100}
    embedding = {records.TYPE: "EMBEDDING", "embedding.model_name": "text-embedding-3-small"}
    as_stored = [
        call(),
        call("own"),
        call() | inference | {"llm.token_count.prompt_details.cache_read": 800},
        embedding | {"llm.token_count.total": 1000},
    ]
    ids = [log_call(api, {}) for _ in as_stored]
    for eid, attributes in zip(ids, as_stored, strict=True):
        sql.change_attributes(Trace.objects.get(eid=eid).pk, stored(eid)[0].span_id, attributes, [])

    import_module("traces.migrations.0003_data_0_2").price_stored_traces(apps, None)
    finish_repricing()

    assert [cost_of(eid) for eid in ids] == [(0.00021, None), (None, "1"), (0.00015, None), (0.00002, None)]


@pytest.mark.django_db(transaction=True)
def test_a_change_waits_for_spans_that_were_priced_before_it(actor):
    experiment, trace_id = actor.project.experiments.get(), new_id()

    def change():
        prices.set_price(actor, "own", **RATES)
        finish_repricing()
        connection.close()

    def has_ended_or_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
            return cursor.fetchone()[0] or not changer.is_alive()

    with write_transaction():
        spans.log_spans(actor, experiment, {trace_id: [records.Span(CHILD, "call", 1, attributes=call("own"))]})
        (changer := threading.Thread(target=change)).start()
        if connection.vendor == "postgresql":
            wait_until(has_ended_or_waits, "the change")
    changer.join()

    assert cost_of(trace_id) == (0.003, None)


def test_the_history_tells_each_change_once(api, project):
    for rate in 2, 2, 0.5:
        api.post("prices/set", model="<b>", provider="acme", input=rate, output=10)
    api.post("prices/delete", model="<b>", provider="acme")

    rows = history_rows(project.changes.filter(action__startswith="price").order_by("pk"))

    assert [(row.sentence, row.note) for row in rows] == [
        ("Set the price of &lt;b&gt; from acme to $2 input, $10 output", ""),
        ("Set the price of &lt;b&gt; from acme to $0.5 input, $10 output", "It was “$2 input, $10 output”."),
        ("Deleted the price of &lt;b&gt; from acme, which was $0.5 input, $10 output", ""),
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"input": -1}, "from 0 to"),
        ({"cache_read": 1e7}, "from 0 to"),
        ({"output": "NaN"}, "output"),
        ({"output": None}, "output"),
        ({"model": " "}, "model"),
        ({"model": "a\0"}, "NUL"),
        ({"model": "gpt-*"}, "wildcards"),
        ({"provider": "p" * 251}, "250"),
        ({"model": "second"}, "at most 1 prices"),
    ],
)
def test_a_bad_price_is_refused(api, monkeypatch, change, words):
    monkeypatch.setattr(limits, "PRICES", 1)
    api.post("prices/set", model="own", **RATES)

    body = json.dumps({"model": "own", **RATES} | change).encode()

    assert_invalid(api.send("POST", f"{api.mlflow}/prices/set", body), words)

    rates = RATES | {"cache_read": None, "cache_write": None}
    assert api.get("prices/list")["prices"] == [{"model": "own", "provider": "", **rates}]


def test_prices_go_with_their_project(api, project):
    api.post("prices/set", model="own", **RATES)

    remove_project(Actor.operator(project), confirmation=project.path)

    assert (Price.objects.count(), Repricing.objects.count()) == (0, 0)
