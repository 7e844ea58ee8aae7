"""Creates, changes and deletes webhooks. Only maintainers see or change them, since a URL is often a credential."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from django.db.models import QuerySet

from database.fields import now_ms
from database.transactions import locked, write_transaction
from notifications import selectors
from notifications.models import Delivery, DeliveryState, Topic, Webhook, new_id
from notifications.webhooks import addresses
from notifications.webhooks import events as known_events
from projects.actors import Actor
from projects.models import Action, Project, Role, Subject
from projects.services import history
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, missing_value, shorten


@write_transaction()
def create_webhook(
    actor: Actor,
    *,
    name: str,
    url: str,
    events: Iterable[str],
    topics: Iterable[str] = (),
    is_chat: bool = False,
    description: str = "",
    secret: str = "",
    is_active: bool = True,
    eid: str = "",
) -> Webhook:
    """Create a webhook for events such as `model_version.created`. An import keeps its id by giving `eid`."""
    actor.require(Role.MAINTAINER)
    locked(Project.objects.filter(pk=actor.project.pk)).first()
    if actor.project.webhooks.count() >= limits.WEBHOOKS:
        raise InvalidParameter(f"A project has at most {limits.WEBHOOKS} webhooks.")
    if eid and actor.project.webhooks.filter(eid=limits.check_name("webhook_id", eid, limits.KEY)).exists():
        raise AlreadyExists(f"Webhook with ID {eid} already exists.")
    now = now_ms()
    webhook = Webhook(project=actor.project, eid=eid or new_id(), author=actor.name, created_ms=now, updated_ms=now)
    webhook.name, webhook.url, webhook.events = name, url, events
    webhook.description, webhook.secret, webhook.is_active = description, secret, is_active
    webhook.topics, webhook.is_chat = topics, is_chat
    _validate_and_save(webhook)
    _record(actor, Action.WEBHOOK_CREATED, webhook, events=webhook.subscriptions)
    return webhook


@write_transaction()
def update_webhook(
    actor: Actor,
    webhook: Webhook,
    *,
    name: str | None = None,
    url: str | None = None,
    events: Iterable[str] | None = None,
    topics: Iterable[str] | None = None,
    is_chat: bool | None = None,
    description: str | None = None,
    secret: str | None = None,
    is_active: bool | None = None,
) -> Webhook:
    """Change the fields that are not None. An empty secret ends the signing; pending deliveries follow a new URL."""
    webhook = lock_webhook(actor, webhook)
    before = copy(webhook)
    given = {"name": name, "url": url, "events": events, "description": description, "secret": secret}
    for field, value in (given | {"topics": topics, "is_chat": is_chat, "is_active": is_active}).items():
        if value is not None:
            setattr(webhook, field, value)
    webhook.updated_ms = now_ms()
    _validate_and_save(webhook)
    if changes := _describe_changes(before, webhook):
        _record(actor, Action.WEBHOOK_CHANGED, webhook, changes=changes)
    if not webhook.is_active:
        stop_pending(webhook.deliveries.all(), "The webhook was disabled before this was delivered.")
    return webhook


@write_transaction()
def delete_webhook(actor: Actor, webhook: Webhook) -> None:
    """Delete the webhook and its deliveries for good."""
    webhook = lock_webhook(actor, webhook)
    _record(actor, Action.WEBHOOK_DELETED, webhook)
    webhook.delete()


def lock_webhook(actor: Actor, webhook: Webhook) -> Webhook:
    """Check the role, lock the webhook and return it afresh. This waits for changes that are queueing deliveries."""
    actor.require(Role.MAINTAINER)
    if found := actor.project.webhooks.filter(pk=webhook.pk).select_for_update().first():
        return found
    raise selectors.webhook_not_found(webhook.eid)


def stop_pending(deliveries: QuerySet[Delivery], reason: str) -> int:
    """Stop those that are pending, and count them. Stale news may do harm, so only a person sends them again."""
    return deliveries.filter(due_ms__isnull=False).update(state=DeliveryState.STOPPED, due_ms=None, error=reason)


def _record(actor: Actor, action: Action, webhook: Webhook, **details: Any) -> None:
    """Add an entry to the history. It stays for good, so it has the receiver's host, but no URL and no secret."""
    history.record(actor, action, Subject.WEBHOOK, webhook.pk, webhook.name, host=webhook.host, **details)


def _describe_changes(old: Webhook, new: Webhook) -> list[str]:
    """Return a phrase for each thing that differs."""
    now, before = set(new.subscriptions), set(old.subscriptions)
    added, removed = ", ".join(sorted(now - before)), ", ".join(sorted(before - now))
    phrases = {
        "enabled it" if new.is_active else "disabled it": old.is_active != new.is_active,
        f"renamed it from {old.name}": old.name != new.name,
        f"changed its URL, from one at {old.host} to one at {new.host}": old.url != new.url,
        "set a new secret" if new.secret else "removed its secret": old.secret != new.secret,
        f"added {added}": added,
        f"removed {removed}": removed,
        "made it a chat" if new.is_chat else "made it no chat": old.is_chat != new.is_chat,
        "changed its description": old.description != new.description,
    }
    return [phrase for phrase, applies in phrases.items() if applies]


def _validate_and_save(webhook: Webhook) -> None:
    if not limits.check_name("name", webhook.name, limits.MODEL_NAME).strip():
        raise missing_value("name")
    limits.check_text("description", webhook.description, limits.DESCRIPTION)
    # The usual checks would quote it.
    if len(webhook.secret) > limits.WEBHOOK_SECRET or not webhook.secret.rstrip("\r\n").isprintable():
        rule = f"A webhook's secret is one line of at most {limits.WEBHOOK_SECRET} characters."
        raise InvalidParameter(rule).about("secret")
    webhook.topics = list(dict.fromkeys(webhook.topics))
    if unknown := [topic for topic in webhook.topics if topic not in Topic.values]:
        raise InvalidParameter(f"There is no topic '{shorten(unknown[0])}'. The topics are {', '.join(Topic.values)}.")
    webhook.events = list(webhook.events)
    if webhook.events or not webhook.topics:
        webhook.events = known_events.validate(webhook.events)
    if webhook.is_chat and webhook.events:
        raise InvalidParameter("A chat takes notifications only, and none of these events.").about("events")
    webhook.url = webhook.url.strip()
    url = addresses.parse(webhook.url)
    # One whose address is not allowed, or no longer, can still be imported or switched off.
    if webhook.is_active:
        addresses.check_without_dns(url)
    webhook.save()
