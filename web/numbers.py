"""Numbers and lengths of time as people read them."""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from protocol.floats import nearly_equal
from protocol.times import from_milliseconds

MISSING = "\N{EN DASH}"
DIGITS = 4
COLUMN_DIGITS = 6


def format_number(value: float | None, digits: int = DIGITS, *, padded: bool = False) -> str:
    """Format to so many significant digits. `padded` keeps the zeros at the end, so that a column lines up."""
    if value is None:
        return MISSING
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if not 1e-3 <= abs(value) < 1e12:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{mantissa if padded else _trim(mantissa)}e{int(exponent)}"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text if padded else _trim(text)


def format_column(values: Iterable[float | None]) -> list[str]:
    """Format the values as short as they can be while those that differ still read differently.

    Values that tie read the same.
    """
    values = _without_noise(list(values))
    finite = {value for value in values if value is not None and math.isfinite(value)}
    padded = any(value % 1 for value in finite)
    texts: dict[float | None, str] = {}
    alike = finite
    for digits in range(DIGITS, 19):
        # Past a point, only the values that still collide grow: one near tie must not widen the whole column.
        texts |= {v: format_number(v, digits, padded=padded) for v in (finite if digits <= COLUMN_DIGITS else alike)}
        uses = Counter(texts.values())
        if not (alike := {value for value in finite if uses[texts[value]] > 1}):
            break
    return [texts.get(value) or format_number(value) for value in values]


def _without_noise(values: list[float | None]) -> list[float | None]:
    """Replace each value that is nearly equal to a lower one by that one."""
    kept: dict[float | None, float] = {}
    lowest = math.nan
    for value in sorted({value for value in values if value is not None and math.isfinite(value)}):
        kept[value] = lowest = lowest if nearly_equal(value, lowest) else value
    return [kept.get(value, value) for value in values]


def format_share(share: float) -> str:
    """Format a share as percent, so that only none reads as 0%, and only all as 100%."""
    digits = next((count for count in (3, 5) if format_number(100 * share, count) != "100"), 7)
    return "< 0.001%" if 0 < share < 1e-5 else f"{format_number(100 * share, digits)}%"


def format_duration(milliseconds: float | None) -> str:
    if milliseconds is None or milliseconds < 0:
        return MISSING
    if milliseconds < 10_000:
        return f"{milliseconds / 1000:.1f}s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d {hours}h" if days else f"{hours}h {minutes}m"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


def format_count(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 file" or "2,000 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_datetime(milliseconds: int | None) -> datetime | None:
    """Convert milliseconds since 1970. A time beyond the calendar, which a client is free to send, gives None."""
    try:
        return None if milliseconds is None else from_milliseconds(milliseconds)
    except OverflowError:
        return None


def _trim(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text
