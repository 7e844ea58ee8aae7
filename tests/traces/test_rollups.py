"""The figures over time are those of the traces, whatever was written and whichever rollups are current."""

import json
import random
import statistics
import threading
from collections import Counter, defaultdict

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from database.transactions import write_transaction
from operations.purge import purge
from operations.verify.rollups import trace_rollups
from tests.support import traces
from tests.support.database import recorded_writes
from tests.support.overview import DAY, HOUR, MARCH, call, link_prompts, log_request, roll_up
from traces import records
from traces.jobs import reprice_traces, roll_up_traces
from traces.models import Rollup, StaleHour, Trace
from traces.overview import facts, reading
from traces.overview.figures import Breakdown
from traces.overview.sketch import ERROR, Sketch
from traces.services import infos, rollups
from traces.usage import ALL_TOKENS
from tracking.models import Experiment
from tracking.services import experiments

MODELS, PROMPTS = ["own-small", "own-large"], ["greet/1", "greet/2", "close/1"]


def key_of(number="0"):
    return Experiment.objects.get(number=number).pk


def in_march(number="0"):
    return Breakdown.sum(reading.over_time(key_of(number), MARCH, MARCH + 31 * DAY, DAY).values())


def true_percentile(values, percent):
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1] if len(values) > 1 else values[0]


@given(st.lists(st.lists(st.integers(0, 10**12) | st.integers(0, 300), min_size=1), min_size=1), st.integers(1, 99))
def test_a_percentile_of_merged_sketches_is_within_the_stated_error(parts, percent):
    merged = Sketch()
    for part in parts:
        sketch = Sketch()
        for value in part:
            sketch.add(value)
        merged.merge(sketch)

    wanted = true_percentile([value for part in parts for value in part], percent)
    assert merged.percentile(percent) == pytest.approx(wanted, rel=ERROR * 1.000001)


def reference(number, start, end, step):
    """Return what each step and group should have, from the stored rows, one trace at a time."""
    sums, latencies = defaultdict(Counter), defaultdict(list)
    for trace in Trace.objects.filter(experiment__number=number, start_ms__gte=start, start_ms__lt=end):
        metadata = dict(trace.metadata.values_list("key", "value"))
        whole = [(metadata.get(records.TRACE_USAGE), metadata.get(records.TRACE_COST))]
        groups = {"all": whole} | {link.target: whole for link in trace.links.filter(kind="prompt")}
        for span in trace.spans.all():
            own = dict(span.attributes.values_list("key", "value"))
            if model := own.get("mlflow.llm.model"):
                groups.setdefault(model, []).append((own.get(records.USAGE), own.get(records.COST)))
        for name, amounts in groups.items():
            key = trace.start_ms // step * step, name
            sums[key].update({"requests": 1, "errors": int(trace.state == "ERROR")})
            for usage, cost in amounts:
                sums[key]["tokens"] += json.loads(usage)["total_tokens"] if usage else 0
                sums[key]["cost"] += json.loads(cost)["total_cost"] if cost else 0
            if latest := trace.assessments.filter(name="good").order_by("pk").last():
                sums[key].update({"scored": 1, "passed": int(latest.value)})
            if trace.state != "IN_PROGRESS":
                latencies[key].append(trace.duration_ms)
    return sums, latencies


def assert_as_reference(number, start, end, step):
    sums, latencies = reference(number, start, end, step)
    found = {
        (moment, name): figures
        for moment, each in reading.over_time(key_of(number), start, end, step).items()
        for name, figures in ({"all": each.all} | each.models | each.prompts).items()
    }
    assert found.keys() == sums.keys()
    for key, figures in found.items():
        good = figures.score("good")
        counted = {"requests": figures.requests, "errors": figures.errors, "cost": figures.cost.total}
        counted |= {"tokens": figures.token_count(ALL_TOKENS) or 0, "scored": good.counted, "passed": good.passed}
        assert counted == pytest.approx({name: sums[key][name] for name in counted}), key
        wanted = pytest.approx(true_percentile(latencies[key], 95), rel=ERROR) if latencies[key] else None
        assert figures.latency.percentile(95) == wanted


@pytest.mark.parametrize(("seed", "origin"), [(1, MARCH), (2, MARCH), (3, -DAY)])
def test_the_figures_are_right_after_every_kind_of_write(api, api3, seed, origin):
    chance, homes, unfinished, other = random.Random(seed), {}, [], api.new_experiment("other")

    def moment():
        return origin + chance.choice([0, 1, 23, 24, 30, 47]) * HOUR + chance.choice([0, 1, 1_500_000, HOUR - 1])

    def log():
        calls = [
            call(chance.choice(MODELS), chance.randrange(900), chance.random()) for _ in range(chance.randrange(3))
        ]
        fields = {"state": chance.choice(["OK", "ERROR"]), "prompts": chance.sample(PROMPTS, chance.randrange(3))}
        homes[log_request(api, moment(), chance.randrange(9000), *calls, **fields)] = "0"

    def send_a_span_first():
        unfinished.append(trace_id := traces.new_id())
        span = traces.span(
            trace_id, traces.CHILD, "call", call("own-small", 50, 0.5), start=(at := abs(moment()) // 1000)
        )
        traces.export(api, span | {"endTimeUnixNano": str((at + 1) * 10**9)})

    def move():
        if unfinished:
            homes[traces.log(api, unfinished.pop(), other, moment())] = other

    def delete():
        trace_id = chance.choice(list(homes))
        api3.post("traces/delete-traces", experiment_id=homes.pop(trace_id), request_ids=[trace_id])

    def move_in_time():
        trace_id = chance.choice(list(homes))
        traces.log(api, trace_id, homes[trace_id], moment())

    def score():
        traces.assess(api, chance.choice(list(homes)), "good", chance.random() < 0.5, source={"source_type": "CODE"})

    def unscore():
        for each in Trace.objects.get(eid=chance.choice(list(homes))).assessments.all():
            api3.delete(f"traces/{each.trace.eid}/assessments/{each.eid}")

    def link():
        link_prompts(api, chance.choice(list(homes)), chance.choice(PROMPTS))

    def link_by_tag():
        listed = json.dumps([{"name": "tagged", "version": chance.randrange(9)}])
        api3.patch(f"traces/{chance.choice(list(homes))}/tags", key=records.LINKED_PROMPTS, value=listed)

    for _ in range(5):
        log()
    for write in 3 * [log, send_a_span_first, score, score, move, move_in_time, link, link_by_tag, unscore, delete]:
        if chance.random() < 0.8:
            roll_up()
        write()
        for number in ("0", other):
            assert_as_reference(number, origin - DAY, origin + 3 * DAY, DAY)
        start, end = sorted([moment(), moment() + 1])
        assert_as_reference("0", start, end, chance.choice([HOUR // 4, HOUR, 6 * HOUR, DAY, 7 * DAY]))
    assert list(trace_rollups()) == []
    roll_up()
    assert (list(trace_rollups()), StaleHour.objects.count()) == ([], 0)


def test_a_month_is_read_from_its_days_and_only_a_stale_hour_from_its_traces(api, monkeypatch):
    for day in range(3):
        log_request(api, MARCH + day * DAY)
        log_request(api, MARCH + day * DAY + HOUR)
    roll_up()
    log_request(api, MARCH + DAY + 5)
    read, real = [], facts.read
    monkeypatch.setattr(facts, "read", lambda rows: read.extend(each.start_ms for each in rows) or real(rows))
    Rollup.objects.filter(width=HOUR).exclude(start_ms=MARCH + DAY + HOUR).update(figures="unread")

    with recorded_writes() as writes:
        assert in_march().all.requests == 7

    assert sorted(read) == [MARCH + DAY, MARCH + DAY + 5]
    assert writes == []


def test_a_call_inside_another_is_not_counted_twice(api, trace_id):
    inner = traces.span(trace_id, traces.OTHER, "sdk", call("own-1", 100, 2.0), parentSpanId=traces.CHILD)
    outer = traces.span(trace_id, traces.CHILD, "framework", call("own-1", 100))
    beside = traces.span(trace_id, "d" * 16, "sdk", call("own-2", 10))
    traces.export(api, traces.span(trace_id), outer, inner, beside)

    [found] = reading.over_time(key_of(), 0, DAY, DAY).values()

    assert {
        name: (each.requests, each.token_count("input_tokens"), each.cost.known, each.unpriced)
        for name, each in found.models.items()
    } == {"own-1": (1, 100, 2.0, 0), "own-2": (1, 10, None, 1)}


def test_a_call_that_two_libraries_trace_side_by_side_is_counted_once(api, trace_id):
    same = call("own-1", 100, 2.0) | {"gen_ai.response.id": "msg_1"}
    both = [
        traces.span(trace_id, traces.CHILD, "one library", same),
        traces.span(trace_id, traces.OTHER, "another", same),
    ]
    later = traces.span(trace_id, "d" * 16, "one library", same | {"gen_ai.response.id": "msg_2"})
    traces.export(api, traces.span(trace_id), *both, later)

    [found] = reading.over_time(key_of(), 0, DAY, DAY).values()

    assert (found.models["own-1"].token_count("input_tokens"), found.models["own-1"].cost.known) == (200, 4.0)


def test_the_job_leaves_an_hour_alone_while_it_is_written_to(api):
    log_request(api, MARCH)
    StaleHour.objects.update(marked_ms=0)
    log_request(api, MARCH + HOUR)
    StaleHour.objects.filter(start_ms=MARCH + HOUR).update(marked_ms=(now := rollups.now_ms()))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rollups, "now_ms", lambda: now + 1)
        roll_up_traces.run()

    assert set(Rollup.objects.values_list("start_ms", "width")) == {(MARCH, HOUR), (MARCH, DAY)}
    assert set(StaleHour.objects.values_list("start_ms", flat=True)) == {MARCH + HOUR}


@pytest.mark.parametrize("has_a_rival", [False, True])
def test_a_write_during_the_counting_is_not_lost(api, monkeypatch, has_a_rival):
    log_request(api, MARCH)
    real = reading.count_hour

    def count_and_write(*arguments):
        counted = real(*arguments)
        monkeypatch.undo()
        log_request(api, MARCH + 1)
        if has_a_rival:
            roll_up()
        return counted

    monkeypatch.setattr(reading, "count_hour", count_and_write)
    roll_up()

    assert in_march().all.requests == 2
    assert list(trace_rollups()) == []


@pytest.mark.django_db(transaction=True)
def test_an_open_write_holds_up_neither_another_nor_the_job_on_postgresql(actor):
    experiment = Experiment.objects.get()

    def log():
        infos.log_trace(actor, experiment, records.TraceInfo(traces.new_id(), MARCH, 5, "OK"))

    def log_and_roll_up():
        log()
        roll_up()
        connection.close()

    other = threading.Thread(target=log_and_roll_up)
    with write_transaction():
        log()
        other.start()
        # SQLite has one writer at a time.
        if connection.vendor == "postgresql":
            other.join(60)
            assert not other.is_alive()
    other.join()

    assert in_march().all.requests == 2
    assert list(trace_rollups()) == []


def test_deleting_the_last_trace_leaves_no_rollup(api, api3):
    log_request(api, MARCH, 5, call("own-secret"))
    roll_up()
    api3.post("traces/delete-traces", experiment_id="0", max_timestamp_millis=MARCH)

    assert in_march() == Breakdown()
    roll_up()
    assert not Rollup.objects.exists()


def test_a_purge_takes_the_rollups_and_the_marks(api, actor):
    number = api.new_experiment("old")
    log_request(api, MARCH, experiment_id=number)
    roll_up()
    experiment = Experiment.objects.get(number=number)
    experiments.delete_experiment(actor, experiment)

    assert purge(actor, experiment).purged == 1
    assert (Rollup.objects.count(), StaleHour.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: Trace.objects.update(state="ERROR"), "are not those of its traces"),
        (lambda: Rollup.objects.filter(width=HOUR).update(figures="[1"), "cannot be read"),
        (lambda: Rollup.objects.filter(width=DAY).update(figures="{}"), "are not the sum of its hours'"),
        (lambda: Rollup.objects.filter(width=DAY).delete(), f"lacks the traces of the day from {MARCH}"),
        (lambda: Rollup.objects.all().delete(), f"lacks the traces of the hour from {MARCH}"),
    ],
)
def test_verify_finds_a_damaged_rollup(api, project, damage, words):
    log_request(api, MARCH)
    roll_up()
    damage()

    [finding] = trace_rollups()
    assert finding.startswith(f"{project}: ")
    assert words in finding


def test_a_new_price_shows_in_an_hour_that_was_added_up(api):
    log_request(api, MARCH, 5, call("own-1", 1_000_000))
    roll_up()
    assert (in_march().all.cost.known, in_march().all.unpriced) == (None, 1)

    api.post("prices/set", model="own-1", input=2, output=10)
    while reprice_traces.run() is not None:
        pass

    found = in_march()
    assert [(each.cost.known, each.unpriced) for each in (found.all, found.models["own-1"])] == [(3.0, 0)] * 2
