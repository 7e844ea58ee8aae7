import csv
import io
import re
from datetime import timedelta
from html import unescape
from math import inf, nan

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from projects.models import Role
from tests.support.factories import add_candidate
from tests.support.pages import cells_of, column, signed_in, text_of
from tests.support.panels import panel_data
from tracking.models import Candidate, ExperimentTag
from tracking.series.fold import fold_all
from tracking.services.experiments import create_experiment
from tracking.views.toolbar import Toolbar
from web.numbers import MISSING

ML = "/team/vision/-/ml"
BOARD = f"{ML}/experiments/0"


@pytest.fixture
def client(project):
    return signed_in(project, Role.DEVELOPER)


@pytest.fixture
def sweep(actor):
    """The best single score is a lucky seed of the worse learning rate."""
    parent = add_candidate(actor, "sweep")
    for lr, losses in {"0.01": [0.1, 0.9], "1e-05": [0.3, 0.4]}.items():
        for seed, loss in enumerate(losses):
            params = {"lr": lr, "seed": seed, "optimizer": "adam"}
            add_candidate(actor, f"{lr}/{seed}", {"val/loss": [1, loss], "system/cpu": 5}, params, parent=parent)
    params = {"lr": "1e-05", "seed": 2, "optimizer": "adam"}
    add_candidate(actor, "crash", {"val/loss": 7}, params, parent=parent, status="FAILED")


def names(client, **query):
    return column(client.get(BOARD, query), "Candidate")


def test_it_opens_ranked_with_what_varies_and_says_who_won(client, sweep):
    response = client.get(BOARD)
    headings, best, *_ = cells_of(response)
    assert headings[2:7] == ["Candidate", "metric val/loss", "param lr", "param seed", "Status"]
    assert best[1:6] == ["★", "0.01/0", "0.1000", "0.01", "0"]
    assert "0.01/0 leads by 0.2." in text_of(response.text)


def test_an_empty_experiment_shows_how_to_fill_it(client, project):
    assert f"/api/v4/projects/{project.pk}/ml/mlflow" in client.get(BOARD).text


def test_params_sort_as_numbers(client, actor):
    for lr in ("0.01", "1e-05", "10", "9"):
        add_candidate(actor, lr, params={"lr": lr})
    assert names(client, sort="params.lr") == ["1e-05", "0.01", "9", "10"]


def test_nan_then_missing_come_last_both_ways_and_their_pages_load(client, actor):
    for name, metrics in {
        "none": {},
        "nan": {"loss": nan},
        "2": {"loss": 2},
        "1": {"loss": 1},
        "∞": {"loss": inf},
    }.items():
        assert client.get(f"{ML}/candidates/{add_candidate(actor, name, metrics).iid}").status_code == 200
    assert names(client, sort="metrics.loss") == ["1", "2", "∞", "nan", "none"]
    assert names(client, sort="-metrics.loss") == ["∞", "2", "1", "nan", "none"]


def test_with_the_lowest_value_other_metrics_are_read_at_that_step(client, actor):
    add_candidate(actor, "overfit", {"loss": [0.9, 0.1, 0.8], "acc": [0.1, 0.95, 0.3], "test": 0.5})
    add_candidate(actor, "steady", {"loss": [0.9, 0.5, 0.4], "acc": [0.1, 0.4, 0.6], "test": 0.25})
    view = {"objective": "loss", "direction": "minimize", "summary": "min"}
    assert cells_of(client.get(BOARD, view))[1][2:7] == ["overfit", "0.1000", "1", "0.9500", "0.5000"]
    assert names(client, **view, sort="-metrics.acc") == ["overfit", "steady"]
    assert names(client, sort="-metrics.acc") == ["steady", "overfit"]


def test_a_saved_objective_holds_for_everyone(client, project, sweep):
    client.post(f"{BOARD}/objective", {"metric": "val/loss", "direction": "maximize", "summary": "last"})
    assert ExperimentTag.objects.get(key="shortlist.objective.direction").value == "maximize"
    assert names(signed_in(project, Role.GUEST))[0] == "0.01/1"
    assert column(client.get(f"{ML}/experiments"), "Best score") == ["0.9000"]


def test_the_filter_takes_comparisons_or_a_name(client, sweep):
    assert names(client, filter="metrics.val/loss < 0.35 AND params.lr < 0.001") == ["1e-05/0"]
    assert names(client, filter=" CRA ") == ["crash"]


def test_every_example_is_a_filter_that_works(client, sweep):
    examples = Toolbar(client.get(BOARD).context["board"]).examples()
    assert len(examples) == 4
    assert not any(client.get(BOARD, {"filter": each}).context["board"].problem for each in examples)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("metrics.val_los < 1", "Did you mean metrics.val/loss < 1 ?"),
        ("metrics.lr>0", "Did you mean params.lr>0 ?"),
        ("seed = 1", "Did you mean params.seed = 1 ?"),
        ("status = 'failed'", "A status is one of RUNNING"),
        ("params.optimizer = adam", "At “adam”: Expected a number, or text in quotes"),
        ("metrics.val/loss", "The filter ends too early"),
    ],
)
def test_a_wrong_filter_stays_and_says_what_to_change(client, sweep, typed, words):
    response = client.get(BOARD, {"filter": typed})
    assert words in text_of(response.text)
    assert response.context["board"].filter == typed


def test_columns_can_be_chosen(client, sweep):
    assert cells_of(client.get(BOARD, {"column": "params.optimizer"}))[0][3:5] == ["metric val/loss", "param optimizer"]
    assert "metric system/cpu" in cells_of(client.get(BOARD, {"all": 1}))[0]


def test_groups_over_seeds_leave_failures_out_of_the_mean(client, sweep):
    response = client.get(BOARD, {"group": "seeds"})
    assert cells_of(response)[1:] == [
        ["★", "1e-05", "0.3500 ± 0.071", "3 candidates", "1"],
        ["2", "0.01", "0.5000 ± 0.57", "2 candidates", "0"],
    ]
    assert "cannot tell the first two apart" in response.text
    assert names(client, group="seeds", within=2) == ["0.01/0", "0.01/1"]


def test_groups_by_parent_or_by_chosen_params(client, sweep):
    assert cells_of(client.get(BOARD, {"group": "parent"}))[1:] == [
        ["★", "sweep", "0.4250 ± 0.34", "5 candidates", "1"]
    ]
    by_seed = client.get(BOARD, {"group": "params", "by": "seed", "sort": "-params.seed"})
    assert column(by_seed, "param seed") == ["2", "1", "0"]


def test_groups_differ_by_any_param_even_one_that_is_missing_or_swapped(client, actor):
    for loss, params in enumerate(
        [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2, "b": 1}, {"a": 1}, {"a": 1, "b": ""}, {}]
    ):
        add_candidate(actor, "c", {"loss": loss}, params | {"seed": loss})
    for view in ({"group": "seeds"}, {"group": "params", "by": ["a", "b"]}):
        assert [row[1:4] for row in cells_of(client.get(BOARD, view))[1:]] == [
            ["1", "2", "0.5000 ± 0.71"],
            ["2", "1", "2.000"],
            ["1", MISSING, "3.000"],
            ["1", "", "4.000"],
            [MISSING, MISSING, "5.000"],
        ]


def test_groups_average_many_metrics_at_each_members_best_step(client, actor):
    others = {f"m{at:02}": [at, at + 1, 99] for at in range(30)}
    add_candidate(actor, "early", {"loss": [1, 2, 3], "once": 4, "odd": [inf, 0, 0], **others}, {"lr": 1})
    add_candidate(actor, "late", {"loss": [3, 2, 3], "once": 6, "odd": [0, -inf, 0], **others}, {"lr": 1})
    response = client.get(BOARD, {"group": "seeds", "objective": "loss", "summary": "min", "all": 1})
    means = [column(response, f"metric {key}")[0] for key in ("loss", "m00", "m29", "once", "odd")]
    assert means == ["1.500 ± 0.71", "0.5000 ± 0.71", "29.50 ± 0.71", "5 ± 1.4", "NaN"]


@pytest.mark.parametrize(("direction", "places"), [("minimize", "★ ★ 3 4"), ("maximize", "★ 2 3 3")])
def test_equal_scores_share_a_place(client, actor, direction, places):
    for loss in (1, 2, nan, 1, 3):
        add_candidate(actor, "c", {"loss": loss})
    assert column(client.get(BOARD, {"objective": "loss", "direction": direction}), "Place #") == [*places.split(), ""]


@pytest.mark.parametrize(("direction", "places"), [("minimize", "★ ★ 3 4"), ("maximize", "★ 2 3 3")])
def test_equal_means_share_a_place(client, actor, direction, places):
    for lr, loss in enumerate((1, 2, nan, 1, 3)):
        add_candidate(actor, "c", {"loss": loss}, {"lr": lr})
    response = client.get(BOARD, {"objective": "loss", "direction": direction, "group": "seeds"})
    assert [row[0] for row in cells_of(response)[1:]] == [*places.split(), ""]


@pytest.mark.parametrize(("loss", "params"), [(1, {"lr": 1, "n_trials": 3}), (0, {}), ([], {"lr": 1})])
def test_a_sweeps_parent_is_no_configuration(client, actor, loss, params):
    study = add_candidate(actor, "study", {"loss": loss}, params)
    for lr, loss in ((1, 1), (1, 3), (2, 5)):
        add_candidate(actor, "trial", {"loss": loss}, {"lr": lr, "epochs": 40, "seed": loss}, parent=study)
    for view in ({"group": "seeds"}, {"group": "params", "by": "lr"}):
        assert [row[:3] for row in cells_of(client.get(BOARD, view))[1:]] == [
            ["★", "1", "2 ± 1.4"],
            ["2", "2", "5"],
        ]


def test_a_trial_with_folds_below_it_is_a_configuration(client, actor):
    trial = add_candidate(actor, "trial", {"loss": 2}, {"lr": 1})
    for loss in (1, 3):
        add_candidate(actor, "fold", {"loss": loss}, parent=trial)
    assert "1" in column(client.get(BOARD, {"group": "seeds"}), "param lr")


def test_the_scatter_marks_all_that_share_the_best_score(client, actor):
    for lr, loss in enumerate((1, 2, 1)):
        add_candidate(actor, "c", {"loss": loss}, {"lr": lr})
    assert [dot["iid"] for dot in panel_data(client, "scatter", experiment=0)["dots"] if dot["is_marked"]] == [3, 1]


def test_the_scatter_opens_on_the_param_with_the_most_numbers(client, actor):
    for n in range(4):
        add_candidate(actor, "c", {"loss": n}, {"augment": n < 2, "depth": n % 2, "folder": f"a{n}", "lr": n % 3})
    assert panel_data(client, "scatter", experiment=0)["x"] == "params.lr"
    repeats = [add_candidate(actor, "c", {"loss": n}, {"epochs": 3, "seed": n}).iid for n in range(2)]
    assert panel_data(client, "scatter", c=repeats)["x"] == "params.seed"


def test_a_family_stands_where_its_best_member_does(client, actor):
    add_candidate(actor, "alone", {"loss": 2})
    top = add_candidate(actor, "top")
    add_candidate(actor, "worse", {"loss": 3}, parent=top)
    add_candidate(actor, "fold", {"loss": 1}, parent=add_candidate(actor, "trial", parent=top))
    assert names(client, group="tree") == ["top", "trial", "fold", "worse", "alone"]
    assert column(client.get(f"{ML}/candidates/{top.iid}"), "Candidate") == ["fold", "worse", "trial"]


def test_a_quiet_candidate_is_silent_unless_a_descendant_is_active(client, actor):
    add_candidate(actor, "dead", status="RUNNING")
    top = add_candidate(actor, "top", status="RUNNING")
    add_candidate(actor, "busy", parent=add_candidate(actor, "middle", parent=top), status="RUNNING")
    Candidate.objects.exclude(name="busy").update(last_activity_at=timezone.now() - timedelta(hours=2))
    assert column(client.get(BOARD, {"sort": "run_name"}), "Status") == ["Running", "Silent", "Finished", "Running"]
    assert "may have died" in client.get(f"{ML}/candidates/1").text
    assert "may have died" not in client.get(f"{ML}/candidates/2").text


def test_csv_has_the_filtered_rows_whole_and_no_formula(client, actor):
    add_candidate(actor, "=1+1", {"loss": 0.1 + 0.2}, {"loss": "@cmd", "shift": -1})
    add_candidate(actor, "other", {"loss": 5})
    response = client.get(f"{BOARD}.csv", {"filter": "metrics.loss < 1"})
    (row,) = csv.DictReader(io.StringIO(response.getvalue().decode()))
    assert (row["name"], row["params.loss"], row["params.shift"]) == ("'=1+1", "'@cmd", "-1")
    assert row["metrics.loss"] == "0.30000000000000004"
    assert client.get(f"{BOARD}.csv", {"filter": "a ="}).status_code == 400


def test_pages_neither_skip_nor_repeat(client, actor):
    for number in range(53):
        add_candidate(actor, str(number), {"loss": number // 10})
    assert sorted(map(int, names(client) + names(client, page=2))) == list(range(53))


PAGES = [
    "experiments",
    "experiments/0?all=1",
    "experiments/0?group=seeds",
    "experiments/0?group=parent",
    "experiments/0?group=tree&objective=loss&summary=min",
    "experiments/0/charts",
    "experiments/0/charts?group=seeds",
    "candidates/1",
    "candidates/2",
]


def test_the_number_of_queries_does_not_grow_with_the_rows(client, actor, api):
    parent = add_candidate(actor, "parent")

    def add_and_count(rows):
        for row in range(rows):
            add_candidate(actor, "c", {"loss": [1, row], f"m{row}": 1}, {"lr": row, f"p{row}": 1}, parent=parent)
            add_candidate(actor, "c", {"loss": row}, number=api.new_experiment(f"{rows}-{row}"))
        every = "&".join(f"c={each.iid}" for each in parent.children.all())
        counts = []
        fold_all()
        for page in [*PAGES, f"candidates/compare?{every}"]:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(f"{ML}/{page}").status_code == 200
            counts.append(len(queries))
        return counts

    assert add_and_count(3) == add_and_count(9)


def test_users_text_stays_text(client, actor):
    text = '"><img src=x>'
    parent = add_candidate(actor, text)
    for value in (1, 2):
        tags = {text: text, "mlflow.note.content": text, "mlflow.source.name": text}
        add_candidate(actor, text, {text: [1, value]}, {text: text * value**3}, tags=tags, parent=parent)
    for page in [*PAGES, "candidates/compare?c=2&c=3", "candidates/delete?c=2"]:
        assert "<img src=x" not in client.get(f"{ML}/{page}").text, page


@pytest.mark.parametrize(
    "query",
    [
        "page=x&sort=nonsense&group=what&within=y&column=z&lines=7",
        "page=999&sort=-duration&group=seeds&within=999",
        "sort=metrics.none&objective=none&summary=max&group=parent",
        "group=params&by=none&param=none&metric=none&log_param=1",
        "filter=params.lr+%3E+1e999&param=optimizer&log_metric=1",
        f"filter={'x' * 3000}",
    ],
    ids=range(6),
)
def test_an_edited_address_still_gives_a_page(client, sweep, query):
    for page in ("experiments?", "experiments/0?", "experiments/0/charts?", "candidates/1?", "candidates/compare?c=2&"):
        assert client.get(f"{ML}/{page}{query}").status_code == 200


def test_the_examples_on_a_later_page_of_groups_come_from_its_own_rows(client, actor, monkeypatch):
    monkeypatch.setattr("tracking.views.board.PAGE_SIZE", 1)
    elsewhere = add_candidate(actor, "elsewhere", params={"lr": "not here"})
    Candidate.objects.filter(pk=elsewhere.pk).update(experiment=create_experiment(actor, "other"))
    for lr in "ab":
        add_candidate(actor, lr, params={"lr": lr})
    response = client.get(BOARD, {"group": "params", "by": "lr", "sort": "params.lr", "page": 2})
    assert "not here" not in response.text
    assert "params.lr = 'b'" in text_of(response.text)


@pytest.mark.parametrize("value", ["inf", "it's", "x" * 200, "1e-05", " 3 "])
def test_the_example_of_a_param_finds_its_candidate(client, actor, value):
    add_candidate(actor, "other", params={"a b": "other"})
    add_candidate(actor, "first", params={"a b": value})
    example = unescape(re.search(r"<code>(params\.`a b`.*?)</code>", client.get(BOARD, {"sort": "run_name"}).text)[1])
    assert names(client, filter=example) == ["first"]


def test_times_of_any_size_sort_and_filter_by_duration(client, actor):
    for name, (start, end) in {"ages": (-(2**63), 2**63 - 1), "brief": (5, 10)}.items():
        Candidate.objects.filter(pk=add_candidate(actor, name).pk).update(start_time=start, end_time=end)
    assert names(client, sort="duration") == ["brief", "ages"]
    assert names(client, filter="duration = 5") == ["brief"]
