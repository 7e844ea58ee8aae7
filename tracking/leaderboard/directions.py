"""Which way is better for a metric: as a person chose it for the experiment, or else as its name says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from protocol import limits
from tracking.leaderboard.metric_names import direction_from_name

DIRECTION_PREFIX = "shortlist.direction."


@dataclass(frozen=True, slots=True)
class Directions:
    chosen: Mapping[str, bool | None] = field(default_factory=dict)
    """By `direction_tag`, whether higher is better. None where two experiments disagree."""

    def higher_is_better(self, key: str) -> bool | None:
        """Return the metric's direction, or None if nobody chose one and its name does not tell."""
        return self.chosen.get(direction_tag(key), direction_from_name(key))

    def is_disputed(self, key: str) -> bool:
        """Return whether two experiments chose opposite directions for the metric."""
        return self.chosen.get(direction_tag(key), False) is None

    def choosing(self, key: str, maximize: bool | None) -> "Directions":
        """Return these directions with one more choice. None changes nothing."""
        return self if maximize is None else Directions({**self.chosen, direction_tag(key): maximize})

    @classmethod
    def merged(cls, several: Sequence["Directions"]) -> "Directions":
        """Join the choices of several experiments. A metric on which they disagree has no direction."""
        chosen: dict[str, bool | None] = {}
        for each in several:
            for tag, maximize in each.chosen.items():
                chosen[tag] = maximize if chosen.get(tag, maximize) == maximize else None
        return cls(chosen)


def direction_tag(key: str) -> str:
    """Return the key of the experiment tag that keeps this metric's direction. One that is too long ends in a hash."""
    tag = DIRECTION_PREFIX + key
    return tag if len(tag) <= limits.KEY else f"{tag[: limits.KEY - 17]}.{sha256(key.encode()).hexdigest()[:16]}"


def parse_direction(text: str) -> bool | None:
    """Return whether the text says to maximize, or None if it says neither or both.

    Optuna writes MAXIMIZE or StudyDirection.MAXIMIZE.
    """
    says_max, says_min = "max" in text.lower(), "min" in text.lower()
    return None if says_max == says_min else says_max


def direction_word(maximize: bool | None) -> str:
    """Return a direction as tags and addresses spell it."""
    return "" if maximize is None else "maximize" if maximize else "minimize"
