"""Protections, release requests, rollbacks and manifests. These routes are Shortlist's own."""

from django.http import HttpResponse
from django.urls import path
from msgspec import Struct
from rest_framework.request import Request

from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import InvalidParameter, invalid_value, missing_value
from protocol.messages import Id, Reply, Required, reply
from registry import digests, selectors
from registry.api.shapes import ModelRequest, VersionRequest, version_reply
from registry.evidence import reviews
from registry.models import Kind, Protection, ReleaseRequest, Status, Version
from registry.services import protections, release_requests
from web.api import paging
from web.api.base import ProjectAPIView
from web.api.routing import Routes

routes = Routes(Feature.REGISTRY)


class LabelRequest(ModelRequest):
    alias: str = ""
    stage: str = ""

    def label(self) -> tuple[Kind, str]:
        if bool(self.alias) == bool(self.stage):
            raise InvalidParameter("Give either 'alias' or 'stage'.")
        return (Kind.ALIAS, self.alias) if self.alias else (Kind.STAGE, self.stage)


class LiftProtection(LabelRequest):
    comment: str = ""


class CreateReleaseRequest(LabelRequest):
    version: Id | None = None
    remove: bool = False
    archive_existing_versions: bool = False
    digest: str = ""
    comment: str = ""


class RollBack(ModelRequest):
    alias: Required
    version: Id | None = None


class GetReleaseRequest(Struct):
    request_id: Id

    def release_request(self, actor: Actor) -> ReleaseRequest:
        return selectors.get_request(actor.project, self.request_id)


class CloseReleaseRequest(GetReleaseRequest):
    comment: str = ""


class ReviewReleaseRequest(CloseReleaseRequest):
    evidence_id: str = ""


class ApproveReleaseRequest(ReviewReleaseRequest):
    digest: str = ""


class SearchReleaseRequests(Struct):
    name: str = ""
    status: str = ""
    max_results: int | None = None
    page_token: str = ""


@routes.get("registered-models/protections")
def list_protections(actor: Actor, request: ModelRequest) -> Reply:
    return reply(protections=[_render_protection(each) for each in request.model(actor).protections.all()])


@routes.add("registered-models/protections", Role.MAINTAINER, "POST")
def protect_label(actor: Actor, request: LabelRequest) -> Reply:
    return {"protection": _render_protection(protections.protect(actor, request.model(actor), *request.label()))}


@routes.add("registered-models/protections", Role.MAINTAINER, "DELETE")
def lift_protection(actor: Actor, request: LiftProtection) -> None:
    protections.lift(actor, request.model(actor), *request.label(), comment=request.comment)


@routes.post("registered-models/roll-back")
def roll_back(actor: Actor, request: RollBack) -> Reply:
    """Move an alias back. The reply is the version, or a release request if the alias is protected."""
    outcome = release_requests.roll_back(actor, request.model(actor), request.alias, to=_version(actor, request))
    return version_reply(outcome) if isinstance(outcome, Version) else _request_reply(outcome)


@routes.post("release-requests/create")
def create_request(actor: Actor, request: CreateReleaseRequest) -> Reply:
    if request.remove and (request.stage or request.version is not None):
        raise InvalidParameter(
            "'remove' takes an alias and no version. To take a version out of a stage, name another."
        )
    if request.version is None and not request.remove:
        raise missing_value("version")
    made = release_requests.create_request(
        actor,
        request.model(actor),
        *request.label(),
        _version(actor, request),
        archive_existing=request.archive_existing_versions,
        comment=request.comment,
        digest=request.digest,
    )
    return _request_reply(made)


@routes.get("release-requests/get")
def get_request(actor: Actor, request: GetReleaseRequest) -> Reply:
    return _request_reply(request.release_request(actor))


@routes.get("release-requests/search")
def search_requests(actor: Actor, request: SearchReleaseRequests) -> Reply:
    found = selectors.requests(actor.project)
    if request.name:
        found = found.filter(model=selectors.get_model(actor.project, request.name))
    if status := request.status.strip().lower():
        if status not in Status.values:
            raise invalid_value("status", request.status, f"It must be one of {', '.join(Status.names)}.")
        found = found.filter(status=status)
    size = paging.page_size(request.max_results, default=100, maximum=1000)
    page, token = paging.page(actor, found, size, request)
    return reply(release_requests=[_render_request(each) for each in page], next_page_token=token)


@routes.post("release-requests/approve")
def approve_request(actor: Actor, request: ApproveReleaseRequest) -> Reply:
    found = request.release_request(actor)
    return _request_reply(
        release_requests.approve(
            actor, found, comment=request.comment, digest=request.digest, evidence_id=request.evidence_id
        )
    )


@routes.post("release-requests/reject")
def reject_request(actor: Actor, request: ReviewReleaseRequest) -> Reply:
    found = request.release_request(actor)
    return _request_reply(
        release_requests.reject(actor, found, comment=request.comment, evidence_id=request.evidence_id)
    )


@routes.post("release-requests/withdraw")
def withdraw_request(actor: Actor, request: CloseReleaseRequest) -> Reply:
    return _request_reply(release_requests.withdraw(actor, request.release_request(actor), comment=request.comment))


class Manifest(ProjectAPIView):
    roles = {"GET": Role.GUEST}
    features = (Feature.TRACKING, Feature.REGISTRY)

    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        return manifest_response(self.parse(VersionRequest).model_version(self.actor))


def manifest_response(version: Version) -> HttpResponse:
    """Send the list of the version's files and their checksums as a download."""
    headers = {
        "Content-Disposition": f'attachment; filename="{digests.MANIFEST_NAME}"',
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(digests.manifest_of(version), content_type="text/plain; charset=utf-8", headers=headers)


urlpatterns = [*routes.urls(), path("model-versions/manifest", Manifest.as_view())]


def _version(actor: Actor, request: CreateReleaseRequest | RollBack) -> Version | None:
    return None if request.version is None else selectors.get_version(actor.project, request.name, request.version)


def _render_protection(protection: Protection) -> Reply:
    return {protection.kind: protection.name, "author": protection.author, "creation_timestamp": protection.created_ms}


def _request_reply(request: ReleaseRequest) -> Reply:
    """Return one request whole: with its evidence and its events, which a search leaves out."""
    shown = reviews.shown(request)
    events = [
        reply(kind=each.kind.upper(), author=each.author, timestamp=each.created_ms, comment=each.comment or None)
        for each in request.events.defer("evidence")
    ]
    details = reply(
        evidence=shown.evidence and reviews.to_json(shown.evidence),
        evidence_id=shown.evidence and shown.evidence.id,
        changes=shown.changes,
        events=events,
    )
    return reply(release_request=_render_request(request) | details, already_waiting=request.was_waiting or None)


def _render_request(request: ReleaseRequest) -> Reply:
    return reply(
        request_id=request.number,
        name=request.model.name,
        **{request.kind: request.name},
        version=request.version and str(request.version),
        remove=request.version is None or None,
        archive_existing_versions=request.archive_existing or None,
        rollback=request.is_rollback or None,
        digest=request.digest or None,
        summary=request.summary,
        status=request.status.upper(),
        author=request.author,
        comment=request.comment or None,
        creation_timestamp=request.created_ms,
        closed_by=request.closed_by or None,
        closing_comment=request.closing_comment or None,
        closed_timestamp=request.closed_ms,
    )
