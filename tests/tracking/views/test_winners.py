"""Inputs on which a page could name the wrong winner, each with the right answer."""

import csv
import io
import re
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects.models import Role
from tests.support.factories import add_candidate
from tests.support.pages import cells_of, column, signed_in, text_of
from tests.support.panels import panel_data
from tracking.models import Candidate, MetricSeries, Param
from tracking.records import Metric
from tracking.services import logging
from tracking.views.cells import shorten_apart
from web.numbers import MISSING

ML = "/team/vision/-/ml"
BOARD = f"{ML}/experiments/0"


@pytest.fixture
def client(project):
    return signed_in(project, Role.DEVELOPER)


def places(response):
    return list(zip(column(response, "Place #"), column(response, "Candidate"), strict=True))


def best_score(client):
    return column(client.get(f"{ML}/experiments"), "Best score")[0]


def exported(client, **query):
    return list(csv.DictReader(io.StringIO(client.get(f"{BOARD}.csv", query).getvalue().decode())))


def add_many(actor, count, metrics, params):
    """Add copies of one finished candidate, in three statements."""
    first = Candidate.objects.get(pk=add_candidate(actor, "many", metrics, params).pk)
    fields = {"project": first.project, "experiment": first.experiment, "start_time": first.start_time}
    copies = Candidate.objects.bulk_create(
        Candidate(**fields, status="FINISHED", eid=f"{first.eid[:20]}{n}", iid=first.iid * 1000 + n)
        for n in range(count - 1)
    )
    Param.objects.bulk_create(Param(owner=each, key=k, value=v) for each in copies for k, v in params.items())
    MetricSeries.objects.bulk_create(
        MetricSeries(candidate=each, key=key, value=value, step=0, timestamp=0, count=1)
        for each in copies
        for key, value in metrics.items()
    )


def test_the_better_evaluation_wins(client, actor):
    for name, value in (("good", 0.75), ("bad", 0.25)):
        add_candidate(actor, name, {"correctness/mean": value, "latency/mean": value})
    assert places(client.get(BOARD)) == [("★", "good"), ("2", "bad")]
    assert best_score(client) == "0.7500"


def test_an_unknown_metric_has_no_winner_until_someone_says_which_way_is_better(client, actor, project):
    for value in (2, 1):
        add_candidate(actor, str(value), {"zork": value, "zorn": value}, {"lr": value})
    for page in (BOARD, f"{BOARD}?group=seeds", f"{BOARD}/charts", f"{ML}/candidates/compare?c=1&c=2"):
        assert not re.search(r'[★☆]|class="best|The best \d|leads by', client.get(page).text), page
    assert [row["place"] for row in exported(client)] == ["", ""]
    assert best_score(client) == "Higher or lower?"
    guest = signed_in(project, Role.GUEST)
    assert "?objective=zork&amp;direction=maximize" in guest.get(BOARD).text

    client.post(f"{BOARD}/objective", {"metric": "zork", "direction": "maximize"})
    assert places(guest.get(BOARD)) == [("★", "2"), ("2", "1")]
    client.post(f"{BOARD}/objective", {"metric": "zorn", "direction": "minimize", "summary": "last"})
    assert best_score(client) == "1"
    assert places(guest.get(BOARD, {"objective": "zork"}))[0] == ("★", "2")


def test_a_new_objective_keeps_the_direction_that_a_script_set_for_the_old(client, actor, api):
    for value in (2, 1):
        add_candidate(actor, str(value), {"zork": value, "loss": value})
    for key, value in {"metric": "zork", "direction": "maximize"}.items():
        api.post("experiments/set-experiment-tag", experiment_id="0", key=f"shortlist.objective.{key}", value=value)
    client.post(f"{BOARD}/objective", {"metric": "loss", "direction": "minimize", "summary": "last"})
    assert places(client.get(BOARD))[0] == ("★", "1")
    assert places(client.get(BOARD, {"objective": "zork"}))[0] == ("★", "2")
    client.post(f"{BOARD}/objective", {"metric": "loss", "direction": "maximize"})
    assert places(client.get(BOARD))[0] == ("★", "2")


def test_the_menu_carries_no_direction_over_to_another_metric(client, actor):
    add_candidate(actor, "good", {"val_acc": [0.9, 0.8], "val_loss": [0.1, 0.6]})
    add_candidate(actor, "bad", {"val_acc": [0.1, 0.2], "val_loss": [0.5, 0.4]})
    page = client.get(BOARD, {"objective": "val_acc", "direction": "maximize", "summary": "max"}).text
    menu = {}
    for name, options in re.findall(r'<select id="\w+" name="(\w+)">(.*?)</select>', page):
        menu[name] = (re.search(r'value="(\w*)" selected', options) or re.search(r'value="(\w*)"', options))[1]
    response = client.get(BOARD, menu | {"objective": "val_loss"})
    assert cells_of(response)[1][1:4] == ["★", "good", "0.1000"]


def test_compare_ranks_as_the_view_that_it_came_from(client, actor):
    for name, losses in {"dip": [0.1, 0.9], "steady": [0.5, 0.4], "poor": [0.8, 0.7]}.items():
        add_candidate(actor, name, {"val_loss": losses})
    form = client.get(BOARD, {"objective": "val_loss", "summary": "min"}).text.partition("data-selection>")[2]
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))
    response = client.get(f"{ML}/candidates/compare", fields | {"c": [1, 2, 3]})
    assert cells_of(response)[2] == ["val_loss", "0.1000 (best)", "0.4000 +0.3", "0.7000 +0.6"]
    assert "dip leads by 0.3." in text_of(response.text)


def test_a_group_that_leads_by_its_one_survivor_says_so(client, actor):
    for seed, (loss, status) in enumerate([(0.3, "FINISHED"), (0.9, "FAILED"), (float("nan"), "FINISHED")]):
        add_candidate(actor, "a", {"loss": loss}, {"lr": 1, "seed": seed}, status=status)
    add_candidate(actor, "b", {"loss": 0.5}, {"lr": 2, "seed": 0})
    assert "more than noise. 2 of 3 failed" in text_of(client.get(BOARD, {"group": "seeds"}).text)


def test_unfinished_members_are_counted_apart(client, actor):
    for seed, (loss, status) in enumerate([(0.30, "FINISHED"), (0.31, "FINISHED"), (2, "RUNNING")]):
        add_candidate(actor, "a", {"loss": loss}, {"lr": 1, "seed": seed}, status=status)
    add_candidate(actor, "b", {"loss": 0.51}, {"lr": 2, "seed": 0})
    add_candidate(actor, "no score", {}, {"lr": 2, "seed": 1})
    response = client.get(BOARD, {"group": "seeds"})
    assert cells_of(response) == [
        ["Place #", "param lr", "metric loss", "Count", "Unfinished", "Failures"],
        ["☆", "1", "0.3050 ± 0.0071", "3 candidates", "1", "0"],
        ["2", "2", "0.5100 (of 1)", "2 candidates", "0", "0"],
    ]
    assert "Provisional Its mean leaves out 1 unfinished member." in text_of(response.text)
    first = exported(client, group="seeds")[0]
    assert float(first.pop("metrics.loss.deviation")) == pytest.approx(0.00707107)
    assert first == {
        "place": "1",
        "count": "3",
        "unfinished": "1",
        "failures": "0",
        "params.lr": "1",
        "metrics.loss.mean": "0.305",
        "metrics.loss.count": "2",
    }


def test_failed_and_infinite_scores_have_no_place_and_a_running_leader_is_provisional(client, actor):
    add_candidate(actor, "failed", {"loss": 0.05}, {"lr": 1}, status="FAILED")
    add_candidate(actor, "infinite", {"loss": -inf}, {"lr": 2})
    assert "There is no winner" in client.get(BOARD).text
    add_candidate(actor, "sound", {"loss": 0.2}, {"lr": 3})
    assert places(client.get(BOARD)) == [("★", "sound"), ("", "infinite"), ("", "failed")]
    assert [dot["iid"] for dot in panel_data(client, "scatter", experiment=0)["dots"] if dot["is_marked"]] == [3]
    assert best_score(client) == "0.2000"
    add_candidate(actor, "running", {"loss": 0.1}, status="RUNNING")
    response = client.get(BOARD)
    assert places(response)[:2] == [("☆", "running"), ("2", "sound")]
    assert "Provisional It has not finished. Of those that finished, sound is first" in text_of(response.text)
    assert best_score(client) == "so far 0.1000"


def test_the_objective_and_the_seeds_are_judged_from_all_candidates(client, actor):
    add_many(actor, 60, {"train_loss": 1}, {"smoke": "yes"})
    for seed in "01":
        add_many(actor, 300, {"val_loss": 1, "train_loss": 1}, {"seed": seed})
    add_many(actor, 150, {"train_loss": 1}, {"smoke": "yes"})
    assert column(client.get(f"{ML}/experiments"), "Objective") == ["val_loss"]
    response = client.get(BOARD, {"group": "seeds"})
    assert column(response, "Count") == ["600 candidates", "210 candidates"]


def test_runs_that_have_not_reached_their_validation_do_not_change_the_objective(client, actor):
    add_candidate(actor, "done", {"train_loss": 1, "val_loss": 1})
    for status in ("RUNNING", "RUNNING", "FAILED", "FAILED"):
        add_candidate(actor, "early", {"train_loss": 0.5}, status=status)
    assert places(client.get(BOARD))[0] == ("★", "done")


@pytest.mark.parametrize(
    ("times", "shown"),
    [((0, 10, 20), "0.9000"), ((6, 16, 26), "0.9000"), ((-6, 4, 14), "0.9000"), ((21, 22, 23), "<i>0.6000</i>")],
    ids=["together", "after", "before", "unrelated"],
)
def test_without_steps_the_time_pairs_other_metrics_with_the_best(client, actor, times, shown):
    made = add_candidate(actor, "stepless")
    points = [Metric("val_loss", loss, 100 + time) for loss, time in zip((1, 0.2, 0.8), (0, 10, 20), strict=True)]
    points += [Metric("val_acc", acc, 100 + time) for acc, time in zip((0.5, 0.9, 0.6), times, strict=True)]
    logging.log_batch(actor, made.eid, metrics=points)
    view = {"objective": "val_loss", "summary": "min"}
    assert f">{shown}</td>" in client.get(BOARD, view).text
    assert column(client.get(BOARD, view | {"group": "seeds"}), "metric val_acc") == [text_of(shown)]
    assert float(exported(client, **view)[0]["metrics.val_acc"]) == float(text_of(shown))


def test_a_runs_own_name_and_folders_do_not_split_its_group(client, actor):
    for lr in (1, 2):
        for seed in range(3):
            own = dict.fromkeys(("output_dir", "logging_dir", "run_name"), f"out/{lr}-{seed}")
            add_candidate(actor, "c", {"eval_loss": lr}, {"learning_rate": lr, "seed": seed, **own})
    response = client.get(BOARD, {"group": "seeds"})
    assert [row[:4] for row in cells_of(response)[1:]] == [
        ["★", "1", "1 ± 0", "3 candidates"],
        ["2", "2", "2 ± 0", "3 candidates"],
    ]
    assert "its place: logging_dir, output_dir, run_name" in text_of(response.text)


def test_a_name_that_seeds_share_or_a_path_that_is_read_is_configuration(client, actor):
    for loss, (name, data) in enumerate([("lora", "a"), ("full", "a"), ("full", "b")]):
        for seed in range(2):
            add_candidate(actor, "c", {"loss": loss}, {"run_name": name, "data_dir": data, "seed": seed})
    rows = cells_of(client.get(BOARD, {"group": "seeds"}))[1:]
    assert [row[1:3] for row in rows] == [["a", "lora"], ["a", "full"], ["b", "full"]]


def test_scores_that_differ_by_rounding_tie(client, actor):
    for loss in (0.3, 0.1 + 0.2, 0.5):
        add_candidate(actor, "c", {"loss": loss})
    response = client.get(BOARD)
    assert column(response, "Place #") == ["★", "★", "3"]
    assert column(response, "metric loss") == ["0.3000", "0.3000", "0.5000"]
    assert "shares the first place" in response.text


def test_what_tells_rows_apart_is_shown(client, actor):
    for loss, (first, ninth) in enumerate([(0, 0), (0, 1), (1, 1)]):
        add_candidate(actor, "c", {"loss": loss}, {f"p{n}": first for n in (*range(1, 9), 99)} | {"p9": ninth})
    for view in ({}, {"group": "seeds"}):
        response = client.get(BOARD, view)
        assert column(response, "param p9") == ["0", "1", "1"]
        assert "param p99" not in cells_of(response)[0]


def test_params_are_shown_as_logged_and_cut_where_they_are_alike(client, actor):
    for n in range(3):
        path = f"/mnt/{'shared/' * 20}fold{n}.csv"
        add_candidate(actor, path, {"loss": n}, {"stamp": f"20240215.090{n}", "lr": f"0.00010000{n}", "data": path})
    response = client.get(BOARD)
    assert column(response, "param stamp") == ["20240215.0900", "20240215.0901", "20240215.0902"]
    assert column(response, "param lr")[1] == "0.000100001"
    for heading in ("param data", "Candidate"):
        assert [text[-9:] for text in column(response, heading)] == ["fold0.csv", "fold1.csv", "fold2.csv"]


@pytest.mark.once
@given(st.lists(st.lists(st.sampled_from(["a", "b", "/", "x" * 30, "shared/" * 9]), max_size=6).map("".join)))
def test_texts_that_differ_never_read_alike(texts):
    assert len(set(shorten_apart(texts))) == len(set(texts))


def test_the_csv_of_a_tree_has_the_rows_of_the_page(client, actor):
    add_candidate(actor, "alone", {"loss": 2})
    add_candidate(actor, "child", {"loss": 1}, parent=add_candidate(actor, "top"))
    rows = exported(client, group="tree")
    assert [(row["name"], row["depth"]) for row in rows] == [("top", "0"), ("child", "1"), ("alone", "0")]


def test_a_resumed_run_has_no_duration(client, actor, api):
    made = add_candidate(actor, "resumed", {"loss": 1})
    api.post("runs/update", run_id=made.eid, status="KILLED", end_time=made.start_time + 65_000)
    assert column(client.get(BOARD, {"filter": "duration > 0"}), "Duration") == ["1m 5s"]
    api.post("runs/update", run_id=made.eid, status="RUNNING")
    assert column(client.get(BOARD), "Duration") == [MISSING]
    assert column(client.get(BOARD, {"filter": "duration > 0"}), "Duration") == []
    assert "1m 5s" not in client.get(f"{ML}/candidates/1").text
    assert exported(client)[0]["end_time"] == ""


def test_scores_on_different_data_have_no_winner_until_one_dataset_is_chosen(client, actor, api):
    for name, digest, context in [("1", "a", "eval"), ("2", "a", "eval"), ("3", "c", "training"), ("4", "b", "test")]:
        if name == "4":
            assert best_score(client) == "3"
        dataset = {"name": "dataset", "digest": digest, "source_type": "code", "source": "{}"}
        used = {"dataset": dataset, "tags": [{"key": "mlflow.data.context", "value": context}]}
        api.post("runs/log-inputs", run_id=add_candidate(actor, name, {"accuracy": int(name)}).eid, datasets=[used])
    response = client.get(BOARD)
    assert column(response, "Place #") == [""] * 4
    assert best_score(client) == MISSING
    assert "(best)" not in client.get(f"{ML}/candidates/compare?c=1&c=4").text
    link = re.search(r'href="(\?filter=datasets[^"]*)"', response.text)[1]
    assert places(client.get(BOARD + link)) == [("★", "2"), ("2", "1")]
