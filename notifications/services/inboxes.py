"""Tells people and webhooks the news, and keeps what each person wants to hear."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from django.db.models import Q, QuerySet

from database.fields import now_ms
from database.transactions import locked, write_transaction
from notifications import selectors
from notifications.models import Channel, Mail, Message, Topic, Watch
from notifications.news import News, page_of
from notifications.services import deliveries, mails
from projects import selectors as projects
from projects.models import Project, User

MESSAGES_KEPT = timedelta(days=90)


def tell(news: News, concerned: Collection[int], *, except_user: int | None = None) -> None:
    """Tell the users whom it concerns, the project's watchers and its webhooks, each what they chose to hear.

    Call it in the transaction of the change, so that neither is stored without the other.
    """
    people = Q(pk__in=concerned)
    # That a release waits is no news for those who cannot review it.
    if news.items[0].topic != Topic.RELEASE_WAITS:
        people |= Q(pk__in=news.project.watches.values("user"))
    for user in User.objects.filter(people).exclude(pk=except_user or 0).prefetch_related("preferences"):
        _tell_one(user, news)
    deliveries.queue_news(news)


def settle(project: Project, topic: Topic, path: str) -> None:
    """Mark as read, and mail no more, the messages about a page that no longer need anyone."""
    settled = Message.objects.filter(project=project, topic=topic, page=page_of(path))
    settled.update(is_read=True)
    Mail.objects.filter(message__in=settled, due_ms__isnull=False).delete()


@write_transaction()
def mark_read(user: User, messages: QuerySet[Message]) -> None:
    user.inbox.filter(pk__in=messages.order_by().values("pk"), is_read=False).update(is_read=True)


@write_transaction()
def choose(user: User, channels: Mapping[Topic, Channel], watched: Collection[Project] | None = None) -> None:
    """Set how the user hears of these topics and, if given, which of the projects that they can see they watch."""
    lock_choices(user)
    for topic, channel in channels.items():
        user.preferences.update_or_create(topic=topic, defaults={"channel": channel})
    if watched is not None:
        visible = projects.visible_projects(user).filter(pk__in=[project.pk for project in watched])
        user.watches.all().delete()
        Watch.objects.bulk_create(Watch(user=user, project=project) for project in visible)


def lock_choices(user: User) -> None:
    locked(User.objects.filter(pk=user.pk)).first()


def _tell_one(user: User, news: News) -> None:
    channels = selectors.channels(user)
    own = news.only([topic for topic, channel in channels.items() if channel])
    if not own.items or not selectors.may_hear(user, own.project, topic := own.items[0].topic):
        return
    user.inbox.filter(created_ms__lt=now_ms() - MESSAGES_KEPT // timedelta(milliseconds=1)).delete()
    message = user.inbox.create(project=own.project, topic=topic, title=own.title, lines=own.lines, page=own.page)
    if any(channels[item.topic] == Channel.MAIL for item in own.items):
        mails.queue(user, message)
