"""What MLflow 3 asks about a server before it transfers files or sends spans."""

from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from projects.actors import Actor
from projects.models import Feature, Role
from protocol.messages import Reply
from web.api.base import ProjectAPIView
from web.api.routing import Routes

routes = Routes()

# The release of MLflow whose API this is. From 3.4 on, clients send spans over OTLP.
MLFLOW_VERSION = "3.18.2"


class Version(ProjectAPIView):
    roles = {"GET": Role.GUEST}
    features = (Feature.TRACKING,)

    def get(self, request: Request, project: str) -> HttpResponse:
        return HttpResponse(MLFLOW_VERSION, "text/plain", headers={"Content-Length": len(MLFLOW_VERSION)})


class NoArguments(Struct):
    pass


@routes.get("server-info")
def server_info(actor: Actor, request: NoArguments) -> Reply:
    return {
        "artifact_serving_enabled": True,
        "artifacts_presigned_only": False,
        "multipart_downloads_enabled": False,
        "multipart_uploads_enabled": False,
        "workspaces_enabled": False,
    }
