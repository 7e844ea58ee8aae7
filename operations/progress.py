"""How long commands show what they are doing, on standard error."""

import sys
from contextlib import AbstractContextManager
from typing import NoReturn

from tqdm import tqdm


def bar(label: str, total: int | None, unit: str) -> "tqdm[NoReturn]":
    # A log file keeps every update.
    interval = 0.1 if sys.stderr.isatty() else 10
    scaled = total is None or total >= 10_000
    return tqdm(desc=label, total=total, unit=unit, unit_scale=scaled, mininterval=interval, file=sys.stderr)


def paused() -> AbstractContextManager[None]:
    """Take the bars off the screen while something goes to standard output."""
    return tqdm.external_write_mode(file=sys.stdout)


def say(message: str) -> None:
    """Print a line above the bars."""
    tqdm.write(message, file=sys.stderr)
