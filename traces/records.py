"""A trace, a span and an assessment, whichever form they came in, and the keys to which MLflow gives a meaning."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from protocol import limits
from protocol.errors import InvalidParameter, invalid_value, missing_value, shorten

# Tags of a trace.
NAME = "mlflow.traceName"
LINKED_PROMPTS = "mlflow.linkedPrompts"
ARTIFACT_LOCATION = "mlflow.artifactLocation"
SPANS_LOCATION = "mlflow.trace.spansLocation"
SERVERS_TAGS = (ARTIFACT_LOCATION, SPANS_LOCATION)
"""They are not stored: each reply says them afresh."""

# Metadata of a trace.
SOURCE_RUN = "mlflow.sourceRun"
MODEL_ID = "mlflow.modelId"
SESSION = "mlflow.trace.session"
USER = "mlflow.trace.user"
TRACE_INPUTS = "mlflow.traceInputs"
TRACE_OUTPUTS = "mlflow.traceOutputs"
TRACE_USAGE = "mlflow.trace.tokenUsage"
TRACE_COST = "mlflow.trace.cost"
UNPRICED_CALLS = "shortlist.trace.unpricedCalls"
"""How many calls have no cost. With any, the trace's cost is only a part of the whole."""
TOKENLESS_CALLS = "shortlist.trace.callsWithoutTokens"
"""How many calls report no tokens. With any, the trace's tokens are only a part of the whole."""
ESTIMATED_CALLS = "shortlist.trace.estimatedCalls"
"""How many calls the server priced."""
SIZE_STATS = "mlflow.trace.sizeStats"

# Attributes of a span.
TRACE_ID = "mlflow.traceRequestId"
TYPE = "mlflow.spanType"
INPUTS = "mlflow.spanInputs"
OUTPUTS = "mlflow.spanOutputs"
USAGE = "mlflow.chat.tokenUsage"
COST = "mlflow.llm.cost"
COST_SOURCE = "shortlist.llm.costSource"
"""Whose price the server took. A cost without it is the client's."""
MODEL = "mlflow.llm.model"
PROVIDER = "mlflow.llm.provider"
MESSAGE_FORMAT = "mlflow.message.format"
RESPONSE_ID = "gen_ai.response.id"
TOOLS = "mlflow.chat.tools"

# Metadata of an assessment.
ASSESSING_RUN = "mlflow.assessment.sourceRunId"

# Types of a span.
CHAT_TYPES = ("LLM", "CHAT_MODEL")
CALL_TYPES = (*CHAT_TYPES, "EMBEDDING")

# Each in the order of its enum, which counts from 0.
STATES = ("STATE_UNSPECIFIED", "OK", "ERROR", "IN_PROGRESS")
SPAN_STATUSES = ("UNSET", "OK", "ERROR")
SPAN_KINDS = ("UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")
SOURCE_TYPES = ("SOURCE_TYPE_UNSPECIFIED", "HUMAN", "LLM_JUDGE", "CODE")

# The years 1 to 9999, which is all that protobuf's times can say.
MILLISECONDS = range(-62_135_596_800_000, 253_402_300_800_000)


class Event(Struct):
    name: str
    time_ns: int
    attributes: dict[str, Any] = {}


class Link(Struct):
    """Points at a span of any trace."""

    trace_id: str
    span_id: str
    attributes: dict[str, Any] | None = None


class Span(Struct):
    span_id: str
    """16 hex digits."""
    name: str
    start_ns: int
    end_ns: int | None = None
    parent_id: str = ""
    kind: str = "INTERNAL"
    status: str = "UNSET"
    status_message: str = ""
    attributes: dict[str, Any] = {}
    """The values themselves, not their JSON."""
    events: list[Event] = []
    links: list[Link] = []
    resource_tags: dict[str, str] = {}
    """What OpenTelemetry says about the process. It is kept as tags of the trace."""

    @property
    def type(self) -> str:
        return str(self.attributes.get(TYPE) or "UNKNOWN")

    @property
    def uses_tokens(self) -> bool:
        return uses_tokens(self.type, self.status)

    @property
    def inputs(self) -> Any:
        return self.attributes.get(INPUTS)

    @property
    def outputs(self) -> Any:
        return self.attributes.get(OUTPUTS)


class Assessment(Struct):
    name: str
    kind: Literal["feedback", "expectation", "issue"]
    value: Any = None
    error: dict[str, str] | None = None
    """Why a feedback has no value: `error_code`, `error_message` and `stack_trace`."""
    rationale: str = ""
    source_type: str = "CODE"
    source_id: str = ""
    span_id: str = ""
    metadata: dict[str, str] = {}
    overrides: str = ""
    is_valid: bool = True
    assessment_id: str = ""
    """Left empty, the server makes one. So it does the two times."""
    created_ms: int | None = None
    updated_ms: int | None = None


class TraceInfo(Struct):
    trace_id: str
    start_ms: int
    duration_ms: int | None = None
    state: str = "IN_PROGRESS"
    client_request_id: str = ""
    request_preview: str | None = None
    """None leaves it to the root span."""
    response_preview: str | None = None
    tags: dict[str, str] = {}
    metadata: dict[str, str] = {}
    assessments: list[Assessment] = []


class Rejections(Struct):
    """The spans of an export that were left out: how many, and why the first one was."""

    count: int = 0
    reason: str = ""

    def add(self, what: str, refusal: object, count: int = 1) -> None:
        self.count += count
        self.reason = self.reason or f"{what}: {refusal}"

    def add_span(self, name: str, refusal: object) -> None:
        self.add(f"the span {shorten(name, 100)!r}", refusal)


def uses_tokens(span_type: str, status: str) -> bool:
    """Say whether such a span has used tokens, even if it reports none. A call that failed is taken to have not."""
    return span_type in CALL_TYPES and status != "ERROR"


def as_cost(amounts: Mapping[str, float]) -> dict[str, float]:
    """Return the amounts as a cost in MLflow's form: with its total, and without the noise of floats."""
    parts = {name: amounts[name] for name in ("input_cost", "output_cost") if name in amounts}
    if not parts and "total_cost" not in amounts:
        return {}
    parts["total_cost"] = amounts.get("total_cost", sum(parts.values()))
    return {name: float(f"{amount:.14g}") for name, amount in parts.items()}


def check_id(field: str, eid: str) -> str:
    """Return the id of a trace or an assessment, if it fits into one segment of a URL."""
    if not eid:
        raise missing_value(field)
    if not re.fullmatch(rf"[A-Za-z0-9_-]{{1,{limits.TRACE_ID}}}", eid):
        raise invalid_value(field, eid, f"An id holds at most {limits.TRACE_ID} letters, digits, - and _.")
    return eid


def check_time(field: str, milliseconds: int) -> int:
    """Return the time, if protobuf can hold it."""
    if milliseconds not in MILLISECONDS:
        raise invalid_value(field, milliseconds, "It must be milliseconds since 1970, within the years 1 to 9999.")
    return milliseconds


def check_counts(attributes: int, events_and_links: int) -> None:
    """Refuse a span with too many attributes, or too many events and links."""
    if attributes > limits.SPAN_ATTRIBUTES or events_and_links > limits.SPAN_EVENTS:
        raise InvalidParameter(
            f"A span holds at most {limits.SPAN_ATTRIBUTES} attributes, and {limits.SPAN_EVENTS} events and links."
        )
