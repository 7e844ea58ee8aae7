import numpy as np
import pytest
from scipy import stats

from traces.evaluations.changes import change_of
from tracking.analysis.paired import interval_of_change


def test_the_interval_of_numbers_is_that_of_scipys_paired_t_test():
    random = np.random.default_rng(1)
    for count in (2, 5, 40, 3000):
        before, after = random.normal(size=count), random.normal(0.2, 2, size=count)
        expected = stats.ttest_rel(after, before).confidence_interval()
        assert change_of("a", list(before), list(after), True).interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("count", [5, 20, 60])
@pytest.mark.parametrize(("rise", "fall"), [(0.05, 0.05), (0.3, 0.3), (0.2, 0.02), (0.6, 0.1)])
def test_the_interval_of_pass_rates_holds_the_true_change_as_often_as_it_says(count, rise, fall):
    outcomes = [(up, down, count - up - down) for up in range(count + 1) for down in range(count + 1 - up)]
    chances = stats.multinomial(count, [rise, fall, 1 - rise - fall]).pmf(outcomes)
    intervals = [interval_of_change([1] * up + [-1] * down + [0] * rest, is_binary=True) for up, down, rest in outcomes]

    covered = sum(chance for chance, (low, high) in zip(chances, intervals, strict=True) if low <= rise - fall <= high)
    assert covered >= 0.935
    assert count < 60 or covered < 0.99
