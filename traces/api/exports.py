"""The OTLP/HTTP endpoint, for MLflow 3 and for any OpenTelemetry exporter."""

from django.http import HttpResponse
from rest_framework.request import Request

from projects.models import Feature, Role
from traces.services import spans
from traces.wire import otlp
from tracking import selectors
from tracking.models import Experiment
from web.api.base import ProjectAPIView


class Export(ProjectAPIView):
    roles = {"POST": Role.DEVELOPER}
    features = (Feature.TRACKING,)

    def post(self, request: Request, project: str) -> HttpResponse:
        content_type = request._request.content_type or ""
        body = self.read_body()
        by_trace = otlp.read(body, content_type, request.headers.get("Content-Encoding", ""))
        number = request.headers.get("X-MLflow-Experiment-Id", "").strip() or Experiment.DEFAULT_NUMBER
        experiment = selectors.get_experiment(self.actor.project, number)
        spans.log_spans(self.actor, experiment, by_trace, run_id=request.headers.get("X-MLflow-Run-Id", "").strip())
        # The reply is a message without fields.
        content = b"{}" if content_type == otlp.JSON else b""
        return HttpResponse(content, content_type, headers={"Content-Length": len(content)})
