"""The OTLP/HTTP endpoint, for MLflow 3 and for any OpenTelemetry exporter."""

import logging
from typing import Any

from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request

from projects.models import Feature, Role
from protocol.errors import InvalidParameter, MethodNotAllowed, Refusal, Unauthorized
from traces.services import spans
from traces.wire import otlp, otlp_replies
from tracking import selectors
from tracking.models import Experiment
from web.api.base import ProjectAPIView
from web.api.responses import as_refusal

PATH_END = "/v1/traces"

logger = logging.getLogger("shortlist.traces")


class Export(ProjectAPIView):
    roles = {"POST": Role.DEVELOPER}
    features = (Feature.TRACKING,)

    def post(self, request: Request, project: str) -> HttpResponse:
        content_type = request._request.content_type or ""
        body = self.read_body()
        by_trace, rejected = otlp.read(body, content_type, request.headers.get("Content-Encoding", ""))
        number = request.headers.get("X-MLflow-Experiment-Id", "").strip() or Experiment.DEFAULT_NUMBER
        experiment = selectors.get_experiment(self.actor.project, number)
        run_id = request.headers.get("X-MLflow-Run-Id", "").strip()
        unstored = spans.log_spans(self.actor, experiment, by_trace, run_id=run_id)
        if not (count := rejected.count + unstored.count):
            return _reply(request._request, otlp_replies.success(content_type))
        total = rejected.count + sum(map(len, by_trace.values()))
        message = f"{count} of {total} spans were rejected. The first is {rejected.reason or unstored.reason}"
        # Most clients, MLflow's among them, show nothing of the reply.
        logger.warning("An export to %s: %a", self.actor.project.path, message)
        if count == total:
            raise InvalidParameter(message)
        return _reply(request._request, otlp_replies.success(content_type, count, message))

    def handle_exception(self, exc: Exception) -> Any:
        response = status_response(self.request._request, as_refusal(exc))
        exc.__traceback__ = None  # Its frames hold the request's body.
        return response


def status_response(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Return a refusal of an export as OTLP asks: a Status, in the request's encoding."""
    response = _reply(request, otlp_replies.status(request.content_type or "", refusal), refusal.status)
    if isinstance(refusal, Unauthorized):
        response["WWW-Authenticate"] = "Bearer"
    if isinstance(refusal, MethodNotAllowed):
        response["Allow"] = "POST"
    return response


def _reply(request: HttpRequest, content: bytes, status: int = 200) -> HttpResponse:
    content_type = otlp.PROTOBUF if request.content_type == otlp.PROTOBUF else otlp.JSON
    headers = {"Content-Length": len(content), "X-Content-Type-Options": "nosniff"}
    return HttpResponse(content, content_type, status, headers=headers)
