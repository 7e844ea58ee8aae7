"""Tells people and webhooks the news, and keeps what each person wants to hear."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from django.db.models import Q, QuerySet

from database.fields import now_ms
from database.transactions import write_transaction
from notifications import selectors
from notifications.models import Channel, Mail, Message, Topic, Watch
from notifications.news import News, page_of
from notifications.services import deliveries, mails
from projects import selectors as projects
from projects.models import Action, Project, User
from projects.services import history, locks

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


def remind(news: News, user_id: int) -> None:
    """Tell one user alone, unless they have yet to read the same. Call it in the transaction of the change."""
    unread = Message.objects.filter(user=user_id, project=news.project, page=news.page, title=news.title, is_read=False)
    if not unread.exists() and (user := User.objects.filter(pk=user_id).first()):
        _tell_one(user, news)


def settle(project: Project, topic: Topic, path: str, *, user_id: int | None = None) -> None:
    """Mark as read, and mail no more, the messages about a page that no longer need anyone, or this one user."""
    settled = Message.objects.filter(project=project, topic=topic, page=page_of(path))
    if user_id:
        settled = settled.filter(user=user_id)
    settled.update(is_read=True)
    Mail.objects.filter(message__in=settled, due_ms__isnull=False).delete()


@write_transaction()
def mark_read(user: User, messages: QuerySet[Message]) -> int:
    """Mark those of the messages that are the user's as read, and count the ones that were not."""
    return user.inbox.filter(pk__in=messages.order_by().values("pk"), is_read=False).update(is_read=True)


@write_transaction()
def choose(user: User, channels: Mapping[Topic, Channel], watched: Collection[Project] | None = None) -> None:
    """Set how the user hears of these topics and, if given, which of the projects that they can see they watch."""
    lock_choices(user)
    before, changes = selectors.channels(user), []
    for topic, channel in channels.items():
        if channel != before[topic]:
            user.preferences.update_or_create(topic=topic, defaults={"channel": channel})
            changes.append(f"set “{topic.label}” to {channel.label.lower()}")
    if watched is not None:
        changes += _set_watched(user, watched)
    if changes:
        history.record_for_account(user, Action.NOTIFICATIONS_CHANGED, user, key="", changes=changes)


def lock_choices(user: User) -> None:
    locks.lock_user(user)


def _set_watched(user: User, watched: Collection[Project]) -> list[str]:
    """Have the user watch only these projects, and return a phrase for each change."""
    before = list(selectors.watched(user))
    after = list(projects.visible_projects(user).filter(pk__in=[project.pk for project in watched]))
    user.watches.all().delete()
    Watch.objects.bulk_create(Watch(user=user, project=project) for project in after)
    started = [f"started to watch {each.path}" for each in after if each not in before]
    return started + [f"stopped watching {each.path}" for each in before if each not in after]


def _tell_one(user: User, news: News) -> None:
    channels = selectors.channels(user)
    own = news.only([topic for topic, channel in channels.items() if channel])
    if not own.items or not selectors.may_hear(user, own.project, topic := own.items[0].topic):
        return
    user.inbox.filter(created_ms__lt=now_ms() - MESSAGES_KEPT // timedelta(milliseconds=1)).delete()
    message = user.inbox.create(project=own.project, topic=topic, title=own.title, lines=own.lines, page=own.page)
    if any(channels[item.topic] == Channel.MAIL for item in own.items):
        mails.queue(user, message)
