"""Feedback and expectations."""

import re

from projects.actors import Actor
from protocol.errors import invalid_value, missing_value
from protocol.messages import Reply, Required
from traces import selectors
from traces.api.base import RecordingView, TraceRequest
from traces.models import Assessment
from traces.services import assessments
from traces.wire.infos import AssessmentMessage, wire_assessment
from web.api.routing import Routes

routes = Routes(view=RecordingView)

# What an update's mask may name, and the field that it stands for.
_PATHS = {
    "assessment_name": "name",
    "feedback": "value",
    "expectation": "value",
    "rationale": "rationale",
    "metadata": "metadata",
}


class Create(TraceRequest):
    assessment: AssessmentMessage


class One(TraceRequest):
    assessment_id: Required


class Update(One):
    assessment: AssessmentMessage
    update_mask: str = ""


@routes.post("traces/<trace_id>/assessments")
def create_assessment(actor: Actor, request: Create) -> Reply:
    return _reply(request, assessments.log_assessment(actor, request.trace_id, request.assessment.record()))


@routes.get("traces/<trace_id>/assessments/<assessment_id>")
def get_assessment(actor: Actor, request: One) -> Reply:
    trace = selectors.get_trace(actor.project, request.trace_id)
    return _reply(request, selectors.get_assessment(trace, request.assessment_id))


@routes.patch("traces/<trace_id>/assessments/<assessment_id>")
def update_assessment(actor: Actor, request: Update) -> Reply:
    # Protobuf writes a mask in camelCase.
    mask = re.sub("(?<=[a-z])[A-Z]", lambda match: f"_{match[0].lower()}", request.update_mask)
    if not (paths := re.findall(r"[^,\s]+", mask)):
        raise missing_value("update_mask")
    for path in paths:
        if path not in _PATHS:
            raise invalid_value("update_mask", request.update_mask, f"It may name {', '.join(_PATHS)}.")
        if _PATHS[path] == "value" and getattr(request.assessment, path) is None:
            raise missing_value(f"assessment.{path}")
    changed, fields = request.assessment.record(needs_value=False), [_PATHS[path] for path in paths]
    return _reply(
        request, assessments.update_assessment(actor, request.trace_id, request.assessment_id, changed, fields)
    )


@routes.delete("traces/<trace_id>/assessments/<assessment_id>")
def delete_assessment(actor: Actor, request: One) -> None:
    assessments.delete_assessment(actor, request.trace_id, request.assessment_id)


def _reply(request: TraceRequest, row: Assessment) -> Reply:
    return {"assessment": wire_assessment(selectors.assessment_record(row), request.trace_id)}
