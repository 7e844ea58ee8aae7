"""A page near the top, for which the database picks the candidates, shows what a ranking of all of them does."""

import random
from math import inf, nan

import pytest

from tests.support.factories import add_candidate
from tracking.leaderboard import best_scores
from tracking.leaderboard.objectives import OPTUNA_TAG, Objective
from tracking.leaderboard.ranking import rank, rank_first
from tracking.selectors import get_experiment
from tracking.series.fold import fold_all
from tracking.services.experiments import create_experiment
from tracking.sql import leaderboard as sql


@pytest.mark.parametrize("index_reads", [(), (3,), (4, 12), (1000,)])
def test_the_first_rows_and_their_places_are_those_of_the_whole(actor, monkeypatch, index_reads):
    monkeypatch.setattr(best_scores, "MANY_CANDIDATES", 0)
    monkeypatch.setattr(best_scores, "_INDEX_READS", index_reads)
    chance, other = random.Random(4), create_experiment(actor, "other")
    for at in range(50):
        values = chance.choices([0.1, 0.3, 0.1 + 0.2, 0.9, nan, inf, -inf, *[chance.random()] * 7], k=at % 4)
        status = chance.choice(["FINISHED", "FINISHED", "RUNNING", "RUNNING", "FAILED"])
        add_candidate(actor, "c", {"m": values}, status=status, number=other.number * (at % 5 == 0))
        if at == 44:
            fold_all()
    experiment = get_experiment(actor.project, 0)
    candidates = experiment.candidates.all()

    def top(ranking, count):
        standings = ranking.standings
        finished = [pk for pk in standings.contenders if standings.statuses[pk] == "FINISHED"]
        return [(pk, standings.place(pk)) for pk in ranking.order[:count]], standings.obstacle or finished[0]

    for summary in ("last", "min", "max"):
        for objective in (Objective("m", maximize, summary) for maximize in (True, False, None)):
            whole = rank(candidates, objective)
            for count in (1, 5, 35):
                first = rank_first(experiment, candidates, 40, objective, count)
                assert top(first, count) == top(whole, count)
                assert count == 35 or len(first.order) < 25


def test_a_large_experiment_has_the_study_directions_of_all_its_candidates(actor, monkeypatch):
    monkeypatch.setattr(sql, "MANY_CANDIDATES", 2)
    other = create_experiment(actor, "other")
    add_candidate(actor, "elsewhere", tags={OPTUNA_TAG: "NOT_SET"}, number=other.number)
    for direction in ("MINIMIZE", *["MAXIMIZE"] * 4):
        pk = add_candidate(actor, "trial", tags={OPTUNA_TAG: direction}).experiment_id

    found = sql.tag_values([pk, other.pk], OPTUNA_TAG)

    assert (sorted(found[pk]), found[other.pk]) == (["MAXIMIZE", "MINIMIZE"], ["NOT_SET"])
