"""Which params mattered in a sweep: an analysis of variance on the ranks of the scores.

Each param is cut into a few levels, so an optimum in the middle of a range shows. Its share is what a sum of all
params' effects explains less without it. Ranks keep one diverged run from outweighing the rest.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from protocol.floats import as_number
from tracking.analysis.distributions import f_tail

SIGNIFICANCE = 0.05
MIN_FREEDOM = 6
"""How many more results than fitted effects it takes to know the noise."""
MAX_RANGES, MAX_VALUES = 5, 8
MISSING, RARE = "(not set)", "(others)"


class Trial(NamedTuple):
    params: tuple[str | None, ...]
    loss: float
    """The score, turned so that lower is better."""


class Effect(NamedTuple):
    key: str
    share: float | None
    """Of the ranks' variance. None if the param only ever changed together with others."""
    p: float
    """Corrected, by Holm's method, for the number of params."""
    best: str
    """The level with the best mean rank."""

    @property
    def matters(self) -> bool:
        return self.p < SIGNIFICANCE


@dataclass(frozen=True, slots=True)
class Analysis:
    size: int
    by_configuration: bool
    """Whether repeats were averaged first. Outside a full grid, they are no independent evidence about a param."""
    effects: list[Effect] = field(default_factory=list)
    unexplained: float = 1
    needed: int = 0
    """If there are too few results: how many it takes."""


def analyse(keys: Sequence[str], trials: Sequence[Trial]) -> Analysis:
    repeats = defaultdict(list)
    for trial, rank in zip(trials, _ranks([trial.loss for trial in trials]), strict=True):
        repeats[trial.params].append(rank)
    distinct = [len({params[at] for params in repeats}) for at in range(len(keys))]
    is_grid = math.prod(distinct) == len(repeats) and max(distinct, default=0) <= MAX_VALUES
    if is_grid:
        rows = [(params, rank) for params, ranks in repeats.items() for rank in ranks]
    else:
        rows = [(params, math.fsum(ranks) / len(ranks)) for params, ranks in repeats.items()]
    by_configuration, ranks = len(rows) < len(trials), [rank for _, rank in rows]
    count = MAX_VALUES if is_grid else min(max(len(rows) // (3 * len(keys) or 1), 3), MAX_RANGES)
    levels = [_levels([params[at] for params, _ in rows], count) for at in range(len(keys))]

    model = _Model(levels, ranks)
    residual, fitted = model.fit(range(len(keys)))
    if (freedom := len(rows) - fitted) < MIN_FREEDOM:
        needed = 1 + sum(len(set(own)) - 1 for own in levels) + MIN_FREEDOM
        return Analysis(len(rows), by_configuration, needed=needed)
    total, _ = model.fit([])
    tests: dict[int, tuple[float, float]] = {}
    for at in range(len(keys)):
        without, fewer = model.fit([other for other in range(len(keys)) if other != at])
        if fewer < fitted:
            gain = without - residual if without - residual > 1e-9 * total else 0
            f = gain / (fitted - fewer) / (max(residual, 1e-12 * total) / freedom) if gain else 0
            tests[at] = gain / total if gain else 0, f_tail(f, fitted - fewer, freedom)
    by_p = sorted(tests, key=lambda at: tests[at][1])
    corrected = dict(
        zip(by_p, accumulate((min(tests[at][1] * (len(by_p) - n), 1) for n, at in enumerate(by_p)), max), strict=True)
    )
    effects = [
        Effect(key, tests[at][0] if at in tests else None, corrected.get(at, 1), _best_level(levels[at], ranks))
        for at, key in enumerate(keys)
    ]
    effects.sort(key=lambda effect: (not effect.matters, -(effect.share or 0)))
    return Analysis(len(rows), by_configuration, effects, residual / total if total else 0)


class _Model:
    """Least squares on the indicators of the levels. A set of rows is a number's bits, which makes counting quick."""

    def __init__(self, levels: Sequence[Sequence[str]], values: Sequence[float]) -> None:
        mean = math.fsum(values) / (len(values) or 1)
        self._squares = math.fsum((value - mean) ** 2 for value in values)
        self._all = (1 << len(values)) - 1
        self._columns = []
        for own in levels:
            rows: defaultdict[str, int] = defaultdict(int)
            sums: defaultdict[str, float] = defaultdict(float)
            for at, (level, value) in enumerate(zip(own, values, strict=True)):
                rows[level] |= 1 << at
                sums[level] += value - mean
            self._columns.append([(rows[level], sums[level]) for level in list(rows)[1:]])

    def fit(self, params: Sequence[int]) -> tuple[float, int]:
        """Return the sum of squares that these params leave, and how many independent effects they have."""
        columns = [(self._all, 0.0), *(column for at in params for column in self._columns[at])]
        matrix = [[*((rows & other).bit_count() for other, _ in columns), total] for rows, total in columns]
        left, rank = self._squares, 0
        while matrix:
            (pivot, *rest), *below = matrix
            if pivot < 1e-7:
                matrix = [row[1:] for row in below]
                continue
            left, rank = left - rest[-1] ** 2 / pivot, rank + 1
            matrix = [[own - row[0] / pivot * top for own, top in zip(row[1:], rest, strict=True)] for row in below]
        return max(left, 0), rank


def _ranks(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value) + 1) / 2 for value in values]


def _levels(texts: Sequence[str | None], count: int) -> list[str]:
    """Name each row's level: a value, or for many numbers one of `count` ranges that hold equally many rows."""
    numbers = {text: number for text in set(texts) if text is not None and (number := as_number(text)) is not None}
    names: dict[str | None, str] = {}
    if len(numbers) > count:
        ordered = sorted(numbers[text] for text in texts if text in numbers)
        ranges = defaultdict(list)
        for text, number in numbers.items():
            middle = (bisect_left(ordered, number) + bisect_right(ordered, number)) / 2
            ranges[int(middle * count / len(ordered))].append(text)
        for own in ranges.values():
            low, high = (f"{pick(map(numbers.__getitem__, own)):.3g}" for pick in (min, max))
            # Two ranges may read alike, so the name carries the first of its values along.
            names |= dict.fromkeys(own, f"{low if low == high else f'{low} to {high}'}\0{min(own)}")
    others = Counter(text for text in texts if text not in names).most_common()
    for at, (other, _) in enumerate(others):
        names[other] = RARE if at >= MAX_VALUES else MISSING if other is None else other
    return [names[text] for text in texts]


def _best_level(levels: Sequence[str], ranks: Sequence[float]) -> str:
    by_level = defaultdict(list)
    for level, rank in zip(levels, ranks, strict=True):
        by_level[level].append(rank)
    return min(by_level, key=lambda level: sum(by_level[level]) / len(by_level[level]), default="").partition("\0")[0]
