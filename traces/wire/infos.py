"""A trace's info and its assessments as JSON: MLflow 3's form, and the older one of MLflow 2."""

import math
import re
import sys
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from protocol import addresses, limits
from protocol.body_limits import FieldBudget
from protocol.errors import InvalidParameter, invalid_value, missing_value
from protocol.messages import Id, Pair, Reply, Required, enum_name, reply
from protocol.times import from_milliseconds, to_milliseconds
from traces import records, values
from traces.wire import ids

Time = Annotated[datetime, Meta(tz=True)]
Texts = Annotated[dict[str, str], Meta(max_length=limits.LIST_ITEMS)]

_JSON_FORMAT = "JSON_FORMAT"
_OLD_UNSPECIFIED = "TRACE_STATUS_UNSPECIFIED"


class Source(Struct):
    source_type: str | int = 0
    source_id: str | None = None


class Failure(Struct):
    error_code: str | None = None
    error_message: str | None = None
    stack_trace: str | None = None


class Feedback(Struct):
    value: Any = None
    error: Failure | None = None


class Serialized(Struct):
    value: str
    serialization_format: str = _JSON_FORMAT


class Expectation(Struct):
    value: Any = None
    serialized_value: Serialized | None = None


class Issue(Struct):
    issue_name: str = ""


class AssessmentMessage(Struct):
    assessment_name: str = ""
    assessment_id: str | None = None
    feedback: Feedback | None = None
    expectation: Expectation | None = None
    issue: Issue | None = None
    source: Source | None = None
    rationale: str | None = None
    span_id: str | None = None
    metadata: Texts | None = None
    overrides: str | None = None
    valid: bool = True
    create_time: Time | None = None
    last_update_time: Time | None = None

    def record(self, budget: FieldBudget | None = None, *, needs_value: bool = True) -> records.Assessment:
        given = sum(each is not None for each in (self.feedback, self.expectation, self.issue))
        if given > 1 or (needs_value and not given):
            raise InvalidParameter("Exactly one of `expectation`, `feedback`, or `issue` should be specified.")
        source = self.source or Source()
        record = records.Assessment(
            name=self.assessment_name,
            kind="feedback",
            rationale=self.rationale or "",
            source_type=enum_name("source_type", source.source_type, records.SOURCE_TYPES, first=0),
            source_id=source.source_id or "",
            span_id=self.span_id or "",
            metadata=self.metadata or {},
            overrides=self.overrides or "",
            is_valid=self.valid,
            assessment_id=self.assessment_id or "",
            created_ms=to_milliseconds(self.create_time) if self.create_time else None,
            updated_ms=to_milliseconds(self.last_update_time) if self.last_update_time else None,
        )
        if self.feedback:
            record.value = self.feedback.value
            if error := self.feedback.error:
                record.error = reply(**structs.asdict(error))
        elif self.expectation:
            record.kind, record.value = "expectation", _expected(self.expectation, budget or FieldBudget())
        elif self.issue:
            record.kind, record.value = "issue", self.issue.issue_name
        return record


class ExperimentLocation(Struct):
    experiment_id: Id


class Location(Struct):
    mlflow_experiment: ExperimentLocation | None = None

    @property
    def experiment_id(self) -> str | int:
        if not self.mlflow_experiment:
            raise InvalidParameter("Shortlist keeps traces in experiments, so a location needs `mlflow_experiment`.")
        return self.mlflow_experiment.experiment_id


class InfoMessage(Struct):
    trace_id: Required
    trace_location: Location
    request_time: Time
    execution_duration: str | None = None
    state: str | int = 0
    client_request_id: str | None = None
    request_preview: str | None = None
    response_preview: str | None = None
    trace_metadata: Texts | None = None
    tags: Texts | None = None
    assessments: Annotated[list[AssessmentMessage], Meta(max_length=limits.TRACE_ASSESSMENTS)] | None = None

    def record(self) -> records.TraceInfo:
        budget = FieldBudget()
        return records.TraceInfo(
            trace_id=self.trace_id,
            start_ms=to_milliseconds(self.request_time),
            duration_ms=None if self.execution_duration is None else _duration_ms(self.execution_duration),
            state=enum_name("state", self.state, records.STATES, first=0),
            client_request_id=self.client_request_id or "",
            request_preview=self.request_preview,
            response_preview=self.response_preview,
            tags=self.tags or {},
            metadata=self.trace_metadata or {},
            assessments=[assessment.record(budget) for assessment in self.assessments or []],
        )


def old_state(status: str | int) -> str:
    """Translate MLflow 2's status to a trace's state."""
    return enum_name("status", 0 if status == _OLD_UNSPECIFIED else status, records.STATES, first=0)


def expected_spans(info: records.TraceInfo) -> int | None:
    """Return how many spans the root's process made, if it said so."""
    stats = values.decode_if_json(info.metadata.get(records.SIZE_STATS))
    count = stats.get("num_spans") if isinstance(stats, dict) else None
    return count if isinstance(count, int) else None


def wire_info(info: records.TraceInfo, experiment_number: int, *, has_spans: bool = True) -> Reply:
    """Render a trace's info for MLflow 3. Without `has_spans`, the client goes on to send its spans as a file."""
    tags = _tags(info, experiment_number)
    # Clients work a span's trace id out from its 16 bytes. Any other id survives only in the file.
    if has_spans and ids.is_otel_id(info.trace_id):
        tags[records.SPANS_LOCATION] = "TRACKING_STORE"
    return reply(
        trace_id=info.trace_id,
        client_request_id=info.client_request_id or None,
        trace_location={"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": str(experiment_number)}},
        request_preview=info.request_preview,
        response_preview=info.response_preview,
        request_time=_time(info.start_ms),
        execution_duration=None if info.duration_ms is None else f"{Decimal(info.duration_ms).scaleb(-3):f}s",
        state=info.state,
        trace_metadata=info.metadata,
        tags=tags,
        assessments=[wire_assessment(each, info.trace_id) for each in info.assessments],
    )


def wire_old_info(info: records.TraceInfo, experiment_number: int) -> Reply:
    """Render a trace's info for MLflow 2."""
    previews = reply(**{records.TRACE_INPUTS: info.request_preview, records.TRACE_OUTPUTS: info.response_preview})
    return reply(
        request_id=info.trace_id,
        experiment_id=str(experiment_number),
        timestamp_ms=info.start_ms,
        execution_time_ms=info.duration_ms,
        status=_OLD_UNSPECIFIED if info.state == records.STATES[0] else info.state,
        request_metadata=[Pair(*pair) for pair in (previews | info.metadata).items()],
        tags=[Pair(*pair) for pair in _tags(info, experiment_number).items()],
    )


def wire_assessment(record: records.Assessment, trace_id: str) -> Reply:
    return reply(
        assessment_id=record.assessment_id,
        assessment_name=record.name,
        trace_id=trace_id,
        span_id=record.span_id or None,
        source={"source_type": record.source_type, "source_id": record.source_id},
        create_time=_time(record.created_ms or 0),
        last_update_time=_time(record.updated_ms or 0),
        rationale=record.rationale or None,
        metadata=record.metadata or None,
        overrides=record.overrides or None,
        valid=record.is_valid,
        **{record.kind: _wire_value(record)},
    )


def _wire_value(record: records.Assessment) -> Reply:
    value = record.value
    if record.kind == "issue":
        return {"issue_name": value}
    if record.kind == "feedback":
        return {"value": _for_protobuf(value), **reply(error=record.error)}
    # Protobuf would turn the whole numbers inside a list into floats, and has no NaN.
    if isinstance(value, dict | list) or (isinstance(value, float) and not math.isfinite(value)):
        return {"serialized_value": {"serialization_format": _JSON_FORMAT, "value": values.to_json(value)}}
    return {"value": _for_protobuf(value)}


def _for_protobuf(value: Any, depth_left: int = values.WIRE_DEPTH) -> Any:
    """Turn what clients cannot parse into JSON text. One such value would fail every search that finds its trace."""
    if isinstance(value, list) and depth_left:
        return [_for_protobuf(item, depth_left - 1) for item in value]
    if isinstance(value, dict) and depth_left:
        return {key: _for_protobuf(item, depth_left - 1) for key, item in value.items()}
    is_no_double = isinstance(value, int | float) and not abs(value) <= sys.float_info.max
    return values.to_json(value) if is_no_double or isinstance(value, dict | list) else value


def _expected(expectation: Expectation, budget: FieldBudget) -> Any:
    if not (serialized := expectation.serialized_value):
        return expectation.value
    if serialized.serialization_format != _JSON_FORMAT:
        raise invalid_value("serialization_format", serialized.serialization_format, f"It must be {_JSON_FORMAT}.")
    budget.spend(serialized.value)
    return values.from_json("serialized_value", serialized.value)


def _tags(info: records.TraceInfo, experiment_number: int) -> dict[str, str]:
    return info.tags | {records.ARTIFACT_LOCATION: addresses.trace_uri(experiment_number, info.trace_id)}


def _time(milliseconds: int) -> str:
    return from_milliseconds(milliseconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _duration_ms(text: str) -> int:
    if not text:
        raise missing_value("execution_duration")
    if not re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,20})?s", text):
        raise invalid_value("execution_duration", text, 'It must be seconds, such as "1.5s".')
    return int(Decimal(text[:-1]).scaleb(3))
