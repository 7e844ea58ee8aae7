"""Finds a project's webhooks, a person's messages and choices, and what waits to be delivered."""

from django.db.models import Min, OuterRef, QuerySet, Subquery

from notifications.models import Channel, Delivery, Message, Topic, Webhook
from notifications.news import feature_of
from projects import selectors as projects
from projects.actors import Actor
from projects.models import Project, User
from protocol.errors import NotFound, shorten


def get_webhook(project: Project, eid: str) -> Webhook:
    if webhook := project.webhooks.filter(eid=eid).first():
        return webhook
    raise webhook_not_found(eid)


def webhook_not_found(eid: str) -> NotFound:
    return NotFound(f"Webhook with ID {shorten(eid)} not found.")


def inbox(user: User) -> QuerySet[Message]:
    """Return the user's messages from the projects that they can still see, newest first."""
    visible = projects.visible_projects(user).order_by()
    return user.inbox.filter(project__in=visible).select_related("project").order_by("-pk")


def messages_of(actor: Actor) -> QuerySet[Message]:
    """Return the actor's messages from their project, newest first. A project token has none."""
    found = Message.objects.filter(project=actor.project, user=actor.user_id or 0)
    return found.select_related("project").order_by("-pk")


def channels(user: User) -> dict[Topic, Channel]:
    """Return how the user hears of each topic. Unless they chose otherwise, only good news is not mailed."""
    usual = dict.fromkeys(Topic, Channel.MAIL) | {Topic.RUN_FINISHED: Channel.INBOX}
    return usual | {Topic(each.topic): Channel(each.channel) for each in user.preferences.all()}


def watched(user: User) -> QuerySet[Project]:
    """Return the projects that the user watches and can still see."""
    return projects.visible_projects(user).filter(watches__user=user)


def may_hear(user: User, project: Project, topic: str) -> bool:
    """Say whether the user can open the page that news of this topic leads to."""
    actor = projects.find_actor(user, project)
    return actor is not None and feature_of(topic) not in actor.disabled_features


def count_pending_deliveries() -> int:
    return Delivery.objects.filter(due_ms__isnull=False).count()


def earliest_due_ms() -> int | None:
    """Return when the first delivery is or was due, of the webhooks that may send. It reads one row for each."""
    queue = Delivery.objects.filter(webhook=OuterRef("pk"), due_ms__isnull=False).order_by("due_ms")
    sending = Webhook.objects.filter(is_active=True, is_paused=False)
    due_ms: int | None = sending.aggregate(first=Min(Subquery(queue.values("due_ms")[:1])))["first"]
    return due_ms
