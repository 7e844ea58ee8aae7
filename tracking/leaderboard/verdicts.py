"""Decides which of two scores is better, or says why it cannot. Every star, place and "better" comes from here."""

import math
from collections.abc import Hashable
from enum import StrEnum
from typing import NamedTuple

from protocol.floats import nearly_equal
from tracking.models import Status

FAILED_STATUSES = frozenset({Status.FAILED.value, Status.KILLED.value})
UNFINISHED_STATUSES = frozenset({Status.RUNNING.value, Status.SCHEDULED.value})


class Outcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    TIE = "tie"
    CANNOT_SAY = "cannot say"


class Reason(StrEnum):
    """Why there is no verdict, in words for a page."""

    MISSING = "a value is missing"
    NOT_FINITE = "a value is NaN or infinite"
    FAILED = "a candidate failed or was killed"
    UNLIKE_DATA = "they were scored on different data"
    NO_DIRECTION = "nobody has said whether higher or lower is better"


class Score(NamedTuple):
    value: float | None
    status: str = Status.FINISHED.value
    """That of the candidate that logged it."""
    data: frozenset[Hashable] = frozenset()
    """The datasets that it was measured on, each a name and a digest. Empty if they are not known."""


class Verdict(NamedTuple):
    outcome: Outcome
    reason: Reason | None = None
    is_provisional: bool = False
    """One of the two is still running, so the outcome may change."""


def judge(score: Score, other: Score, higher_is_better: bool | None) -> Verdict:
    """Say whether `score` is better or worse than `other`, ties with it, or cannot be compared with it.

    A tie needs no direction.
    """
    if reason := flaw(score.value, score.status) or flaw(other.value, other.status):
        return Verdict(Outcome.CANNOT_SAY, reason)
    if score.data and other.data and score.data.isdisjoint(other.data):
        return Verdict(Outcome.CANNOT_SAY, Reason.UNLIKE_DATA)
    assert score.value is not None and other.value is not None  # noqa: PT018
    is_provisional = not UNFINISHED_STATUSES.isdisjoint((score.status, other.status))
    if nearly_equal(score.value, other.value):
        return Verdict(Outcome.TIE, None, is_provisional)
    if higher_is_better is None:
        return Verdict(Outcome.CANNOT_SAY, Reason.NO_DIRECTION)
    is_better = (score.value > other.value) == higher_is_better
    return Verdict(Outcome.BETTER if is_better else Outcome.WORSE, None, is_provisional)


def flaw(value: float | None, status: str) -> Reason | None:
    """Return why a value can take part in no verdict, or None if it can."""
    if value is None:
        return Reason.MISSING
    if not math.isfinite(value):
        return Reason.NOT_FINITE
    return Reason.FAILED if status in FAILED_STATUSES else None
