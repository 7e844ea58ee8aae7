"""MLflow's routes for assessments of a trace: feedback and expectations."""

import re

from projects.actors import Actor
from protocol.errors import invalid_value, missing_value
from protocol.messages import Reply, Required
from traces import selectors
from traces.api.base import LenientTextView, TraceRequest
from traces.models import Assessment
from traces.services import assessments
from traces.wire.infos import AssessmentMessage, wire_assessment
from web.api.routing import Routes

routes = Routes(view=LenientTextView)

# What an update's mask may name, and the field that it stands for.
_FIELD_BY_MASK_PATH = {
    "assessment_name": "name",
    "feedback": "value",
    "expectation": "value",
    "rationale": "rationale",
    "metadata": "metadata",
}


class CreateAssessment(TraceRequest):
    assessment: AssessmentMessage


class AssessmentRequest(TraceRequest):
    assessment_id: Required


class UpdateAssessment(AssessmentRequest):
    assessment: AssessmentMessage
    update_mask: str = ""


@routes.post("traces/<trace_id>/assessments")
def create_assessment(actor: Actor, request: CreateAssessment) -> Reply:
    return _reply(request, assessments.log_assessment(actor, request.trace_id, request.assessment.record()))


@routes.get("traces/<trace_id>/assessments/<assessment_id>")
def get_assessment(actor: Actor, request: AssessmentRequest) -> Reply:
    trace = selectors.get_trace(actor.project, request.trace_id)
    return _reply(request, selectors.get_assessment(trace, request.assessment_id))


@routes.patch("traces/<trace_id>/assessments/<assessment_id>")
def update_assessment(actor: Actor, request: UpdateAssessment) -> Reply:
    """Change the fields that `update_mask` names."""
    # Protobuf writes a mask in camelCase.
    mask = re.sub("(?<=[a-z])[A-Z]", lambda match: f"_{match[0].lower()}", request.update_mask)
    if not (paths := re.findall(r"[^,\s]+", mask)):
        raise missing_value("update_mask")
    for path in paths:
        if path not in _FIELD_BY_MASK_PATH:
            raise invalid_value("update_mask", request.update_mask, f"It may name {', '.join(_FIELD_BY_MASK_PATH)}.")
        if _FIELD_BY_MASK_PATH[path] == "value" and getattr(request.assessment, path) is None:
            raise missing_value(f"assessment.{path}")
    changed, fields = request.assessment.record(needs_value=False), [_FIELD_BY_MASK_PATH[path] for path in paths]
    row = assessments.update_assessment(actor, request.trace_id, request.assessment_id, changed, fields)
    return _reply(request, row)


@routes.delete("traces/<trace_id>/assessments/<assessment_id>")
def delete_assessment(actor: Actor, request: AssessmentRequest) -> None:
    assessments.delete_assessment(actor, request.trace_id, request.assessment_id)


def _reply(request: TraceRequest, row: Assessment) -> Reply:
    return {"assessment": wire_assessment(selectors.assessment_record(row), request.trace_id)}
