"""What a reviewer is asked about a trace, and what each has answered."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from msgspec import Struct

from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter
from traces import values
from traces.models import Assessment, Trace
from traces.scores.rule import LARGEST, Outcome, read_value

DEFAULT_FEEDBACK, DEFAULT_EXPECTATION = "correct", "expected_response"
MAX_QUESTIONS = 30
RECENT_TRACES = 100
_READ_CHARS = 100
_SPELLINGS = (("yes", "no"), ("pass", "fail"), ("passed", "failed"))

Kind = Literal["feedback", "expectation"]
AnswerType = Literal["verdict", "number", "text", "json"]


class Question(Struct, frozen=True):
    name: str
    kind: Kind = "feedback"
    type: AnswerType = "verdict"
    spelling: tuple[bool | str, bool | str] = (True, False)
    """What a pass and a failure are stored as. An answer is spelled like the scorer's, for clients that compare."""

    def read(self, text: str) -> Any:
        """Return the value to store for what was typed."""
        if self.type == "verdict":
            if (outcome := read_value(text)[0]) not in (Outcome.PASS, Outcome.FAIL):
                raise InvalidParameter("Write pass or fail.")
            return self.spelling[outcome == Outcome.FAIL]
        if self.type == "number":
            return _read_number(text)
        if self.type == "json":
            if (value := values.from_json("This", text)) is None:
                raise InvalidParameter("An answer cannot be null. Leave it empty to give none.")
            values.check_depth("value", value)
            return value
        return text

    def write(self, value: Any) -> str:
        """Return a stored value as it would be typed."""
        if self.type == "verdict":
            return read_value(value)[0].value
        return value if isinstance(value, str) and self.type != "json" else values.to_json(value)


def questions_for(actor: Actor, trace: Trace, first: str = "", nearby: Sequence[int] = ()) -> list[Question]:
    """Return the questions that the form offers for a trace, feedback before expectations.

    They are the feedback named `first`, the names on the trace, and those that people have used on the experiment's
    newest traces and on those `nearby`. The reviewer's own answer, or else the latest value, gives each its type.
    """
    newest = Trace.objects.filter(experiment=trace.experiment_id).order_by("-start_ms", "eid")[:RECENT_TRACES]
    others = Assessment.objects.filter(trace__in=[*newest.values_list("pk", flat=True), *nearby])
    found: dict[tuple[str, str], Question] = {}
    for rows in (
        answers_of(actor, trace.assessments.all()),
        trace.assessments.filter(error__isnull=True),
        others.filter(Q(source_type="HUMAN") | Q(name__in=trace.assessments.values("name")) | Q(name=first)).filter(
            error__isnull=True
        ),
        trace.assessments.filter(error__isnull=False),
    ):
        latest = rows.exclude(kind=Assessment.Kind.ISSUE).order_by("-created_ms", "-pk")[: limits.TRACE_ASSESSMENTS]
        for kind, name, start, is_json in latest.values_list("kind", "name", Left("text", _READ_CHARS), "is_json"):
            if (kind, name) not in found:
                found[kind, name] = _question_like(kind, name, start, is_json)
    if first or all(kind != "feedback" for kind, _ in found):
        found.setdefault(("feedback", first or DEFAULT_FEEDBACK), Question(first or DEFAULT_FEEDBACK))
    if all(kind != "expectation" for kind, _ in found):
        found["expectation", DEFAULT_EXPECTATION] = Question(DEFAULT_EXPECTATION, "expectation", "text")
    offered = sorted(found.values(), key=lambda each: (each.kind, each.name) != ("feedback", first))[:MAX_QUESTIONS]
    return sorted(offered, key=lambda each: (each.kind != "feedback", each.name != first, each.name))


def answers_of(actor: Actor, assessments: QuerySet[Assessment]) -> QuerySet[Assessment]:
    """Return the actor's own among some assessments. A client can claim any source, but not the author."""
    return assessments.filter(source_type="HUMAN", source_id=actor.name, author=actor.name)


def _question_like(kind: Any, name: str, start: str, is_json: bool) -> Question:
    """Return the question that a stored value, of which this is the start, could be the answer to."""
    if kind == "expectation" or (is_json and start.startswith(("[", "{"))):
        return Question(name, kind, "json" if is_json else "text")
    outcome = read_value(start)[0]
    if outcome in (Outcome.PASS, Outcome.FAIL) or (is_json and start == "null"):
        return Question(name, spelling=next((pair for pair in _SPELLINGS if start.lower() in pair), (True, False)))
    return Question(name, type="number" if outcome == Outcome.NUMBER else "text")


def _read_number(text: str) -> float:
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        advice = "with a point for decimals and no commas, such as 0.75" if "," in text else "such as 4 or 0.75"
        raise InvalidParameter(f"Write a number, {advice}.") from None
    if math.isnan(number) or abs(number) > LARGEST:
        raise InvalidParameter(f"Write a number from -{LARGEST:g} to {LARGEST:g}.")
    return int(number) if text.lstrip("+-").isdecimal() and abs(number) < 2**53 else number
