"""What a policy's check finds."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from registry.policy.wording import first_few


class State(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    CANNOT_SAY = "cannot say"


class Result(Struct, frozen=True):
    """How one check stood at one moment. Events store it."""

    check: str
    state: State
    reason: str


Finding = tuple[State, str]


def not_passed(results: Iterable[Result]) -> list[Result]:
    return [each for each in results if each.state != State.PASSED]


def from_json(stored: Any) -> list[Result]:
    return msgspec.convert(stored, list[Result])


def worst(findings: Iterable[Finding]) -> Finding:
    """Join the findings on several datasets. It passes only if all do."""
    found = list(findings)
    state = min((state for state, _ in found), key=[State.FAILED, State.CANNOT_SAY, State.PASSED].index)
    reasons = list(dict.fromkeys(reason for each, reason in found if each == state))
    return state, first_few(reasons)
