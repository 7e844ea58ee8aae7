"""How long commands show what they are doing, on standard error."""

import sys
import time
from contextlib import AbstractContextManager
from typing import NoReturn, Self

from tqdm import tqdm

SECONDS_BETWEEN_LOG_LINES = 10


class LogLines:
    """Shows progress as a whole line now and then. A bar has no newline until it ends, and journald waits for one."""

    def __init__(self, label: str, total: int, unit: str, *, is_scaled: bool) -> None:
        self._label, self._total, self._unit, self._is_scaled = label, total, unit, is_scaled
        self._done = self._shown = 0
        self._started_at = self._shown_at = time.monotonic()

    def __enter__(self) -> Self:
        self._show()
        return self

    def __exit__(self, *error: object) -> None:
        if self._done != self._shown:
            self._show()

    def update(self, count: int = 1) -> None:
        self._done += count
        if time.monotonic() - self._shown_at >= SECONDS_BETWEEN_LOG_LINES:
            self._show()

    def _show(self) -> None:
        self._shown, self._shown_at = self._done, time.monotonic()
        elapsed = self._shown_at - self._started_at
        line = tqdm.format_meter(
            self._done, self._total, elapsed, ncols=0, prefix=self._label, unit=self._unit, unit_scale=self._is_scaled
        )
        say(line)


def bar(label: str, total: int, unit: str) -> "tqdm[NoReturn] | LogLines":
    """Return what shows the progress of a `with` block: a bar on a terminal, and lines anywhere else."""
    is_scaled = total >= 10_000
    if sys.stderr.isatty():
        return tqdm(desc=label, total=total, unit=unit, unit_scale=is_scaled, file=sys.stderr)
    return LogLines(label, total, unit, is_scaled=is_scaled)


def paused() -> AbstractContextManager[None]:
    """Take the bars off the screen while something goes to standard output."""
    return tqdm.external_write_mode(file=sys.stdout)


def say(message: str) -> None:
    """Print a line above the bars."""
    tqdm.write(message, file=sys.stderr)
