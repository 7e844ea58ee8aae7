"""Generated experiments: every page must give the winner and the figures that a plain reference does."""

import csv
import io
import math
import statistics
from dataclasses import dataclass
from uuid import uuid4

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from projects.models import Role
from tests.support.pages import cells_of, column, signed_in
from tracking.records import Metric
from tracking.series.fold import fold
from tracking.services import candidates, experiments, logging
from web.numbers import MISSING

ML = "/team/vision/-/ml"
HIGHER_IS_BETTER = {"val_loss": False, "val_acc": True, "zork": None}


@dataclass(eq=False)
class Run:
    status: str
    lr: int
    was_resumed: bool
    steps: str
    epochs: list
    """Each is the objective's value, and that of the metric `other`."""
    name: str = ""
    iid: int = 0

    def step(self, epoch):
        """A resumed run counts from 0 again, and a script may give no steps at all."""
        return {"counted": epoch, "none": 0, "restarted": epoch % 2}[self.steps]


VALUES = st.sampled_from([0.3, 0.1 + 0.2, 0.5, 0.25, 2.0, -1.0, 0.0, 0.75, math.nan, math.inf, -math.inf])
RUNS = st.builds(
    Run,
    status=st.sampled_from(["FINISHED"] * 5 + ["RUNNING", "RUNNING", "FAILED", "KILLED", "SCHEDULED"]),
    lr=st.integers(1, 3),
    was_resumed=st.booleans(),
    steps=st.sampled_from(["counted", "none", "restarted"]),
    epochs=st.sampled_from([3, 1, 4, 2, 0]).flatmap(
        lambda n: st.lists(st.tuples(VALUES, st.integers(1, 9)), min_size=n, max_size=n)
    ),
)


def figures(run, summary):
    """Return the score, and the other metric of the same epoch. Without a number for a score, that is its last."""
    in_order = [run.epochs[at] for at in sorted(range(len(run.epochs)), key=run.step)]
    if not in_order or summary == "last":
        return in_order[-1] if in_order else (None, None)
    sign = 1 if summary == "min" else -1
    ranked = sorted(
        (sign * score, run.step(at), -at) for at, (score, _) in enumerate(run.epochs) if not math.isnan(score)
    )
    return run.epochs[-ranked[0][2]] if ranked else in_order[-1]


def places_of(scores, maximize):
    """Return one more than the number of clearly better scores, for each score. Without a direction, nothing."""
    if maximize is None:
        return {}
    signed = {key: round(score if maximize else -score, 9) for key, score in scores.items()}
    return {key: 1 + sum(other > own for other in signed.values()) for key, own in signed.items()}


def mark(place, is_provisional):
    return "" if place is None else str(place) if place > 1 else "☆" if is_provisional else "★"


def number(text):
    first = text.replace("∞", "inf").removeprefix("so far").split()[:1]
    return None if first in ([], [MISSING]) else float(first[0])


def about(value):
    return None if value is None else pytest.approx(value, rel=1e-3, abs=1e-12, nan_ok=True)


def log(actor, experiment, at, run, metric):
    made = candidates.create_candidate(actor, experiment, name=f"run-{at}", start_time=1000)
    run.name, run.iid = made.name, made.iid
    points = [
        Metric(key, float(value), 10 * epoch + delay, run.step(epoch))
        for epoch, pair in enumerate(run.epochs)
        for delay, (key, value) in enumerate(zip((metric, "other"), pair, strict=True))
    ]
    params = {"lr": str(run.lr), "seed": str(at), "output_dir": f"out/{at}"}
    # Some of the points are in chunks, and some in frames.
    logging.log_batch(actor, made.eid, metrics=points[: 2 * (at % 5)], params=params)
    list(fold([made.pk]))
    logging.log_batch(actor, made.eid, metrics=points[2 * (at % 5) :])
    if run.was_resumed:
        candidates.update_candidate(actor, made.eid, status="KILLED", end_time=66_000)
    candidates.update_candidate(actor, made.eid, status=run.status)


def exported(client, url):
    return list(csv.DictReader(io.StringIO(client.get(url).getvalue().decode())))


@pytest.fixture
def client(project):
    return signed_in(project, Role.GUEST)


@settings(max_examples=30, phases=[Phase.generate])
@given(
    runs=st.lists(RUNS, min_size=3, max_size=8).filter(lambda runs: any(run.epochs for run in runs)),
    metric=st.sampled_from(["val_loss", "val_acc", "val_loss", "val_acc", "zork"]),
    summary=st.sampled_from(["last", "min", "max"]),
)
def test_every_page_agrees_with_the_reference(client, actor, runs, metric, summary):
    tags = {"shortlist.objective.metric": metric, "shortlist.objective.summary": summary}
    experiment = experiments.create_experiment(actor, uuid4().hex, tags=tags)
    for at, run in enumerate(runs):
        log(actor, experiment, at, run, metric)
    board, maximize = f"{ML}/experiments/{experiment.number}", HIGHER_IS_BETTER[metric]

    scores, others = ({run: figures(run, summary)[at] for run in runs} for at in (0, 1))
    unfinished = {run for run in runs if run.status in ("RUNNING", "SCHEDULED")}
    failed = {run for run in runs if run.status in ("FAILED", "KILLED") or not math.isfinite(scores[run] or 0)}
    usable = {run: score for run, score in scores.items() if score is not None and run not in failed}
    places = places_of(usable, maximize)
    marks = {run: mark(places.get(run), run in unfinished) for run in runs}

    page, rows = client.get(board), exported(client, f"{board}.csv")
    shown = [next(run for run in runs if run.name == name) for name in column(page, "Candidate")]
    assert sorted(run.name for run in shown) == [run.name for run in runs]
    assert [places.get(run) for run in shown[: len(places)]] == sorted(places.values())
    assert column(page, "Place #") == [marks[run] for run in shown]
    assert [(row["name"], number(row["place"])) for row in rows] == [(run.name, places.get(run)) for run in shown]
    for key, values in ((metric, scores), ("other", others)):
        assert list(map(number, column(page, f"metric {key}"))) == [about(values[run]) for run in shown]
        assert [number(row[f"metrics.{key}"]) for row in rows] == [about(values[run]) for run in shown]
    durations = ["1m 5s" if run.was_resumed and run not in unfinished else MISSING for run in shown]
    assert column(page, "Duration") == durations

    headings, *lines = cells_of(client.get(f"{ML}/candidates/compare", {"c": [run.iid for run in runs]}))
    assert [set(text) & set("★☆") for text in headings[1:]] == [set(marks[run]) & set("★☆") for run in runs]
    for _, *cells in (line for line in lines if line[0] == metric):
        assert list(map(number, cells)) == [about(scores[run]) for run in runs]
        assert ["(best" in text for text in cells] == [places.get(run) == 1 for run in runs]

    [listed] = column(client.get(f"{ML}/experiments", {"q": experiment.name}), "Best score")
    if places:
        assert (number(listed), "so far" in listed) == (about(scores[shown[0]]), shown[0] in unfinished)
    else:
        assert listed == ("Higher or lower?" if maximize is None else MISSING)

    members = {lr: {run for run in runs if run.lr == lr} for lr in {run.lr for run in runs}}
    samples = {lr: [usable[run] for run in own - unfinished if run in usable] for lr, own in members.items()}
    means = {lr: statistics.mean(sample) for lr, sample in samples.items() if sample}
    places = places_of(means, maximize)
    page, rows = client.get(board, {"group": "seeds"}), exported(client, f"{board}.csv?group=seeds")
    order = [int(row["params.lr"]) for row in rows]
    assert sorted(order) == sorted(members)
    assert [places.get(lr) for lr in order[: len(places)]] == sorted(places.values())
    assert column(page, "Place #") == [mark(places.get(lr), members[lr] & unfinished) for lr in order]
    assert list(map(number, column(page, f"metric {metric}"))) == [about(means.get(lr)) for lr in order]
    for lr, row in zip(order, rows, strict=True):
        own, sample = members[lr], samples[lr]
        beside = [others[run] for run in own - unfinished - failed if run.epochs]
        expected = {
            "place": places.get(lr),
            "count": len(own),
            "unfinished": len(own & unfinished),
            "failures": len(own & failed - unfinished),
            f"metrics.{metric}.mean": means.get(lr),
            f"metrics.{metric}.deviation": statistics.stdev(sample) if len(sample) > 1 else None,
            f"metrics.{metric}.count": len(sample),
            "metrics.other.mean": statistics.mean(beside) if beside else None,
        }
        assert {key: number(row[key]) for key in expected} == {key: about(value) for key, value in expected.items()}
