"""What Shortlist adds to MLflow's searches, and its errors. tests/parity compares the rest with MLflow itself."""

import pytest

from protocol import limits
from tests.support.api import assert_invalid


@pytest.fixture(params=["few rows", "many rows"])
def runs(api, request, monkeypatch):
    """On SQLite, the two get different SQL."""
    if request.param == "many rows":
        monkeypatch.setattr("tracking.search.compiler.FEW_ROWS", 0)
    for name, loss, params in [
        ("half", 0.5, {"lr": "0.01", "opt": "Adam", "note": "it's 50%_[x]*\\"}),
        ("two", 2, {"lr": "1e-05", "opt": "adamw", "note": "Émile"}),
        ("nan", "NaN", {"lr": "auto", "opt": "sgd", "note": "x" * 150 + "1"}),
        ("none", None, {"note": "x" * 150 + "2"}),
    ]:
        metrics = {} if loss is None else {"loss": loss, "val/mAP50(B)": loss}
        api.new_run(run_name=name, metrics=metrics, params=params, start_time=len(name))


def search(api, filter="", **arguments):
    reply = api.post("runs/search", experiment_ids=["0"], filter=filter, **arguments)
    return [run["info"]["run_name"] for run in reply.get("runs", [])]


@pytest.mark.parametrize(
    ("filter", "found"),
    [
        ("metrics.loss < 0.1", ""),
        ("metrics.loss = 0", ""),
        ("metrics.loss != 0.5", "nan two"),
        ("metrics.loss != 0", "half nan two"),
        ("metrics.loss IS NULL", "none"),
        ("metrics.loss in (0, .5)", "half"),
        ("metrics.`val/mAP50(B)`>1", "two"),
        ("params.lr > 0.001", "half"),
        ("params.lr = 0.00001", "two"),
        ("params.lr != 0.01", "nan two"),
        ("params.lr = '0.010'", ""),
        ("params.opt IN ('Adam', \"sgd\",)", "half nan"),
        ("params.opt NOT IN ('Adam')", "nan two"),
        ("params.opt LIKE 'adam%'", "two"),
        ("params.opt ilike 'ADAM_'", "two"),
        ("params.note ILIKE 'éMILE'", "two"),
        ("params.note LIKE '_mile'", "two"),
        ("params.note = 'it''s 50%_[x]*\\'", "half"),
        ("params.note LIKE '%[x]*\\'", "half"),
        ("params.note LIKE '%.%'", ""),
        pytest.param(f"params.note = '{'x' * 150}2'", "none", id="long"),
        ("params.opt = 'sgd' OR metrics.loss > 1 AND params.opt = 'Adam'", "nan"),
        ("(params.opt = 'sgd' OR metrics.loss > 1) AND params.lr < 1", "two"),
        ("\r\n  Metrics.loss <> 2\tand tags.mlflow.runName = 'half'  ", "half"),
        ("start_time > 3.5", "half none"),
        ("start_time = 3.5", ""),
        ("start_time < 99999999999999999999999", "half nan none two"),
        ("end_time != 1", ""),
        ("iid = 2", "two"),
    ],
)
@pytest.mark.usefixtures("runs")
def test_a_filter_finds_exactly_these(api, filter, found):
    assert sorted(search(api, filter)) == found.split()


@pytest.mark.usefixtures("runs")
def test_nan_and_then_missing_come_last_in_both_directions(api):
    assert search(api, order_by=["metrics.loss"]) == ["half", "two", "nan", "none"]
    assert search(api, order_by=["metrics.loss DESC"]) == ["two", "half", "nan", "none"]


@pytest.mark.usefixtures("runs")
def test_text_sorts_by_its_bytes(api):
    assert search(api, order_by=["params.note"]) == ["half", "nan", "none", "two"]
    assert search(api, order_by=["params.opt desc"]) == ["nan", "two", "half", "none"]


@pytest.mark.parametrize(
    ("filter", "words"),
    [
        ("metrics.loss <", "at its end: Expected a number, or text in quotes"),
        ("params.opt = adam", "at character 14 (adam): Expected a number, or text in quotes"),
        ("params.opt = 'adam", "at character 14"),
        ("metrics.loss 1", "at character 14 (1): Expected a comparison"),
        ("metrics.a > 1 && metrics.b > 1", "at character 15 (&& metrics.b > 1): Expected AND, OR"),
        ("(metrics.a > 1", "at its end: Expected AND, OR or a closing parenthesis"),
        ("metrics.a > 1 AND", "at its end: Expected a field"),
        ("params.a IN ('x' 'y')", "at character 18 ('y')): Expected a comma"),
        ("params.a IN 'x'", "Expected a list in parentheses"),
        ("metrics.a > 1 AND loss > 1", "at character 19 (loss > 1): Invalid attribute key 'loss'"),
        ("metrix.a > 1", "Invalid entity type 'metrix'"),
        ("metrics.a = 'x'", "Expected numeric value"),
        ("metrics.a LIKE 1", "Invalid comparator 'LIKE' for a number"),
        ("params.a > '1'", "leave the quotes out"),
        ("tags.a = 1", "Expected a quoted string value"),
        ("datasets.size = '1'", "Invalid dataset key 'size'"),
    ],
)
def test_an_error_points_at_its_place(api, filter, words):
    assert_invalid(api.call("POST", "runs/search", experiment_ids=["0"], filter=filter), words)


def nested(depth):
    text = "params.opt = 'sgd'"
    for level in range(depth):
        text = f"params.lr {'IS NOT NULL AND' if level % 2 else '< -1 OR'} ({text})"
    return text


@pytest.mark.parametrize(
    ("make", "limit", "words"),
    [
        (
            lambda n: " OR ".join(["params.opt = 'sgd'"] + [f"metrics.k{i} > 0" for i in range(n - 1)]),
            limits.FILTER_TERMS,
            "100 comparisons",
        ),
        (
            lambda n: f"params.opt IN ('sgd'{''.join(f',{str(i)!r}' for i in range(n - 1))})",
            limits.FILTER_VALUES,
            "5000 values",
        ),
        (nested, limits.FILTER_DEPTH, "10 deep"),
        (
            lambda n: f"params.opt ILIKE 'sgd' OR params.note ILIKE '{('%q' * n)[:n]}'",
            limits.FILTER_PATTERN,
            "1000 characters",
        ),
        (lambda n: "params.opt = 'sgd'".ljust(n), limits.FILTER, "100000 characters"),
    ],
)
@pytest.mark.usefixtures("runs")
def test_a_filter_works_up_to_each_limit_and_is_refused_past_it(api, make, limit, words):
    assert search(api, make(limit)) == ["nan"]
    assert_invalid(api.call("POST", "runs/search", experiment_ids=["0"], filter=make(limit + 1)), words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"order_by": ["metrics.a sideways"]}, "ASC or DESC"),
        ({"order_by": ["loss"]}, "Invalid order_by key 'loss'"),
        ({"order_by": ["datasets.name"]}, "many datasets"),
        ({"order_by": ["start_time"] * 11}, "at most 10"),
        ({"max_results": 50_001}, "at most 50000"),
        ({"max_results": 0}, "positive"),
        ({"page_token": "nonsense"}, "Invalid page token"),
        ({"run_view_type": "SOME"}, "ACTIVE_ONLY"),
    ],
)
def test_bad_paging_or_order_is_refused(api, arguments, words):
    assert_invalid(api.call("POST", "runs/search", experiment_ids=["0"], **arguments), words)


def test_a_search_takes_as_many_queries_for_many_runs_as_for_one(api, django_assert_max_num_queries):
    for _ in range(30):
        api.post("runs/outputs", run_id=api.new_run(metrics={"m": 1}, params={"p": "1"}), models=[{"model_id": "m-1"}])

    with django_assert_max_num_queries(10):
        assert len(search(api, "metrics.m > 0")) == 30
