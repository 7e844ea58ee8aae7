"""notifications/*: the caller's own messages from one project. MLflow has no such route."""

from msgspec import Struct

from notifications import selectors
from notifications.news import public_url
from projects.actors import Actor
from protocol.messages import Reply, reply
from web.api import paging
from web.api.routing import Routes

routes = Routes()


class ListMessages(Struct):
    max_results: int | None = None
    page_token: str = ""


@routes.get("notifications/list")
def list_messages(actor: Actor, request: ListMessages) -> Reply:
    size = paging.page_size(request.max_results or None, default=100, maximum=1000)
    found, token = paging.page(actor, selectors.messages_of(actor), size, request)
    messages = [
        reply(
            id=each.pk,
            topic=each.topic,
            title=each.title,
            lines=each.lines,
            url=public_url(actor.project, each.page) or each.get_absolute_url(),
            creation_timestamp=each.created_ms,
            is_read=each.is_read,
        )
        for each in found
    ]
    return reply(notifications=messages, next_page_token=token)
