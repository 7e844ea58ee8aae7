"""Routes that read the history, and what an alias or a stage held at a time. They are Shortlist's own."""

from django.db.models import QuerySet
from msgspec import Struct

from database.fields import parse_id
from projects import selectors as projects
from projects.actors import Actor
from projects.models import Change, Feature, Role, Subject
from protocol.errors import invalid_value
from protocol.messages import Id, Reply, reply
from registry import history, labels, selectors
from registry.api.release_shapes import render_entry
from registry.api.shapes import ModelRequest
from web.api import paging
from web.api.routing import Routes

routes = Routes(Feature.REGISTRY)
project_routes = Routes()

_SUBJECTS = [each for each in Subject.values if each != Subject.ACCOUNT]


class GetHistory(ModelRequest):
    version: Id | None = None
    alias: str = ""
    max_results: int | None = None
    page_token: str = ""


class SearchHistory(Struct):
    subject_type: str = ""
    max_results: int | None = None
    page_token: str = ""


class GetAsOf(ModelRequest):
    at: Id
    alias: str = ""


@routes.get("registered-models/history")
def get_history(actor: Actor, request: GetHistory) -> Reply:
    found = history.entries(request.model(actor))
    if request.version is not None:
        key = str(request.version)
        # A number finds a deleted version too.
        number = parse_id(key) if key.isdecimal() else selectors.get_version(actor.project, request.name, key).number
        found = found.filter(version=number)
    if request.alias:
        found = history.about_alias(found, labels.check_alias(request.alias))
    return _history_page(actor, found, request)


@routes.get("registered-models/as-of")
def get_as_of(actor: Actor, request: GetAsOf) -> Reply:
    """Return the versions that the model's aliases and stages pointed to at a time."""
    moment = history.parse_moment(request.at)
    state = history.state_at(request.model(actor), moment)
    if state.is_deleted:
        return {"timestamp": moment, "deleted": True}
    aliases = [
        _render_label("alias", entry) for name, entry in sorted(state.aliases.items()) if request.alias in ("", name)
    ]
    stages = [] if request.alias else [_render_label("stage", entry) for _, entry in sorted(state.stages().items())]
    return reply(timestamp=moment, aliases=aliases, stages=stages)


@project_routes.add("history/search", Role.MAINTAINER, "GET")
def search_history(actor: Actor, request: SearchHistory) -> Reply:
    found = projects.history(actor)
    if kind := request.subject_type.strip().lower():
        if kind not in _SUBJECTS:
            raise invalid_value("subject_type", request.subject_type, f"It must be one of {', '.join(_SUBJECTS)}.")
        found = found.filter(subject_type=kind)
    return _history_page(actor, found, request)


def _history_page(actor: Actor, found: QuerySet[Change], request: GetHistory | SearchHistory) -> Reply:
    size = paging.page_size(request.max_results, default=100, maximum=1000)
    page, token = paging.page(actor, found.order_by("-pk"), size, request)
    return reply(entries=[render_entry(entry) for entry in page], next_page_token=token)


def _render_label(kind: str, entry: Change) -> Reply:
    return reply(
        **{kind: entry.key},
        version=str(entry.version),
        digest=entry.details.get("digest"),
        since_timestamp=entry.created_ms,
        author=entry.author,
        request_id=entry.details.get("request"),
        emergency=entry.details.get("emergency"),
    )
