"""What a reviewer is asked about a trace, and what each has answered."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from msgspec import Struct
from msgspec.structs import replace

from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter
from traces import values
from traces.definitions import label_inputs
from traces.definitions.selectors import label_schemas
from traces.models import Assessment, LabelSchema, Trace
from traces.scores.rule import LARGEST, Outcome, read_value

DEFAULT_FEEDBACK, DEFAULT_EXPECTATION = "correct", "expected_response"
MAX_QUESTIONS = 30
RECENT_TRACES = 100
_READ_CHARS = 100
_SPELLINGS = (("yes", "no"), ("pass", "fail"), ("passed", "failed"))

Kind = Literal["feedback", "expectation"]
AnswerType = Literal["verdict", "number", "text", "json", "choice"]


class Question(Struct, frozen=True):
    name: str
    kind: Kind = "feedback"
    type: AnswerType = "verdict"
    spelling: tuple[bool | str, bool | str] = (True, False)
    """What a pass and a failure are stored as. An answer is spelled like the scorer's, for clients that compare."""
    hint: str = ""
    labels: tuple[str, str] = ("Pass", "Fail")
    options: tuple[str, ...] = ()
    """What a choice may be, or each item of a JSON list."""
    least: float | None = None
    most: float | None = None
    """The bounds of a number, or of a text's length."""
    takes_reason: bool = True

    @property
    def is_multiple_choice(self) -> bool:
        return self.type == "json" and bool(self.options)

    def read(self, text: str) -> Any:
        """Return the value to store for what was typed."""
        value = self._parse(text)
        chosen = value if self.type == "json" else [value]
        if self.options and not (isinstance(chosen, list) and all(each in self.options for each in chosen)):
            form = "a JSON list of some of" if self.type == "json" else "one of"
            raise InvalidParameter(f"Write {form} {values.to_json(self.options)}.")
        size, unit = (len(text), " characters") if self.type == "text" else (value, "")
        if self.least is not None and size < self.least:
            raise InvalidParameter(f"Write at least {self.least:.12g}{unit}.")
        if self.most is not None and size > self.most:
            raise InvalidParameter(f"Write at most {self.most:.12g}{unit}.")
        return value

    def _parse(self, text: str) -> Any:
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

    They are the experiment's label schemas, the feedback named `first`, the names on the trace, and those that people
    have used on the experiment's newest traces and on those `nearby`. Without a schema, the reviewer's own answer or
    else the latest value gives each its type.
    """
    newest = Trace.objects.filter(experiment=trace.experiment_id).order_by("-start_ms", "eid")[:RECENT_TRACES]
    others = Assessment.objects.filter(trace__in=[*newest.values_list("pk", flat=True), *nearby])
    found = _schemas_that_fit(actor, trace)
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


def _schemas_that_fit(actor: Actor, trace: Trace) -> dict[tuple[str, str], Question]:
    """Return the label schemas' questions, but for one that could not show the actor's earlier answer."""
    schemas = label_schemas(trace.experiment)[:MAX_QUESTIONS]
    found: dict[tuple[str, str], Question] = {(each.kind, each.name): _question_of(each) for each in schemas}
    for own in answers_of(actor, trace.assessments.filter(name__in=[name for _, name in found])):
        try:
            if question := found.get((own.kind, own.name)):
                question.read(question.write(own.value))
                # A reason that was given before stays in view, or saving would drop it.
                found[own.kind, own.name] = replace(question, takes_reason=question.takes_reason or bool(own.rationale))
        except InvalidParameter:
            del found[own.kind, own.name]
    return found


def _question_of(schema: LabelSchema) -> Question:
    kind: Any = schema.kind
    asked = Question(
        schema.name, kind, hint=values.truncate(schema.instruction, 1000), takes_reason=schema.enable_comment
    )
    answer = label_inputs.input_of(schema)
    if isinstance(answer, label_inputs.PassFail):
        return replace(asked, labels=(answer.positive_label, answer.negative_label))
    if isinstance(answer, label_inputs.Categorical):
        return replace(asked, type="json" if answer.multi_select else "choice", options=tuple(answer.options))
    if isinstance(answer, label_inputs.Numeric):
        return replace(asked, type="number", least=answer.min_value, most=answer.max_value)
    return replace(asked, type="text", most=answer.max_length)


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
