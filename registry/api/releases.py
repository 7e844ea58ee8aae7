"""Protections, their policies, release requests and rollbacks. These routes are Shortlist's own."""

from msgspec import Struct

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import InvalidParameter, invalid_value, missing_value
from protocol.messages import Id, Reply, Required, reply
from registry import selectors
from registry.api import downloads
from registry.api.release_shapes import GetReleaseRequest, PolicyShape, render_protection, render_request, request_reply
from registry.api.shapes import ModelRequest, version_reply
from registry.models import Kind, Status, Version
from registry.services import emergencies, policies, protections, release_requests
from web.api import paging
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


class SetPolicy(LabelRequest, kw_only=True):
    policy: PolicyShape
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


class EmergencyRollBack(RollBack):
    reason: str = ""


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
    return reply(protections=[render_protection(each) for each in request.model(actor).protections.all()])


@routes.add("registered-models/protections", Role.MAINTAINER, "POST")
def protect_label(actor: Actor, request: LabelRequest) -> Reply:
    return {"protection": render_protection(protections.protect(actor, request.model(actor), *request.label()))}


@routes.add("registered-models/protections", Role.MAINTAINER, "DELETE")
def lift_protection(actor: Actor, request: LiftProtection) -> None:
    protections.lift(actor, request.model(actor), *request.label(), comment=request.comment)


@routes.add("registered-models/protections/policy", Role.MAINTAINER, "POST")
def set_policy(actor: Actor, request: SetPolicy) -> Reply:
    model = request.model(actor)
    with write_transaction():
        policy = request.policy.to_policy(policies.get_for_update(actor, model, *request.label()).rules)
        protection = policies.set_policy(actor, model, *request.label(), policy, comment=request.comment)
    return {"protection": render_protection(protection)}


@routes.add("registered-models/emergency-roll-back", Role.MAINTAINER, "POST")
def roll_back_in_an_emergency(actor: Actor, request: EmergencyRollBack) -> Reply:
    model, expected = request.model(actor), _version(actor, request)
    return request_reply(emergencies.roll_back(actor, model, request.alias, reason=request.reason, to=expected))


@routes.post("registered-models/roll-back")
def roll_back(actor: Actor, request: RollBack) -> Reply:
    """Move an alias back. The reply is the version, or a release request if the alias is protected."""
    outcome = release_requests.roll_back(actor, request.model(actor), request.alias, to=_version(actor, request))
    return version_reply(outcome) if isinstance(outcome, Version) else request_reply(outcome)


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
    return request_reply(made)


@routes.get("release-requests/get")
def get_request(actor: Actor, request: GetReleaseRequest) -> Reply:
    return request_reply(request.release_request(actor))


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
    return reply(release_requests=[render_request(each) for each in page], next_page_token=token)


@routes.post("release-requests/approve")
def approve_request(actor: Actor, request: ApproveReleaseRequest) -> Reply:
    found = request.release_request(actor)
    return request_reply(
        release_requests.approve(
            actor, found, comment=request.comment, digest=request.digest, evidence_id=request.evidence_id
        )
    )


@routes.post("release-requests/reject")
def reject_request(actor: Actor, request: ReviewReleaseRequest) -> Reply:
    found = request.release_request(actor)
    return request_reply(
        release_requests.reject(actor, found, comment=request.comment, evidence_id=request.evidence_id)
    )


@routes.post("release-requests/withdraw")
def withdraw_request(actor: Actor, request: CloseReleaseRequest) -> Reply:
    return request_reply(release_requests.withdraw(actor, request.release_request(actor), comment=request.comment))


@routes.post("release-requests/acknowledge")
def acknowledge_emergency(actor: Actor, request: CloseReleaseRequest) -> Reply:
    return request_reply(emergencies.acknowledge(actor, request.release_request(actor), comment=request.comment))


urlpatterns = [*routes.urls(), *downloads.urlpatterns]


def _version(actor: Actor, request: CreateReleaseRequest | RollBack) -> Version | None:
    return None if request.version is None else selectors.get_version(actor.project, request.name, request.version)
