"""The one value that describes a view. The table, the charts, Compare and the CSV all read it.

Its fields are the names in the address, and it is saved as that address. A value that makes no sense is the default.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self
from urllib.parse import urlencode

from django.http import QueryDict

from protocol import limits

LINE_COUNTS = (5, 10, 20, 50)
MAX_PANELS = 50
MAX_SMOOTHING = 0.99999


@dataclass(frozen=True, slots=True)
class View:
    # Which candidates, and how they are ranked.
    filter: str = ""
    brush: tuple[str, ...] = ()
    objective: str = ""
    direction: str = ""
    summary: str = ""
    sort: str = ""
    group: str = ""
    by: tuple[str, ...] = ()
    within: str = ""
    # The table.
    column: tuple[str, ...] = ()
    all: bool = False
    page: str = ""
    # The charts.
    lines: int = 10
    hide: tuple[str, ...] = ()
    x: str = ""
    """`step`, `time` since the start, the `clock`, or `metrics.<key>`. Without it, as each metric is defined."""
    log: bool = False
    log_x: bool = False
    ignore_outliers: bool = False
    smooth: float = 0
    zoom: str = ""
    """An axis and its two ends, joined by `~`."""
    step: str = ""
    """Where the sliders of media stand. Without it, at the end."""
    # The panels.
    panel: tuple[str, ...] = ()
    """The pinned ones, each as JSON."""
    find: str = ""
    open: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()
    part: tuple[str, ...] = ()
    """Which page of a long section is in view: its number, a colon, and the section's name."""

    @classmethod
    def parse(cls, query: QueryDict) -> Self:
        values: dict[str, Any] = {}
        for each in fields(cls):
            if each.name not in query:
                continue
            given = query.getlist(each.name)
            if isinstance(each.default, tuple):
                values[each.name] = tuple(dict.fromkeys(filter(None, given)))
            elif isinstance(each.default, bool):
                values[each.name] = given[-1].lower() not in ("0", "false")
            elif isinstance(each.default, str):
                values[each.name] = given[-1] or each.default
        if (lines := _number(query.get("lines"))) in LINE_COUNTS:
            values["lines"] = int(lines)
        if 0 < (smooth := _number(query.get("smooth"))) < 1:
            values["smooth"] = min(smooth, MAX_SMOOTHING)
        for name, limit in ("by", limits.FILTER_TERMS), ("brush", limits.FILTER_TERMS), ("panel", MAX_PANELS):
            values[name] = values.get(name, ())[:limit]
        return cls(**values | {"filter": values.get("filter", "").strip(), "find": values.get("find", "").strip()})

    @classmethod
    def of(cls, query: str) -> Self:
        return cls.parse(QueryDict(query))

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Yield what differs from the defaults, as it stands in an address."""
        for each in fields(self):
            if (value := getattr(self, each.name)) != each.default:
                for item in value if isinstance(value, tuple) else [int(value) if value is True else value]:
                    yield each.name, str(item)

    @property
    def query(self) -> str:
        return urlencode(list(self.pairs()))


def _number(text: object) -> float:
    try:
        return float(str(text))
    except ValueError:
        return math.nan
