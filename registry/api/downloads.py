"""What downloads as a file: a version's manifest, a release's record and the history. The pages send the same."""

from typing import Any

import msgspec
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.urls import path
from rest_framework.request import Request

from database.fields import now_ms
from projects import selectors as projects
from projects.models import Feature, Role
from protocol.messages import Reply
from registry import digests, history
from registry.api.release_shapes import GetReleaseRequest, render_entry, render_event, render_whole_request
from registry.api.shapes import ModelRequest, VersionRequest
from registry.evidence import reviews
from registry.models import ReleaseRequest, RequestEvent, Version
from web.api.base import ProjectAPIView
from web.history_csv import history_csv

RECORD_FORMAT = 1


class RegistryDownload(ProjectAPIView):
    roles = {"GET": Role.GUEST}
    features = (Feature.TRACKING, Feature.REGISTRY)


class Manifest(RegistryDownload):
    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        return manifest_response(self.parse(VersionRequest).model_version(self.actor))


class Record(RegistryDownload):
    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        return record_response(self.parse(GetReleaseRequest).release_request(self.actor))


class ModelHistory(RegistryDownload):
    def get(self, request: Request, **kwargs: str) -> HttpResponseBase:
        model = self.parse(ModelRequest).model(self.actor)
        return history_csv(history.entries(model), model.name)


class ProjectHistory(ProjectAPIView):
    roles = {"GET": Role.MAINTAINER}
    features = (Feature.TRACKING,)

    def get(self, request: Request, **kwargs: str) -> HttpResponseBase:
        return history_csv(projects.history(self.actor), self.actor.project.path)


urlpatterns = [
    path("model-versions/manifest", Manifest.as_view()),
    path("release-requests/record", Record.as_view()),
    path("registered-models/history/export", ModelHistory.as_view()),
    path("history/export", ProjectHistory.as_view()),
]


def manifest_response(version: Version) -> HttpResponse:
    """Send the list of the version's files and their checksums as a download."""
    return _download(digests.manifest_of(version), digests.MANIFEST_NAME, "text/plain; charset=utf-8")


def record_response(request: ReleaseRequest) -> HttpResponse:
    """Send all that is known of a release as one JSON file."""
    numbers = [each for each in request.compared_versions if each]
    record = {
        "format": RECORD_FORMAT,
        "exported_timestamp": now_ms(),
        "project": {"id": request.project_id, "path": request.project.path},
        "release_request": render_whole_request(request) | {"events": list(map(_step, request.events.all()))},
        "versions": [_version(each) for each in request.model.versions.filter(number__in=numbers).order_by("number")],
        "history": [render_entry(each) for each in history.about_request(request).reverse()],
    }
    content = msgspec.json.format(msgspec.json.encode(record)) + b"\n"
    return _download(content, f"release-{request.number}.json", "application/json")


def _step(event: RequestEvent) -> Reply:
    step: dict[str, Any] = render_event(event) | {"user_id": event.user_id, "token_id": event.token_id}
    if event.evidence is not None:
        seen = reviews.stored(event)
        step |= {"evidence": reviews.to_json(seen), "evidence_id": seen.id, "checks": event.checks, "code": event.code}
    return step


def _version(version: Version) -> Reply:
    """Return what never changes about a version."""
    return {
        "version": str(version.number),
        "author": version.author,
        "creation_timestamp": version.created_ms,
        "source": version.source,
        "run_id": version.run_id,
        "model_id": version.logged_model_eid,
        "digest": version.digest,
        "manifest": digests.manifest_of(version).decode() if version.is_locked else None,
    }


def _download(content: bytes, name: str, content_type: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}
    return HttpResponse(content, content_type=content_type, headers=headers)
