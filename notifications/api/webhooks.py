"""MLflow's webhook routes. A secret comes in, and never goes out."""

from typing import Annotated

from msgspec import Meta, Struct

from notifications import selectors
from notifications.models import DeliveryState, Webhook
from notifications.services import deliveries, webhooks
from projects.actors import Actor
from projects.models import Feature, Role
from protocol import limits
from protocol.messages import Reply, Required, enum_name, reply
from web.api import paging
from web.api.routing import Routes

routes = Routes(Feature.REGISTRY)

# In the order of their numbers in protobuf.
ENTITIES = (
    *("REGISTERED_MODEL", "MODEL_VERSION", "MODEL_VERSION_TAG", "MODEL_VERSION_ALIAS"),
    *("PROMPT", "PROMPT_VERSION", "PROMPT_TAG", "PROMPT_VERSION_TAG", "PROMPT_ALIAS", "BUDGET_POLICY"),
)
ACTIONS = ("CREATED", "UPDATED", "DELETED", "SET", "EXCEEDED")
STATUSES = ("ACTIVE", "DISABLED")


class Event(Struct):
    entity: str | int
    action: str | int

    def name(self) -> str:
        return f"{enum_name('entity', self.entity, ENTITIES)}.{enum_name('action', self.action, ACTIONS)}".lower()


Events = Annotated[list[Event], Meta(max_length=limits.LIST_ITEMS)]
Topics = Annotated[list[str], Meta(max_length=limits.LIST_ITEMS)]


class CreateWebhook(Struct):
    name: Required
    url: Required
    events: Events = []
    topics: Topics = []
    is_chat: bool = False
    description: str = ""
    secret: str = ""
    status: str | int = "ACTIVE"


class ListWebhooks(Struct):
    max_results: int | None = None
    page_token: str = ""


class WebhookRequest(Struct):
    webhook_id: Required

    def webhook(self, actor: Actor) -> Webhook:
        return selectors.get_webhook(actor.project, self.webhook_id)


class UpdateWebhook(WebhookRequest):
    name: str = ""
    url: str = ""
    events: Events = []
    topics: Topics | None = None
    is_chat: bool | None = None
    description: str | None = None
    secret: str | None = None
    status: str | int | None = None


class TestWebhook(WebhookRequest):
    event: Event | None = None


@routes.add("webhooks", Role.MAINTAINER, "POST")
def create_webhook(actor: Actor, request: CreateWebhook) -> Reply:
    webhook = webhooks.create_webhook(
        actor,
        name=request.name,
        url=request.url,
        events=[event.name() for event in request.events],
        topics=request.topics,
        is_chat=request.is_chat,
        description=request.description,
        secret=request.secret,
        is_active=_is_active(request.status),
    )
    return {"webhook": _render(webhook)}


@routes.add("webhooks", Role.MAINTAINER, "GET")
def list_webhooks(actor: Actor, request: ListWebhooks) -> Reply:
    size = paging.page_size(request.max_results or None, default=100, maximum=1000)
    # MLflow's client refuses a whole list if one webhook has none of its events.
    listed = actor.project.webhooks.exclude(events=[]).order_by("-created_ms", "-pk")
    found, token = paging.page(actor, listed, size, request)
    return reply(webhooks=[_render(webhook) for webhook in found], next_page_token=token)


@routes.add("webhooks/<webhook_id>", Role.MAINTAINER, "GET")
def get_webhook(actor: Actor, request: WebhookRequest) -> Reply:
    return {"webhook": _render(request.webhook(actor))}


@routes.add("webhooks/<webhook_id>", Role.MAINTAINER, "PATCH")
def update_webhook(actor: Actor, request: UpdateWebhook) -> Reply:
    webhook = webhooks.update_webhook(
        actor,
        request.webhook(actor),
        name=request.name or None,
        url=request.url or None,
        events=[event.name() for event in request.events] or None,
        topics=request.topics,
        is_chat=request.is_chat,
        description=request.description,
        secret=request.secret,
        is_active=None if request.status is None else _is_active(request.status),
    )
    return {"webhook": _render(webhook)}


@routes.add("webhooks/<webhook_id>", Role.MAINTAINER, "DELETE")
def delete_webhook(actor: Actor, request: WebhookRequest) -> None:
    webhooks.delete_webhook(actor, request.webhook(actor))


@routes.add("webhooks/<webhook_id>/test", Role.MAINTAINER, "POST")
def send_test(actor: Actor, request: TestWebhook) -> Reply:
    delivery = deliveries.send_test(actor, request.webhook(actor), request.event.name() if request.event else None)
    return {
        "result": reply(
            success=delivery.state == DeliveryState.DELIVERED,
            response_status=delivery.response_status,
            response_body=delivery.response_body or None,
            error_message=delivery.error or None,
        )
    }


def _is_active(status: str | int) -> bool:
    return enum_name("status", status, STATUSES) == "ACTIVE"


def _render(webhook: Webhook) -> Reply:
    return reply(
        webhook_id=webhook.eid,
        name=webhook.name,
        description=webhook.description or None,
        url=webhook.url,
        events=[Event(*event.upper().split(".")) for event in webhook.events],
        topics=webhook.topics,
        is_chat=webhook.is_chat or None,
        status="ACTIVE" if webhook.is_active else "DISABLED",
        creation_timestamp=webhook.created_ms,
        last_updated_timestamp=webhook.updated_ms,
    )
