"""user/notifications/*: a person marks their messages as read, and chooses what they get. Neither is in a project."""

from typing import Annotated, Literal

from django.http import HttpResponse
from django.urls import path
from msgspec import Meta, Struct
from rest_framework.request import Request

from notifications import selectors
from notifications.models import Channel, Topic
from notifications.services import inboxes
from projects import selectors as projects
from projects.models import Project
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, invalid_value, shorten
from web.api.responses import json_response
from web.api.server import Caller, ServerAPIView


class MarkRead(Struct):
    ids: Annotated[list[Annotated[int, Meta(ge=0, le=2**62)]], Meta(max_length=limits.LIST_ITEMS)]


class Choose(Struct):
    topics: dict[str, Literal["none", "inbox", "mail"]] = {}
    watched: Annotated[list[str], Meta(max_length=limits.LIST_ITEMS)] | None = None


class Read(ServerAPIView):
    roles = {"POST": Caller.PERSON}

    def post(self, request: Request) -> HttpResponse:
        found = selectors.inbox(self.user).filter(pk__in=self.parse(MarkRead).ids)
        return json_response({"marked": inboxes.mark_read(self.user, found)})


class Choices(ServerAPIView):
    roles = {"GET": Caller.PERSON, "PUT": Caller.PERSON}

    def get(self, request: Request) -> HttpResponse:
        topics = {topic.value: channel.name.lower() for topic, channel in selectors.channels(self.user).items()}
        return json_response({"topics": topics, "watched": [each.path for each in selectors.watched(self.user)]})

    def put(self, request: Request) -> HttpResponse:
        given = self.parse(Choose)
        if not given.topics and given.watched is None:
            raise InvalidParameter("Give topics, watched, or both.")
        if unknown := [topic for topic in given.topics if topic not in Topic.values]:
            raise invalid_value("topics", unknown[0], f"The topics are {', '.join(Topic.values)}.")
        channels = {Topic(topic): Channel[name.upper()] for topic, name in given.topics.items()}
        inboxes.choose(self.user, channels, None if given.watched is None else self._projects(given.watched))
        return self.get(request)

    def _projects(self, paths: list[str]) -> list[Project]:
        visible = {each.path.lower(): each for each in projects.visible_projects(self.user)}
        if unknown := [each for each in paths if each.lower() not in visible]:
            raise NotFound(f"You can see no project '{shorten(unknown[0])}'.")
        return [visible[each.lower()] for each in paths]


urlpatterns = [path("user/notifications/read", Read.as_view()), path("user/notifications/settings", Choices.as_view())]
