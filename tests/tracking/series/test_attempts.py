"""The pages follow the attempt that went on, and the API stays as MLflow's."""

import math
import random

import pytest

from projects.models import Role
from tests.support.factories import add_candidate
from tests.support.pages import column, signed_in, text_of
from tests.support.panels import ML, panel_csv, panel_data
from tests.support.series import history
from tracking.leaderboard.figures import figures_of
from tracking.leaderboard.objectives import Objective
from tracking.records import Metric
from tracking.series import check, samples
from tracking.series.fold import fold_all
from tracking.services.logging import log_batch


@pytest.fixture
def log(actor):
    """Takes steps and values, in the order in which they happened."""
    made, clock = add_candidate(actor, "resumed"), iter(range(10**9))

    def log(points, key="loss"):
        log_batch(actor, made.eid, metrics=[Metric(key, value, next(clock), step) for step, value in points])

    log.candidate = made
    return log


def counting(candidate, summary):
    return figures_of([candidate.pk], ["loss"], Objective("loss", False, summary))["loss"][candidate.pk]


@pytest.mark.parametrize("folds", [False, True])
def test_an_abandoned_nan_is_neither_the_last_value_nor_on_the_curve(actor, api, project, log, folds):
    add_candidate(actor, "other", {"loss": 0.45})
    log(enumerate([0.9, 0.7, 0.6, 0.1, 5.0, math.nan]))
    log(enumerate([1, 2, 3, 4, 5, 6]), "accuracy")
    log([(2, 0.5), (3, 0.3), (4, 0.4)])
    log([(2, 30), (3, 40), (4, 50)], "accuracy")
    if folds:
        fold_all()
    client, board = signed_in(project, Role.GUEST), f"{ML}/experiments/0"

    assert column(client.get(board, {"objective": "loss"}), "metric loss") == ["0.4000", "0.4500"]
    assert column(client.get(board, {"filter": "metrics.loss < 0.42"}), "Candidate") == ["resumed"]
    at_best = client.get(board, {"objective": "loss", "summary": "min"})
    assert (column(at_best, "metric loss")[0], column(at_best, "metric accuracy")[0]) == ("0.3000", "40")
    assert "0.4000 0.3000 at 3 0.9000 at 0 9" in text_of(client.get(f"{ML}/candidates/1").text)
    assert panel_data(client, "lines", {"metrics": ["loss"]}, c=1)["curves"][0]["1"] == {
        "x": [0, 1, 2, 3, 4],
        "y": [0.9, 0.7, 0.5, 0.3, 0.4],
        "abandoned": [{"x": [2, 3, 4, 5], "y": [0.6, 0.1, 5, None], "marks": [5]}],
    }
    assert [row[-1] for row in panel_csv(client, "lines", {"metrics": ["loss"]}, c=1)[1:]] == list("001111000")

    assert api.run(log.candidate.eid)["data"]["metrics"][1]["value"] == "NaN"
    assert len(history(api, log.candidate.eid, "loss")) == 9
    assert "runs" not in api.post("runs/search", experiment_ids=["0"], filter="metrics.loss < 0.42")


@pytest.mark.parametrize(
    "steps",
    [[0, 1, 2, 3, 0], [0, 1, 2, 3, 0, 0], [0, 1, 2, 3, 1, 4], [3, 1, 2], [0, 0, 0], [0, 0, 1, 1], [0, 1, 2] * 102],
    ids=["a late value", "two without a step", "a correction", "out of order", "no steps", "epochs", "batches"],
)
def test_what_only_looks_like_a_resumption_abandons_nothing(log, steps):
    log([(step, -at) for at, step in enumerate(steps)])
    last = max((step, at) for at, step in enumerate(steps))
    for _ in range(2):
        assert (counting(log.candidate, "last"), counting(log.candidate, "max")[0]) == ((-last[1], last[0]), 0)
        fold_all()


def test_after_a_restart_the_last_value_is_the_new_attempts_and_the_old_extremes_still_count(log):
    log(enumerate([0.9, 0.2, 0.3, math.nan]))
    log(enumerate([0.5, 0.4]))
    assert [counting(log.candidate, each) for each in ("last", "min")] == [(0.4, 1), (0.2, 1)]


@pytest.mark.parametrize("seed", range(8))
def test_any_resumptions_agree_with_replaying_them_however_they_were_folded(log, seed):
    chance, kept = random.Random(seed), []
    for _ in range(chance.randint(2, 4)):
        start = chance.randrange(1, len(kept) - 2) if kept else 0
        attempt = [(step, chance.random()) for step in range(start, start + chance.choice([5, 300, 9000]))]
        kept[start:] = attempt
        cut = chance.randrange(2, len(attempt))
        for part in attempt[:cut], attempt[cut:]:
            log(part)
            if chance.random() < 0.6:
                fold_all()
        values = [(value, step) for step, value in kept]
        assert [counting(log.candidate, each) for each in ("last", "min", "max")] == [
            values[-1],
            min(values),
            max(values),
        ]
        [curve] = samples.sample([log.candidate.pk], ["loss"], axis="step", buckets=20).curves.values()
        assert sum(each.size * each.mean for each in curve.buckets) == pytest.approx(sum(value for value, _ in values))
    assert list(check.series_faults()) == []
