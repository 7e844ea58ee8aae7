"""What the objects of the schema share: who is asking, pages of rows, and people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import Model, QuerySet

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Role
from protocol.errors import invalid_value
from wandb_api.api.signatures import Addresses
from wandb_api.runs import default_entity
from wandb_api.values import Object
from web.api import paging
from web.numbers import as_datetime

Row = TypeVar("Row", bound=Model)

MAX_PAGE, MAX_FILES_PAGE = 1000, 5000


@dataclass(frozen=True)
class Caller:
    actor: Actor
    addresses: Addresses
    is_shared: bool
    """It is one of several processes that write to one run."""

    @property
    def can_write(self) -> bool:
        return self.actor.can(Role.DEVELOPER)

    @property
    def entity(self) -> str:
        return default_entity(self.actor.project)


@dataclass
class _PageRequest:
    page_token: str


def connection(
    caller: Caller, rows: QuerySet[Row], node: Callable[[Row], Any], after: str, first: int, most: int = MAX_PAGE
) -> Object:
    """Return a page of rows that are in a total order. The client goes on from the last, so it alone has a cursor."""
    found, token = paging.page(caller.actor, rows, min(max(first, 1), most), _PageRequest(after))
    return _connection(list(map(node, found)), token, rows.count)


def listed(
    items: Sequence[Any], node: Callable[[Any], Any] = lambda item: item, after: str = "", first: int = 0
) -> Object:
    """Return a page of a list that does not change."""
    if (start := parse_id(after or 0)) < 0:
        raise invalid_value("after", after, "Pass a cursor that this list returned.")
    end = start + min(first if first > 0 else MAX_FILES_PAGE, MAX_FILES_PAGE)
    return _connection(list(map(node, items[start:end])), str(end) if end < len(items) else None, lambda: len(items))


def _connection(nodes: Sequence[Any], cursor: str | None, count: Callable[[], int]) -> Object:
    edges = [
        {"node": node, "cursor": (cursor or "") if node is nodes[-1] else "", "version": getattr(node, "version", "")}
        for node in nodes
    ]
    return {"edges": edges, "totalCount": count, "pageInfo": {"hasNextPage": bool(cursor), "endCursor": cursor}}


def user(name: str, entity: str) -> Object:
    return {
        **dict.fromkeys(["id", "name", "username"], name),
        "entity": entity,
        "admin": False,
        "flags": "{}",
        "apiKeys": listed([]),
        "teams": listed([{"name": entity}]),
    }


def entity(name: str) -> Object:
    """Return an entity of any name. It is its own organization, which the client asks for to reach a registry."""
    return {"id": name, "name": name, "isTeam": True, "organization": {"name": name, "orgEntity": {"name": name}}}


def moment(milliseconds: int) -> str:
    found = as_datetime(milliseconds) or as_datetime(0)
    assert found
    return found.isoformat(timespec="seconds").replace("+00:00", "Z")
