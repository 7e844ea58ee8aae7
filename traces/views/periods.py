"""The stretch of time that an overview shows, and its steps. All times are in UTC."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from protocol.errors import InvalidParameter, shorten
from protocol.times import from_milliseconds, to_milliseconds
from traces.models.rollups import DAY, HOUR
from traces.overview.reading import floor
from traces.records import MILLISECONDS

MINUTE = 60_000
MAX_STEPS = 400

LABELS = {"hour": "Hour", "day": "24 hours", "week": "7 days", "month": "30 days", "year": "Year", "all": "All"}
RECENT = {"hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}
# Each step, after the longest period that is drawn in it.
_STEPS = [(HOUR, MINUTE), (6 * HOUR, 5 * MINUTE), (3 * DAY, HOUR), (14 * DAY, 6 * HOUR)]


@dataclass(frozen=True)
class Period:
    start_ms: int
    end_ms: int
    """The first millisecond that is left out."""
    step_ms: int
    name: str = ""
    """Its key in LABELS, if it is one of those."""

    def steps(self) -> Iterator[tuple[int, int, int]]:
        """Yield each step's start, and then the start and the end of its part within the period."""
        for start in range(floor(self.start_ms, self.step_ms), self.end_ms, self.step_ms):
            yield start, max(start, self.start_ms), min(start + self.step_ms, self.end_ms)

    @property
    def step_name(self) -> str:
        """Such as "day" or "5 minutes"."""
        size, unit = next(
            each for each in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")) if self.step_ms >= each[0]
        )
        return unit if self.step_ms == size else f"{self.step_ms // size} {unit}s"

    def label(self, moment_ms: int) -> str:
        """Word the start of a step."""
        return as_input(moment_ms).replace("T", " ")[: 10 if self.step_ms >= DAY else None]


def asked_period(query: Mapping[str, str], now_ms: int, oldest_ms: int, newest_ms: int) -> Period:
    """Return the period of a query string, given the times of the experiment's first and last trace.

    Unasked, it is the shortest of a day, a week and a month that has every trace, or else the last month with any.
    """
    start, end = (query.get(name, "").strip() for name in ("from", "to"))
    first_day, last_day = floor(oldest_ms, DAY), floor(newest_ms, DAY)
    if start or end:
        start_ms = _parse("From", start) if start else first_day
        end_ms = _parse("To", end) if end else max(last_day, floor(now_ms, DAY)) + DAY
        if start_ms >= end_ms:
            raise InvalidParameter("The period must begin before it ends.")
        return Period(start_ms, end_ms, _step(end_ms - start_ms))
    if query.get("last") == "all":
        return Period(first_day, last_day + DAY, _step(last_day + DAY - first_day), "all")
    if query.get("last") in RECENT:
        return recent(query["last"], now_ms)
    day, week, month = (recent(name, now_ms) for name in ("day", "week", "month"))
    if newest_ms < month.start_ms:
        return replace(recent("month", newest_ms), name="")
    return next((period for period in (day, week) if period.start_ms <= oldest_ms), month)


def recent(name: str, now_ms: int) -> Period:
    """Return a period of RECENT. It ends with the step that is under way, so that no step is cut."""
    length = RECENT[name]
    step = _step(length)
    end = floor(now_ms, step) + step
    return Period(end - length, end, step, name)


def as_input(moment_ms: int) -> str:
    """Write a time as the form and the query string have it."""
    moment = from_milliseconds(min(max(moment_ms, MILLISECONDS.start), MILLISECONDS.stop - 1))
    return moment.isoformat(timespec="minutes").removesuffix("+00:00")


def _step(length_ms: int) -> int:
    days = -(-length_ms // (MAX_STEPS * DAY))
    return next((step for longest, step in _STEPS if length_ms <= longest), days * DAY)


def _parse(field: str, text: str) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidParameter(
            f"{field}: '{shorten(text)}' is no time. Write it as 2026-03-31 or 2026-03-31 14:00."
        ) from None
    return to_milliseconds(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
