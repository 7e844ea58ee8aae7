"""Two evaluations side by side: each score's change, and the examples with the regressions first."""

from collections import Counter, defaultdict
from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from database.tables import snapshot
from protocol.floats import nearly_equal
from traces.evaluations.changes import Change, Values, change_of, values_by_example
from traces.evaluations.pairing import Example, pair_examples
from traces.evaluations.reading import Evaluation
from tracking.leaderboard.directions import Directions, direction_tag
from tracking.models import Candidate, Status


class Kind(StrEnum):
    """What became of an example, in the order in which they are shown."""

    WORSE = "worse"
    UNSCORED = "unscored"
    BETTER = "better"
    CHANGED = "changed"
    SAME = "same"
    OTHER_EXPECTATIONS = "expectations"
    ONLY_BEFORE = "dropped"
    ONLY_AFTER = "new"


Moves = dict[Kind, defaultdict[int, float]]
"""By kind and an example's position, how far its scores moved that way, as shares of their ranges."""


class Result(Struct, frozen=True):
    """The figures of a comparison. Release requests store it, so a new field needs a default."""

    counts: dict[str, int]
    """The examples of each `Kind`."""
    scores: list[Change]
    usage: list[Change]
    by_varying_parts: bool
    averaged: list[str] = []
    """The scores of which some trace has several values in one evaluation."""

    @property
    def unpaired(self) -> int:
        return sum(self.counts.get(kind, 0) for kind in (Kind.OTHER_EXPECTATIONS, Kind.ONLY_BEFORE, Kind.ONLY_AFTER))

    @property
    def paired(self) -> int:
        return sum(self.counts.values()) - self.unpaired


def metric_of(score: str) -> str:
    """Return the metric under which MLflow logs a score's mean. An experiment's choice of direction is for that."""
    return f"{score}/mean"


class Comparison:
    def __init__(self, before: Candidate, after: Candidate, directions: Directions) -> None:
        with snapshot():
            self.before, self.after = sides = Evaluation(before), Evaluation(after)
            self.pairing = pair_examples(*sides)
            self._usage = [side.usage() for side in sides] if self.pairing.paired else [{}, {}]
        self.names = sorted(self.before.names | self.after.names)
        self._directions = {name: self._direction(name, directions) for name in self.names}
        self._values = {name: self._by_example(*(side.scores[name].numbers for side in sides)) for name in self.names}

    def result(self) -> Result:
        old, new = self._usage
        scores = [change_of(name, *self._values[name], self._directions[name]) for name in self.names]
        usage = [change_of(name, *self._by_example(old[name], new[name]), False) for name in old]
        shown = [[self._if_finished(c) for c in own if c.pairs or c.lost or c.gained] for own in (scores, usage)]
        counts = Counter(kind.value for kind, _ in self._ranked)
        averaged = [
            name for name in self.names if any(side.scores[name].has_means for side in (self.before, self.after))
        ]
        return Result(dict(counts), shown[0], shown[1], self.pairing.by_varying_parts, averaged)

    def examples(self, score: str = "") -> list[tuple[Kind, Example]]:
        """Return the examples, the worst regressions first: by all scores, or by one."""
        return self._rank([score]) if score in self.names else self._ranked

    @cached_property
    def _ranked(self) -> list[tuple[Kind, Example]]:
        return self._rank(self.names)

    def _rank(self, names: list[str]) -> list[tuple[Kind, Example]]:
        paired = self.pairing.paired
        moves: Moves = {kind: defaultdict(float) for kind in (Kind.WORSE, Kind.UNSCORED, Kind.BETTER, Kind.CHANGED)}
        for name in names:
            self._add_moves(name, moves)
        ranked: list[tuple[Kind, Example]] = []
        placed: set[int] = set()
        for kind, sizes in moves.items():
            own = sorted(sorted(sizes.keys() - placed), key=sizes.__getitem__, reverse=True)
            ranked += [(kind, paired[at]) for at in own]
            placed.update(own)
        ranked += [(Kind.SAME, example) for at, example in enumerate(paired) if at not in placed]
        for kind, unpaired in (
            (Kind.OTHER_EXPECTATIONS, self.pairing.other_expectations),
            (Kind.ONLY_BEFORE, self.pairing.only_before),
            (Kind.ONLY_AFTER, self.pairing.only_after),
        ):
            ranked += [(kind, example) for example in unpaired]
        return ranked

    def _add_moves(self, name: str, moves: Moves) -> None:
        was, now = self.before.scores[name], self.after.scores[name]
        before, after = self._values[name]
        if was.texts and now.texts:
            for at, example in enumerate(self.pairing.paired):
                if {was.texts.get(pk) for pk in example.before} != {now.texts.get(pk) for pk in example.after}:
                    moves[Kind.CHANGED][at] += 0
        # A scorer that only one evaluation ran says nothing about any example.
        if not was.numbers or name not in self.after.names:
            return
        seen = [*was.numbers.values(), *now.numbers.values()]
        span, higher_is_better = max(seen) - min(seen), self._directions[name]
        for at, (old, new) in enumerate(zip(before, after, strict=True)):
            if old == new:
                continue
            if old is None:
                moves[Kind.CHANGED][at] += 0
            elif new is None:
                moves[Kind.UNSCORED][at] += 1
            elif nearly_equal(old, new):
                continue
            elif higher_is_better is None:
                moves[Kind.CHANGED][at] += (old - new) / span
            else:
                kind = Kind.BETTER if (new > old) == higher_is_better else Kind.WORSE
                moves[kind][at] += abs(new - old) / span

    def _by_example(self, before: dict[int, float], after: dict[int, float]) -> tuple[Values, Values]:
        return values_by_example(self.pairing.paired, 0, before), values_by_example(self.pairing.paired, 1, after)

    def _direction(self, name: str, directions: Directions) -> bool | None:
        """Return whether higher is better. A pass is, unless the name is such as `toxicity`, where it may be either."""
        key = metric_of(name)
        found = directions.higher_is_better(key)
        has_passes = any(side.scores[name].has_passes for side in (self.before, self.after))
        if direction_tag(key) in directions.chosen or not has_passes:
            return found
        return None if found is False else True

    def _if_finished(self, change: Change) -> Change:
        if all(side.candidate.status == Status.FINISHED for side in (self.before, self.after)):
            return change
        return replace(change, verdict="", reason="an evaluation has not finished")
