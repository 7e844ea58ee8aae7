"""What MLflow 3 asks about a server before it transfers files."""

from msgspec import Struct

from projects.actors import Actor
from projects.api.routing import Routes
from protocol.messages import Reply

routes = Routes()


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
