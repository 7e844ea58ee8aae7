"""Importance and intervals, against SciPy and scikit-learn, on sweeps with a planted answer."""

import itertools
import math
import random
import statistics

import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder

from tracking.analysis.distributions import f_tail, t_limit
from tracking.analysis.importance import Trial, analyse
from tracking.analysis.lead import lead_of
from tracking.analysis.pareto import front
from tracking.leaderboard.groups import Spread

pytestmark = pytest.mark.once

KEYS = ["lr", "dropout", "optimizer", "width"]


def random_search(seed, size, loss, repeats=1):
    chance, trials = random.Random(seed), []
    for _ in range(size):
        params = (
            10 ** chance.uniform(-5, -1),
            chance.random(),
            chance.choice(["adam", "sgd"]),
            chance.choice([16, 64, 256]),
        )
        mean = loss(chance, *params)
        trials += [Trial(tuple(map(str, params)), mean + chance.gauss(0, 0.1)) for _ in range(repeats)]
    return trials


def planted(chance, lr, dropout, optimizer, width):
    return (math.log10(lr) + 3) ** 2 / 2 + 0.6 * (optimizer == "sgd")


def mattering(found):
    return [effect.key for effect in found.effects if effect.matters]


def spread(values):
    return Spread(statistics.fmean(values), statistics.stdev(values), len(values))


def test_the_distributions_are_those_of_scipy():
    for f, numerator, denominator in itertools.product([0, 0.01, 1, 3.7, 80], [1, 4, 60], [1, 2.5, 30, 5000]):
        assert f_tail(f, numerator, denominator) == pytest.approx(stats.f.sf(f, numerator, denominator), rel=1e-7)
    for freedom in (1, 1.3, 2, 9.5, 400):
        assert t_limit(0.95, freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-7)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (3, 12), (40, 5)])
def test_the_interval_of_a_lead_is_welchs(sizes):
    chance = random.Random(str(sizes))
    second, first = sorted(
        ([chance.gauss(at / 2, 1 + at) for _ in range(n)] for at, n in enumerate(sizes)), key=np.mean
    )
    true = stats.ttest_ind(first, second, equal_var=False)

    for lead in lead_of(spread(first), spread(second)), lead_of(spread(second), spread(first)):
        assert (lead.low, lead.high) == pytest.approx(tuple(true.confidence_interval(0.95)))
        assert lead.is_clear == (true.pvalue < 0.05)


def test_one_seed_gives_no_interval_and_equal_seeds_an_exact_one():
    assert lead_of(Spread(1, None, 1), spread([2, 3])) is None
    assert lead_of(spread([1, 1]), spread([3, 3])) == (2, 2, 2)


def test_the_best_of_many_equal_groups_is_seldom_called_clear():
    chance, clear = random.Random(0), 0
    for _ in range(200):
        groups = sorted((spread([chance.gauss(0, 1) for _ in range(3)]) for _ in range(8)), reverse=True)
        clear += lead_of(*groups[:2]).is_clear
    assert clear <= 10


def test_shares_and_chances_are_those_of_least_squares_on_the_ranks():
    chance = random.Random(1)
    rows = [params for params in itertools.product("abc", "xy", "pqrs") for _ in range(chance.randint(1, 4))]
    losses = ["abc".index(a) ** 2 + 0.5 * (b == "x") + chance.gauss(0, 1) for a, b, _ in rows]
    ranks = stats.rankdata(losses)

    def fit(columns):
        encoded = OneHotEncoder(drop="first", sparse_output=False).fit_transform(np.array(rows)[:, columns])
        return LinearRegression().fit(encoded, ranks).score(encoded, ranks), encoded.shape[1]

    found = analyse(["0", "1", "2"], list(map(Trial, rows, losses)))

    whole, width = fit([0, 1, 2])
    freedom, true = len(rows) - width - 1, {}
    for at in range(3):
        rest, narrower = fit([other for other in range(3) if other != at])
        f = (whole - rest) / (width - narrower) / ((1 - whole) / freedom)
        true[str(at)] = whole - rest, stats.f.sf(f, width - narrower, freedom)
    by_p = sorted(true, key=lambda key: true[key][1])
    holm = np.minimum(np.maximum.accumulate([true[key][1] * (3 - at) for at, key in enumerate(by_p)]), 1)
    assert {each.key: each.share for each in found.effects} == pytest.approx(
        {k: share for k, (share, _) in true.items()}
    )
    assert {each.key: each.p for each in found.effects} == pytest.approx(dict(zip(by_p, holm, strict=True)))
    assert found.unexplained == pytest.approx(1 - whole)


def test_a_planted_optimum_is_found_as_a_forest_finds_it():
    trials = random_search(0, 120, planted)
    table = [[float(lr), float(dropout), name == "sgd", float(width)] for (lr, dropout, name, width), _ in trials]
    forest = RandomForestRegressor(30, random_state=0).fit(table, [trial.loss for trial in trials])

    found = analyse(KEYS, trials)

    assert mattering(found) == [KEYS[at] for at in np.argsort(-forest.feature_importances_)[:2]] == ["lr", "optimizer"]
    low, high = map(float, found.effects[0].best.split(" to "))
    assert (low < 1e-3 < high, found.effects[1].best) == (True, "adam")


@pytest.mark.parametrize("repeats", [1, 5])
def test_where_nothing_matters_one_sweep_in_twenty_at_most_says_otherwise(repeats):
    """Each configuration has luck of its own, which its repeats share."""
    sweeps = (random_search(seed, 30, lambda chance, *_: chance.gauss(0, 1), repeats) for seed in range(200))
    alarms = sum(bool(mattering(analyse(KEYS, trials))) for trials in sweeps)
    assert alarms <= stats.binom.ppf(0.99, 200, 0.05)


def test_few_runs_equal_scores_and_params_that_move_together_get_no_verdict():
    few = analyse(KEYS, random_search(0, 8, planted))
    assert (few.effects, few.needed > 8) == ([], True)
    assert mattering(analyse(KEYS, [trial._replace(loss=1) for trial in random_search(0, 50, planted)])) == []
    tied = analyse(
        ["a", "b", "c"], [Trial((str(n % 3), str(n % 3 * 2), str(n % 7)), n % 3 + n / 1000) for n in range(63)]
    )
    assert {each.key: each.share for each in tied.effects if each.key != "c"} == {"a": None, "b": None}


@pytest.mark.parametrize("higher", list(itertools.product([False, True], repeat=2)))
def test_the_front_is_what_nothing_beats_on_both(higher):
    chance = random.Random(0)
    points = {pk: (chance.randrange(12), chance.randrange(12)) for pk in range(60)}
    gains = {pk: np.where(higher, point, np.negative(point)) for pk, point in points.items()}
    true = {pk for pk, own in gains.items() if not any(all(o >= own) and any(o > own) for o in gains.values())}
    assert set(front(points, higher)) == true
