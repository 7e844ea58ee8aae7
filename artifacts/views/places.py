"""Whose files the artifact browser shows: a candidate's, one of its logged models', or a version's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.encoding import escape_uri_path

from artifacts import files
from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Feature, Role
from protocol import addresses
from registry.models import Version
from registry.views.base import get_version
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel
from web.pages import View, project_page


@dataclass(frozen=True)
class Place:
    actor: Actor
    page_of: Candidate | Version
    logged_model: LoggedModel | None = None
    """One of the candidate's, named by `?model=`. It shows as a folder among the candidate's files."""

    @property
    def owner(self) -> Candidate | LoggedModel | Version:
        return self.logged_model or self.page_of

    @cached_property
    def tree(self) -> Tree:
        return files.tree_of(self.owner)

    @property
    def outside_uri(self) -> str:
        """Where clients keep the files, if not on this server."""
        if isinstance(self.owner, Version):
            return self.owner.outside_uri
        return self.owner.artifact_uri if addresses.served_path(self.owner.artifact_uri) is None else ""

    @property
    def is_writable(self) -> bool:
        is_closed = self.page_of.is_locked if isinstance(self.page_of, Version) else self.page_of.is_deleted
        return self.actor.can(Role.DEVELOPER) and not is_closed and not self.outside_uri

    def logged_models(self) -> QuerySet[LoggedModel]:
        if isinstance(self.page_of, Version):
            return LoggedModel.objects.none()
        return self.page_of.logged_models.filter(deleted_at=None).order_by("name", "-created_ms", "-pk")

    def within(self, logged_model: LoggedModel | None) -> "Place":
        return replace(self, logged_model=logged_model)

    def url(self, path: str = "", **query: str) -> str:
        return self._root + (f"/{escape_uri_path(path)}" if path else "") + self.query(**query)

    def action_url(self, action: str, path: str) -> str:
        return self._reverse(action) + self.query(path=path)

    def query(self, **query: str) -> str:
        query = {"model": self.logged_model.eid, **query} if self.logged_model else query
        return f"?{urlencode(query)}" if query else ""

    def context(self) -> dict[str, Any]:
        """What the header and tabs around the browser take."""
        if isinstance(self.page_of, Version):
            return {"base": "registry/version_base.html", "version": self.page_of, "section": "registry"}
        return {"base": "tracking/candidate_base.html", "candidate": self.page_of}

    @cached_property
    def _root(self) -> str:
        return self._reverse("files")

    def _reverse(self, name: str) -> str:
        project, thing = self.actor.project.path, self.page_of
        if isinstance(thing, Version):
            return reverse(f"artifacts:version_{name}", args=[project, thing.model_id, thing.public_id])
        return reverse(f"artifacts:candidate_{name}", args=[project, thing.iid])


def of_candidate(view: Callable[..., HttpResponseBase], **roles: Role) -> View:
    @project_page(Feature.TRACKING, **roles)
    def page(request: HttpRequest, actor: Actor, iid: int, **arguments: str) -> HttpResponseBase:
        place = Place(actor, tracking.get_candidate_by_iid(actor.project, iid))
        if model_id := request.GET.get("model"):
            if (logged_model := place.logged_models().filter(eid=model_id).first()) is None:
                raise tracking.logged_model_not_found(model_id)
            place = place.within(logged_model)
        return view(request, place, **arguments)

    return page


def of_version(view: Callable[..., HttpResponseBase], **roles: Role) -> View:
    @project_page(Feature.REGISTRY, **roles)
    def page(request: HttpRequest, actor: Actor, pk: int, public_id: int, **arguments: str) -> HttpResponseBase:
        return view(request, Place(actor, get_version(actor, pk, public_id)), **arguments)

    return page
