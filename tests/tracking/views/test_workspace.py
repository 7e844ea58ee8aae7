import json
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from projects.models import Role
from tests.support.factories import add_candidate, upload_files
from tests.support.pages import cells_of, column, html_of, signed_in, text_of
from tests.support.panels import ML, panel_csv, panel_data, panel_response, spec
from tracking.models import Candidate
from tracking.services.candidates import move_candidate
from tracking.services.experiments import create_experiment
from tracking.views.panels import KINDS
from tracking.workspace.view import View

CHARTS = f"{ML}/experiments/0/charts"
FINE_TUNE = ["loss", "eval_loss", "eval_f1", "epoch", "learning_rate", "system/cpu", *(f"grad/{n}" for n in range(60))]


@pytest.fixture
def client(project):
    return signed_in(project, Role.GUEST)


@pytest.fixture
def sweep(actor):
    for at in range(24):
        lr, width = (0.001, 0.01, 0.1)[at % 3], (16, 64)[at // 3 % 2]
        metrics = {"val/loss": [9, abs(at % 3 - 1) + at % 5 / 10], "latency": width + at / 100}
        add_candidate(actor, f"c{at}", metrics, {"lr": lr, "width": width, "seed": at // 6, "name": "<i>"})


def shelves(response):
    html_of(response)
    found = response.context["workspace"].shelves
    return {each.section.name: each.cards and [card.heading for card in each.cards] for each in found}


def test_the_objective_and_the_losses_come_first_and_details_are_folded(actor, client):
    add_candidate(actor, "run", {key: [1, 2] for key in FINE_TUNE})
    for page in CHARTS, f"{ML}/candidates/1":
        assert list(shelves(client.get(page)).items()) == [
            ("Main", ["eval_f1", "eval_loss, loss"]),
            ("Other metrics", ["epoch", "learning_rate"]),
            ("grad/", None),
            ("system/", None),
        ]
    opened = shelves(client.get(CHARTS, {"open": "grad/", "part": "3:grad/", "closed": "Main"}))
    assert (opened["Main"], opened["grad/"]) == (None, [f"grad/{n}" for n in range(48, 60)])


@pytest.mark.parametrize(
    ("find", "found"),
    [
        ("LOSS eval", ["eval_loss"]),
        ("loss -eval", ["loss"]),
        (r"^grad/5[89]$", ["grad/58", "grad/59"]),
        ("e*_f1", ["eval_f1"]),
    ],
)
def test_panels_are_found_by_words_or_an_expression(actor, client, find, found):
    add_candidate(actor, "run", dict.fromkeys(FINE_TUNE, 1))
    response = client.get(CHARTS, {"find": find})
    assert shelves(response) == {"Found": found}
    [together] = View.of(response.context["workspace"].together()[1:]).panel
    assert panel_data(client, "lines", json.loads(together), c=1)["metrics"] == found


def test_a_page_of_very_many_keys_stays_small_and_finds_the_loss(actor, client):
    add_candidate(
        actor, "run", {f"layer{n // 30}/{n}": [1, 2] for n in range(3000)} | {"validation/total_loss": [2, 1]}
    )
    for page in "experiments/0", "experiments/0/charts", "candidates/1", "candidates/compare?c=1":
        assert len(html_of(response := client.get(f"{ML}/{page}"))) < 150_000
    assert shelves(response)["Main"] == ["validation/total_loss"]


def test_a_wrong_search_or_panel_spoils_nothing_else(actor, client):
    add_candidate(actor, "run", {"loss": [1, 2]})
    response = client.get(
        CHARTS, {"find": "(", "panel": ["{", spec("none"), spec("lines", {"y_min": "x"}), spec("lines")]}
    )
    assert (response.text.count("cannot be read"), "no regular expression" in response.text) == (3, True)
    assert shelves(response) == {"Main": ["loss"]}


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_panel_shows_the_code_that_fills_it_and_any_panel_can_be_edited(actor, client, kind):
    add_candidate(actor, "run")
    nobody = {"filter": "nobody"} if kind == "leaderboard" else {}
    assert "mlflow.log_" in panel_response(client, kind, experiment=0, **nobody).text
    for page in "panel", "panel/edit":
        html_of(client.get(f"{ML}/{page}", {"experiment": 0, "show": spec(kind)}))


@pytest.mark.parametrize("kind", KINDS)
def test_every_panel_takes_messy_candidates(actor, client, kind):
    values = [float("nan"), float("inf"), -1e308, 1e308, 0, 5e-324, 1, 1]
    for at, value in enumerate(values):
        status = ("FINISHED", "FINISHED", "RUNNING", "FAILED")[at % 4]
        params = {"lr": value, "<i>": "<i>" * at} if at else {}
        made = add_candidate(actor, "<i>", {"loss": [1, value], "latency": -value}, params, status=status)
        upload_files(actor, made, {"a.png": b"", "a.csv": b"<i>\n<i>"})
    fields = {"lines": {"metrics": ["l*"]}, "media": {"key": "a.png"}, "table": {"key": "a.csv"}}.get(kind)
    for view in (
        {},
        {"group": "seeds"},
        {"x": "metrics.loss", "log_x": 1},
        {"brush": '["params.lr",0,1]', "filter": "a ="},
    ):
        body = panel_response(client, kind, fields, experiment=0, **view).text
        assert kind == "lines" or "<i>" not in body
    assert kind == "histogram" or len(panel_csv(client, kind, fields, experiment=0)) >= 1


def test_editing_a_panel_pins_it_in_the_address(actor, client):
    add_candidate(actor, "run", {"loss": [1, 2], "epoch": [0, 1]})
    query = {"experiment": 0, "smooth": 0.9, "show": spec("lines"), "next": f"{CHARTS}?view=0", "save": 1}
    typed = {"set-metrics": "loss\r\n\r\n val/* ", "set-x": "metrics.epoch", "set-y_min": "0", "set-y_max": "2"}

    address = urlsplit(client.get(f"{ML}/panel/edit", query | typed)["Location"])

    pinned = {"metrics": ["loss", "val/*"], "x": "metrics.epoch", "y_min": 0.0, "y_max": 2.0}
    assert (address.path, View.of(address.query)) == (CHARTS, View(smooth=0.9, panel=(spec("lines", pinned),)))
    assert "must be below" in html_of(client.get(f"{ML}/panel/edit", query | typed | {"set-y_max": "-1"}))


def test_a_candidate_keeps_its_colour_in_any_order(client, sweep):
    def colours(**query):
        lines = panel_data(client, "lines", {"metrics": ["val/loss"]}, **query)["lines"]
        return {line["members"][0]: line["colour"] for line in lines}

    every = colours(experiment=0, lines=50)
    assert colours(experiment=0, sort="-params.lr").items() <= every.items()
    assert colours(c=[7, 3]) == {7: every[7], 3: every[3]}
    assert f'<h1><i class="swatch c{every[7]}">' in client.get(f"{ML}/candidates/7").text


def test_a_brush_filters_the_table_and_dims_the_other_lines(client, sweep):
    brushes = {"brush": ['["params.lr",0.005,0.05]', '["params.width","64"]', '["metrics.val/loss",0,0.15]', "x"]}
    assert column(client.get(f"{ML}/experiments/0/sweep", brushes), "Candidate") == ["c10", "c16"]
    lines = panel_data(client, "parallel", experiment=0, **brushes)["lines"]
    assert (len(lines), {line["iid"] for line in lines if line["shade"] != "out"}) == (24, {11, 17})


def test_a_sweep_says_what_mattered_and_shows_its_front_and_its_records(client, sweep):
    effects = panel_data(client, "importance", experiment=0)["effects"]
    assert [(each["key"], each["verdict"], each["best"]) for each in effects] == [
        ("lr", "matters", "0.01"), ("width", "no clear effect", "")
    ]  # fmt: skip
    assert "Too few runs" in panel_response(client, "importance", experiment=0, filter="params.seed = 0").text
    front = [row[1] for row in panel_csv(client, "scatter", {"x": "metrics.latency"}, experiment=0) if row[-1] == "1"]
    assert front == ["c0", "c1", "c10"]
    assert [row[1] for row in panel_csv(client, "progress", experiment=0) if row[-1] == "1"] == ["c0", "c1", "c10"]


def test_the_scatter_plot_opens_on_the_param_that_matters(actor, client):
    for at in range(30):
        add_candidate(actor, "run", {"loss": at % 3 + at * 7 % 10 / 100}, {"decay": at * 11 % 31 / 100, "lr": at % 3})
    assert panel_csv(client, "scatter", experiment=0)[0][2] == "lr"


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ([2.0, 2.1, 2.2], "leads by 1 (95% interval: 0.77 to 1.2). More than noise . The seeds tell"),
        ([0.8, 1.3, 1.5], "(95% interval: -0.72 to 0.92). Could be noise . The seeds cannot tell"),
        ([2.0], "nothing says whether that is more than noise"),
    ],
)
def test_the_lead_of_a_group_comes_with_its_interval(actor, client, second, words):
    for lr, losses in enumerate([[1.0, 1.1, 1.2], second]):
        for seed, loss in enumerate(losses):
            add_candidate(actor, "run", {"loss": loss}, {"lr": lr, "seed": seed})
    assert words in text_of(client.get(f"{ML}/experiments/0?group=seeds").text)


def test_compare_puts_what_differs_in_the_order_that_explains_it(actor, api, client):
    for at in range(2):
        metrics = {"val/loss": at, "pinned": at, **{f"grad/{n}": at for n in range(70)}}
        made = add_candidate(actor, "run", metrics, {"lr": at, "same": 1}, tags={"mlflow.source.git.commit": f"c{at}"})
        upload_files(actor, made, {"model/requirements.txt": f"NumPy==1.0\r\nscikit_learn == 1.{at} # why\n".encode()})
        dataset = {"name": "digits", "digest": f"d{at}", "source_type": "local", "source": "x"}
        api.post("runs/log-inputs", run_id=made.eid, datasets=[{"dataset": dataset}])

    rows = cells_of(
        client.get(f"{ML}/candidates/compare", {"c": [1, 2], "panel": spec("lines", {"metrics": ["pinned"]})})
    )

    assert [row[0] for row in rows[1:13]] == [
        "Params", "lr", "Objective and pinned", "val/loss", "pinned", "Code", "Commit", "Data", "digits",
        "Requirements", "scikit-learn", "Other metrics",
    ]  # fmt: skip
    assert rows[11] == ["scikit-learn", "1.0", "1.1"]


def test_the_pulse_changes_with_any_write_to_what_a_page_shows_and_with_no_other(actor, api, client):
    parent = add_candidate(actor, "parent")
    child, other = (
        add_candidate(actor, "child", parent=parent),
        add_candidate(actor, "other", number=api.new_experiment("b")),
    )

    def pulses():
        return [client.get(f"{ML}/pulse", query).json() for query in ({"experiment": 0}, {"c": 1})]

    assert pulses() != pulses()
    Candidate.objects.update(last_activity_at=timezone.now() - timedelta(minutes=1))
    before = pulses()
    api.post("runs/log-metric", run_id=other.eid, key="m", value=1, timestamp=1)
    assert pulses() == before
    api.post("runs/log-metric", run_id=child.eid, key="m", value=1, timestamp=1)
    assert set(pulses()).isdisjoint(before)


def test_a_panel_in_an_unknown_form_is_refused(client, sweep):
    query = {"experiment": 0, "show": spec("lines", {"metrics": ["val/loss"]})}
    response = client.get(f"{ML}/panel", {**query, "as": "json"})
    assert (response.status_code, "not as “json”" in response.text) == (400, True)
    assert client.get(f"{ML}/panel", {**query, "as": "CSV"})["Content-Type"].startswith("text/csv")
    assert client.get(f"{ML}/panel", {**query, "as": ""}).context["card"].heading == "val/loss"


def test_given_lines_draw_only_the_candidates_of_the_experiment_that_is_named(actor, client):
    own, moved = (add_candidate(actor, name, {"loss": [1, 2]}) for name in ("own", "moved"))
    move_candidate(actor, moved.eid, create_experiment(actor, "other"))
    data = panel_data(client, "lines", {"metrics": ["loss"]}, experiment=0, line=[f"{own.iid}:a", f"{moved.iid}:b"])
    assert [line["members"] for line in data["lines"]] == [[own.iid]]
