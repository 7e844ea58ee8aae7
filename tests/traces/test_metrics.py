"""`traces/metrics`, beyond what tests/parity compares with MLflow's server."""

import json

import pytest

from operations.projects import create_project
from projects.actors import Actor
from tests.support import traces
from tests.support.api import assert_refused
from tests.support.overview import DAY, HOUR, MARCH, call, log_request, roll_up
from traces import records
from traces.overview import facts
from traces.services import infos

COUNT = {
    "experiment_ids": ["0"],
    "view_type": "TRACES",
    "metric_name": "trace_count",
    "aggregations": [{"aggregation_type": "COUNT"}],
}
LATENCY = {"metric_name": "latency", "aggregations": [{"aggregation_type": "MAX"}]}
COST = {"view_type": "SPANS", "metric_name": "total_cost", "aggregations": [{"aggregation_type": "SUM"}]}
ALWAYS = {"start_time_ms": -(2**63), "end_time_ms": 2**63 - 1}


def points(api3, **changes):
    found = api3.post("traces/metrics", **COUNT | changes).get("data_points", [])
    return [(*each.get("dimensions", {}).values(), *each["values"].values()) for each in found]


def test_counts_and_sums_of_tokens_come_from_the_rollups(api, api3, monkeypatch):
    other = api.new_experiment("other")
    log_request(api, MARCH, 5, call("own-1", 100))
    log_request(api, MARCH + HOUR, 5, call("own-1", 300), experiment_id=other, state="ERROR")
    roll_up()
    monkeypatch.setattr(facts, "read", None)
    both = {"experiment_ids": ["0", other], "start_time_ms": MARCH, "end_time_ms": MARCH + DAY - 1}
    sums = [{"aggregation_type": "SUM"}, {"aggregation_type": "AVG"}]

    assert points(api3, **both, dimensions=["trace_status"]) == [("ERROR", 1), ("OK", 1)]
    assert points(api3, **both, metric_name="input_tokens", aggregations=sums, time_interval_seconds=86_400) == [
        ("2026-03-01T00:00:00+00:00", 400, 200)
    ]


def test_only_the_active_experiments_of_the_project_count(api, api3):
    elsewhere, trashed = create_project("other"), api.new_experiment("trashed")
    info = records.TraceInfo(traces.new_id(), MARCH, 5, "OK")
    infos.log_trace(Actor.operator(elsewhere), elsewhere.experiments.get(), info)
    log_request(api, MARCH, experiment_id=trashed)
    api.post("experiments/delete", experiment_id=trashed)

    assert points(api3, experiment_ids=["0", trashed, "77"]) == [(0,)]
    assert points(api3, experiment_ids=["0", trashed], **LATENCY) == []


def test_a_run_has_the_traces_that_were_linked_to_it(api, api3):
    run, linked, _ = api.new_run(), log_request(api, MARCH), log_request(api, MARCH)
    api3.post("traces/link-to-run", run_id=run, trace_ids=[linked])

    assert points(api3, filters=[f"trace.metadata.mlflow.sourceRun='{run}'"]) == [(1,)]


def test_a_value_counts_by_the_rule_of_scores(api, api3):
    for value in ("pass", "Fail", True, 0.5, "warm"):
        log_request(api, MARCH, scores={"good": value})
    mean = {"metric_name": "assessment_value", "aggregations": [{"aggregation_type": "AVG"}]}

    assert points(api3, view_type="ASSESSMENTS", **mean) == [(0.625,)]


def test_an_answer_that_is_cut_has_a_next_page(api, api3):
    for name in "cab":
        log_request(api, MARCH, tags={records.NAME: name})
    asked = COUNT | {"dimensions": ["trace_name"], "max_results": 2}

    first = api3.post("traces/metrics", **asked)
    second = api3.post("traces/metrics", **asked, page_token=first["next_page_token"])

    assert [each["dimensions"]["trace_name"] for each in first["data_points"] + second["data_points"]] == list("abc")
    assert "next_page_token" not in second


@pytest.mark.parametrize(("query", "value"), [({}, 1), (LATENCY, 7), (COST, 2)])
@pytest.mark.parametrize("seconds", [0, 1, 3600 * 2**50, 2**63 - 1])
def test_the_widest_times(api, api3, query, value, seconds):
    log_request(api, MARCH, 7, call("own-1", 1, 2.0))

    [point] = points(api3, **query, **ALWAYS, time_interval_seconds=seconds)
    assert point[-1] == value


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"experiment_ids": []}, "experiment_ids"),
        ({"view_type": "RUNS"}, "TRACES, SPANS, ASSESSMENTS"),
        ({"metric_name": "speed"}, "trace_count, session_count"),
        ({"dimensions": ["colour"]}, "takes trace_name, trace_status"),
        ({"aggregations": [{"aggregation_type": "COUNT", "percentile_value": 5}]}, "goes with PERCENTILE"),
        (LATENCY | {"aggregations": [{"aggregation_type": "PERCENTILE"}]}, "from 0 to 100"),
        (LATENCY | {"aggregations": [{"aggregation_type": "PERCENTILE", "percentile_value": 101}]}, "from 0 to 100"),
        (ALWAYS | {"time_interval_seconds": -1}, "must be positive"),
        ({"filters": ["status = OK"]}, "a value in quotes"),
        ({"filters": ["trace.colour = 'red'"]}, "Valid names are"),
        ({"filters": ["trace.status = '\0'"]}, "NUL"),
        ({"filters": ["span.name = 'call'"]}, "needs the view type SPANS"),
        ({"max_results": 10**6}, "max_results"),
        ({"page_token": "next"}, "page_token"),
    ],
)
def test_a_bad_query_is_told_why(api3, change, words):
    assert_refused(api3.call("POST", "traces/metrics", **COUNT | change), 400, "INVALID_PARAMETER_VALUE", words)


ASK = """
import json, mlflow
from mlflow.entities.trace_metrics import AggregationType, MetricAggregation, MetricViewType
from mlflow.tracking._tracking_service.utils import _get_store

[point] = _get_store().query_trace_metrics(
    ["0"], MetricViewType.TRACES, "latency", [MetricAggregation(AggregationType.PERCENTILE, 50)], ["trace_name"],
    time_interval_seconds=86400, start_time_ms=0, end_time_ms=2 * 10**12,
)
print(json.dumps([point.dimensions, point.values]))
"""


@pytest.mark.once
def test_the_real_client_reads_the_answer(live, tmp_path):
    for ms in (10, 20):
        log_request(live.api(), MARCH, ms)

    assert json.loads(live.run_python("-c", ASK, cwd=tmp_path)) == [
        {"trace_name": "answer", "time_bucket": "2026-03-01T00:00:00+00:00"},
        {"P50.0": 15},
    ]
