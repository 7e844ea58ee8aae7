"""The same traces go to Shortlist and to a stock `mlflow server`, and both are asked for every metric."""

import itertools
import random

import pytest

from tests.support import traces
from tests.support.overview import DAY, HOUR, MARCH, call, log_request, roll_up
from tests.support.stock import StockServer
from traces.overview.metrics import VIEWS

pytestmark = pytest.mark.slow

TIMES = [
    {},
    {"start_time_ms": MARCH + HOUR, "end_time_ms": MARCH + DAY + HOUR},
    {"start_time_ms": MARCH + 1, "end_time_ms": MARCH + 3 * DAY, "time_interval_seconds": 86_400},
    {"start_time_ms": MARCH, "end_time_ms": MARCH + 3 * DAY, "time_interval_seconds": 1000},
    {"end_time_ms": MARCH - 1},
]
FILTERS = {
    "TRACES": ["trace.status = 'ERROR'", "trace.tag.env = 'test'", 'trace.metadata.`mlflow.trace.session` = "s1"'],
    "SPANS": ["span.type = 'LLM'", "span.name = 'answer'", "span.status = 'OK'", "trace.tag.env = 'test'"],
    "ASSESSMENTS": ["assessment.type = 'feedback'", "assessment.name = 'good'", "trace.status = 'OK'"],
}
COUNT = {"view_type": "TRACES", "metric_name": "trace_count", "aggregations": [{"aggregation_type": "COUNT"}]}
REFUSED = [
    {"metric_name": "span_count"},
    {"aggregations": [{"aggregation_type": "SUM"}]},
    {"aggregations": []},
    {"dimensions": ["span_name"]},
    {"time_interval_seconds": 60},
    {"filters": ["trace.status != 'OK'"]},
    {"filters": ["trace.status = 'OK' AND trace.tag.env = 'test'"]},
    {"filters": ["trace.tag = 'test'"]},
    {"filters": ["span.name = 'call'"]},
]


def fill(api):
    chance, number = random.Random(0), api.new_experiment("metrics")
    for at in range(1, 25):
        start = MARCH + chance.choice([0, 1, 2, 25, 50]) * HOUR + chance.choice([0, 1, 1_234_567])
        calls = [call(f"own-{chance.randrange(2)}", chance.randrange(999), chance.random()) for _ in range(at % 3)]
        scores = {
            "good": chance.choice([True, False, "yes", "no"]),
            "grade": chance.choice([1, 0.25, "très bien", [1]]),
        }
        trace_id = log_request(
            *(api, start, chance.randrange(9000), *calls),
            experiment_id=number,
            trace_id=f"tr-{at:032x}",
            scores=scores,
            state=chance.choice(["OK", "OK", "ERROR"]),
            tags={"mlflow.traceName": chance.choice(["answer", "Translate"]), "env": chance.choice(["test", "live"])},
            trace_metadata={"mlflow.trace.session": f"s{at % 5}"} if at % 4 else {},
        )
        source = {"source": {"source_type": "HUMAN", "source_id": "reviewer"}}
        if at % 6 == 0:
            traces.assess(api, trace_id, "wanted", 3, kind="expectation", **source)
            first = traces.assess(api, trace_id, "kind", False, **source)
            traces.assess(api, trace_id, "kind", True, overrides=first["assessment_id"], **source)
    return number


def queries():
    for view in VIEWS.values():
        for name, metric in view.metrics.items():
            exact = [{"aggregation_type": kind} for kind in metric.aggregations if kind in ("COUNT", "SUM", "AVG")]
            spread = [{"aggregation_type": kind} for kind in ("MIN", "MAX")]
            spread += [{"aggregation_type": "PERCENTILE", "percentile_value": percent} for percent in (50, 99.9)]
            asked = {"view_type": view.name, "metric_name": name, "aggregations": exact}
            every = asked | {"aggregations": exact + spread} if "MIN" in metric.aggregations else asked
            splits = [[], *([each] for each in metric.dimensions), list(metric.dimensions)[::-1]]
            yield from (asked | times for times in TIMES)
            yield from (every | times | {"dimensions": each} for times, each in itertools.product(TIMES[::2], splits))
            yield from (every | {"filters": [each]} for each in FILTERS[view.name])
            yield every | {"filters": FILTERS[view.name][::3]}


def ask(api, number, query):
    return traces.version_3(api).call("POST", "traces/metrics", experiment_ids=[number], **query)


def test_every_metric_has_the_answer_of_stock(api, tmp_path):
    with StockServer(tmp_path) as server:
        stock = server.api()
        ours, theirs = fill(api), fill(stock)
        roll_up()
        different, points = [], 0
        for query in queries():
            found, wanted = (ask(*each, query).json() for each in ((api, ours), (stock, theirs)))
            for point in wanted.get("data_points", []):
                point["values"] = pytest.approx(point["values"])
                points += 1
            if found != wanted:
                different.append((query, found, wanted))
        for change in REFUSED:
            statuses = [ask(*each, COUNT | change).status_code for each in ((api, ours), (stock, theirs))]
            assert statuses == [400, 400], change

    assert different == []
    assert points > 500
