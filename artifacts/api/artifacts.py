"""MLflow's file routes: mlflow-artifacts/*, and the two listings among the tracking routes."""

from typing import Any

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.urls import re_path
from msgspec import Struct
from rest_framework.request import Request

from artifacts import files
from artifacts.api.base import FileView, upload_response
from artifacts.owners import FileOwner, owner_at, owner_of
from packages_app.api.transfers import download
from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.addresses import parse_address
from protocol.errors import EndpointNotFound, InvalidParameter, NotFound, Unsupported, shorten
from protocol.messages import Reply, Required, reply
from protocol.paths import clean_path, join
from tracking import selectors
from tracking.api.shapes import RunRequest
from web.api.base import ProjectAPIView
from web.api.responses import json_response
from web.api.routing import Routes

routes = Routes()
proxy_routes = Routes()


class ListArtifacts(Struct):
    path: str = ""


class ListRunArtifacts(RunRequest):
    path: str = ""


class ListLoggedModelArtifacts(Struct):
    model_id: Required
    artifact_directory_path: str = ""


@routes.get("artifacts/list")
def list_run_artifacts(actor: Actor, request: ListRunArtifacts) -> Reply:
    candidate = selectors.get_candidate(actor.project, request.eid)
    folder = clean_path(request.path)
    return reply(root_uri=candidate.artifact_uri, files=_list_folder(owner_of(candidate).tree(), folder, prefix=folder))


@routes.get("logged-models/<model_id>/artifacts/directories")
def list_logged_model_artifacts(actor: Actor, request: ListLoggedModelArtifacts) -> Reply:
    model = selectors.get_logged_model(actor.project, request.model_id)
    folder = clean_path(request.artifact_directory_path)
    return reply(root_uri=model.artifact_uri, files=_list_folder(owner_of(model).tree(), folder, prefix=folder))


@proxy_routes.get("artifacts")
def list_artifacts(actor: Actor, request: ListArtifacts) -> Reply:
    """List a folder. Clients list a path before they download it and fail on a 404, so only GitLab's forms give one."""
    address = parse_address(request.path)
    if address is None:
        return {}
    try:
        owner = owner_at(actor, address)
    except NotFound as error:
        if address.is_handle or isinstance(error, EndpointNotFound):
            raise
        return {}
    entries = _list_folder(owner.tree(), address.path)
    if not address.path:
        entries += [{"path": path, "is_dir": False} for path, file in owner.generated_files().items() if file.exists()]
    return reply(files=entries)


class Artifact(FileView):
    """Downloads, uploads and deletes the file at an mlflow-artifacts:/ address."""

    features = (Feature.TRACKING,)

    def get(self, request: Request, project: str, address: str) -> HttpResponseBase:
        owner, path = self.locate(address)
        if generated := owner.generated_files().get(path):
            content = generated.read(request.headers.get("User-Agent", ""))
            headers = {"Content-Length": len(content), "X-Content-Type-Options": "nosniff", "Vary": "User-Agent"}
            return HttpResponse(content, "application/json", headers=headers)
        return download(request._request, owner.tree().file(path))

    def put(self, request: Request, project: str, address: str) -> HttpResponse:
        owner, path = self.locate(address)
        if generated := owner.generated_files().get(path):
            generated.write(self.actor, self.read_body())
            return json_response({})
        if query := request.META.get("QUERY_STRING"):
            # MLflow's clients do not escape a name, so `a?b.txt` would be stored as `a`, over any file of that name.
            raise InvalidParameter(
                f"'{shorten(path)}?{shorten(query)}' cannot be stored: MLflow's client could not fetch a name with '?'."
            )
        return upload_response(self.receive(owner, path), {}, 200)

    def delete(self, request: Request, project: str, address: str) -> HttpResponse:
        if parse_address(address) is None:
            raise InvalidParameter(f"'{shorten(address)}' is not inside one run's, logged model's or version's files.")
        owner, path = self.locate(address)
        if generated := owner.generated_files().get(path):
            generated.delete()
        else:
            files.delete(self.actor, owner, path)
        return json_response({})

    def locate(self, address: str) -> tuple[FileOwner[Any], str]:
        """Return the owner that the address names, and the path among its files."""
        if parsed := parse_address(address):
            return owner_at(self.actor, parsed), parsed.path
        raise NotFound(f"404 Not Found: '{shorten(address)}' is not among a run's, logged model's or version's files.")


class MultipartUpload(ProjectAPIView):
    roles = {"POST": Role.DEVELOPER}
    features = (Feature.TRACKING,)

    def post(self, request: Request, project: str) -> HttpResponse:
        # With this status and these words, and no others, clients fall back to one PUT.
        raise Unsupported("Multipart upload is not supported for the current artifact repository. Send one PUT.")


class PresignedDownload(ProjectAPIView):
    roles = {"GET": Role.GUEST}
    features = (Feature.TRACKING,)

    def get(self, request: Request, project: str) -> HttpResponse:
        raise Unsupported("Presigned downloads are not supported. GET the file from this server.")


def _list_folder(tree: Tree, folder: str, prefix: str = "") -> list[Reply]:
    return [
        reply(path=join(prefix, entry.name), is_dir=entry.is_dir, file_size=None if entry.is_dir else entry.size)
        for entry in tree.entries(folder)
    ]


urlpatterns = [
    *proxy_routes.urls(),
    re_path(r"^artifacts/(?P<address>[\s\S]*)", Artifact.as_view()),
    re_path(r"^mpu/(?:create|complete|abort)/", MultipartUpload.as_view()),
    re_path(r"^presigned/", PresignedDownload.as_view()),
]
