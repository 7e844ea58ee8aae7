import math

import pytest

from tests.support.api import assert_invalid, assert_missing
from tests.support.database import nothing_stored
from tracking.models import MetricSeries
from tracking.series.fold import fold_all

SPELLED = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def log(api, run_id, *points, key="m", **extra):
    metrics = [{"key": key, "step": step, "timestamp": time, "value": value, **extra} for step, time, value in points]
    return api.post("runs/log-batch", run_id=run_id, metrics=metrics)


def history(api, run_id, **arguments):
    reply = api.get("metrics/get-history", run_id=run_id, metric_key="m", **arguments)
    return [(p["step"], p["timestamp"], p["value"]) for p in reply.get("metrics", [])], reply.get("next_page_token")


@pytest.mark.parametrize("value", [*SPELLED, 0.1 + 0.2, 5e-324, 1.7976931348623157e308, -1e22, 0.7777686546200001])
def test_a_value_comes_back_exactly_in_valid_json(api, value):
    run_id = api.new_run(metrics={"m": value})

    assert history(api, run_id) == ([(0, 1, value)], None)
    assert api.run(run_id)["data"]["metrics"][0]["value"] == value


def test_a_history_keeps_the_sign_of_zero(api):
    run_id = api.new_run(metrics={"m": -0.0})

    for _ in range(2):
        assert repr(history(api, run_id)[0]) == "[(0, 1, -0.0)]"
        fold_all()


def test_steps_and_times_take_all_64_bits(api):
    run_id = api.new_run()
    log(api, run_id, (-(2**63), 0, 1), (2**63 - 1, 2**63 - 1, 2))

    assert history(api, run_id)[0] == [(-(2**63), 0, 1), (2**63 - 1, 2**63 - 1, 2)]


def test_a_repeated_batch_keeps_only_its_new_point(api):
    run_id = api.new_run()
    batch = [{"key": f"k{n}", "value": n, "timestamp": 1} for n in range(150)]
    api.post("runs/log-batch", run_id=run_id, metrics=batch)
    api.post("runs/log-batch", run_id=run_id, metrics=[*batch, {"key": "k0", "value": 9, "timestamp": 2}])

    fold_all()
    assert dict(MetricSeries.objects.values_list("key", "count")) == {f"k{n}": 1 for n in range(150)} | {"k0": 2}


def test_a_long_series_keeps_nan_and_infinities_and_drops_repeats(api):
    values = [1.5, "Infinity", "-Infinity", 0.0, 0.1 + 0.2, 5e-324, -1.7976931348623157e308]
    points = [(step, 1, values[step % 7]) for step in range(99)] + [(0, 1, 1.5)]
    points += [(step, 2, value) for step in range(62) for value in (0.0, "NaN")] + [(0, 2, "NaN"), (0, 2, -0.0)]
    run_id = api.new_run()

    log(api, run_id, *points)
    log(api, run_id, *points[::-1], (2**63 - 1, 2**63 - 1, "NaN"))

    expected = [*dict.fromkeys(points), (2**63 - 1, 2**63 - 1, "NaN")]
    assert history(api, run_id)[0] == expected
    fold_all()
    assert history(api, run_id)[0] == expected
    series = MetricSeries.objects.get()
    assert (series.count, series.is_nan) == (len(expected), True)
    assert (series.minimum, series.minimum_step, series.maximum, series.maximum_step) == (-math.inf, 2, math.inf, 1)


def test_a_history_without_max_results_is_whole(api):
    run_id = api.new_run()
    for start in range(0, 26_000, 1000):
        log(api, run_id, *((step, 1, 0.5) for step in range(start, start + 1000)))

    points, token = history(api, run_id)
    assert (len(points), token) == (26_000, None)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"timestamp": -1}, "nonnegative"),
        ({"timestamp": None}, "parameter 'metrics[1].timestamp'"),
        ({"value": "high"}, "Invalid value \"high\" for parameter 'metrics[1].value'"),
        ({"value": True}, "parameter 'metrics[1].value'"),
        ({"step": 1.5}, "parameter 'metrics[1].step'"),
        ({"key": "k" * 251}, "maximum length of 250"),
    ],
)
def test_one_bad_point_fails_its_batch(api, change, words):
    run_id, good = api.new_run(), {"key": "m", "value": 1, "timestamp": 1}

    with nothing_stored():
        assert_invalid(api.call("POST", "runs/log-batch", run_id=run_id, metrics=[good, good | change]), words)


def test_a_point_sent_again_for_a_model_is_linked_but_not_doubled(api):
    run_id = api.new_run()
    model_id = api.post("logged-models", experiment_id="0")["model"]["info"]["model_id"]
    log(api, run_id, (0, 1, "NaN"))
    for _ in range(2):
        log(api, run_id, (0, 1, "NaN"), model_id=model_id)

    assert history(api, run_id)[0] == [(0, 1, "NaN")]
    assert api.get(f"logged-models/{model_id}")["model"]["data"]["metrics"] == [
        {"key": "m", "value": "NaN", "timestamp": 1, "step": 0, "model_id": model_id, "run_id": run_id}
    ]


def test_a_model_keeps_the_same_figure_for_each_dataset(api):
    run_id = api.new_run()
    model_id = api.post("logged-models", experiment_id="0")["model"]["info"]["model_id"]
    # The longest of each, which PostgreSQL must be able to index.
    key, names = (wide := "".join(map(chr, range(0x20000, 0x28000, 65))))[:250], ["train", "test", wide[:500]]
    for name in names * 2:
        log(api, run_id, (0, 1, 1.0), key=key, model_id=model_id, dataset_name=name)

    assert [each["dataset_name"] for each in api.get(f"logged-models/{model_id}")["model"]["data"]["metrics"]] == names


def test_a_point_for_an_unknown_model_is_refused(api):
    run_id = api.new_run()

    with nothing_stored():
        response = api.call("POST", "runs/log-metric", run_id=run_id, key="m", value=1, timestamp=1, model_id="m-0")
    assert_missing(response, "Logged model with ID 'm-0' not found")
