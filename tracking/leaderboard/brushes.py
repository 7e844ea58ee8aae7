"""Ranges and values that were picked on the axes of parallel coordinates. Each is JSON: a column's name, then them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from protocol.floats import as_number
from tracking.leaderboard.figures import params_of, values_of
from tracking.leaderboard.objectives import Objective


class Brush(NamedTuple):
    spec: str
    name: str
    ends: tuple[float, float] | None
    texts: list[str]

    def among(self, ids: Collection[int], objective: Objective | None) -> set[int]:
        """Return those of the candidates that it takes in. A metric's value is the one that its column shows."""
        family, _, key = self.name.partition(".")
        values: dict[int, float | None]
        if family == "metrics":
            values = dict(values_of(ids, [key], objective)[key])
        elif self.ends:
            values = {pk: as_number(text) for pk, text in params_of(ids, [key])[key].items()}
        else:
            return {pk for pk, text in params_of(ids, [key])[key].items() if text in self.texts}
        low, high = self.ends or (1, 0)
        return {pk for pk, value in values.items() if value is not None and low <= value <= high}

    @property
    def words(self) -> str:
        picked = f"from {self.ends[0]:g} to {self.ends[1]:g}" if self.ends else " or ".join(self.texts)
        return f"{self.name.partition('.')[2]} {picked}"


def parse_brushes(specs: Iterable[str]) -> list[Brush]:
    """Read the brushes, passing over any that is none."""
    found = []
    for spec in specs:
        try:
            parts = msgspec.json.decode(spec, type=list[str | float])
        except (msgspec.DecodeError, UnicodeError):
            continue
        match parts if "\\u0000" not in spec else []:
            case [str(name), float(low), float(high)]:
                found.append(Brush(spec, name, (low, high), []))
            case [str(name), *texts] if texts:
                found.append(Brush(spec, name, None, list(map(str, texts))))
    return found
