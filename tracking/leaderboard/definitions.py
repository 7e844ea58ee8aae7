"""What scripts have said about their metrics. It is kept in the experiment's tags, and yields to what people choose."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import msgspec

from tracking.leaderboard.metric_names import direction_from_name

DEFINITION_PREFIX = "shortlist.defined."


class Definition(msgspec.Struct, frozen=True, omit_defaults=True):
    x: str = ""
    """The metric to draw it against."""
    summary: Literal["", "last", "min", "max"] = ""
    direction: Literal["", "minimize", "maximize"] = ""


class Definitions:
    """A name that ends in `*` stands for all metrics that start with the rest."""

    def __init__(self, tags: Mapping[str, str]) -> None:
        self.by_name: dict[str, Definition] = {}
        for tag, text in tags.items():
            if tag.startswith(DEFINITION_PREFIX):
                with suppress(msgspec.DecodeError, RecursionError):
                    self.by_name[tag.removeprefix(DEFINITION_PREFIX)] = msgspec.json.decode(text, type=Definition)
        self._patterns = sorted((name for name in self.by_name if name.endswith("*")), key=len, reverse=True)

    def of(self, key: str) -> Definition:
        """Return the metric's own definition, or else that of the longest pattern that fits it.

        `val/*` may fit a loss as well as a score, so a pattern does not turn round what a name says.
        """
        if key in self.by_name:
            return self.by_name[key]
        found = next((self.by_name[each] for each in self._patterns if key.startswith(each[:-1])), Definition())
        is_against_name = found.direction and direction_from_name(key) is (found.direction == "minimize")
        return Definition(x=found.x) if is_against_name else found
