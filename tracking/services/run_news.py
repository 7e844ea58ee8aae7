"""Tells of runs. Those of one author in one experiment are gathered, so that a sweep makes one message."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q, QuerySet
from django.urls import reverse

from database.fields import now_ms
from database.statements import batches
from database.transactions import locked, write_transaction
from notifications.models import Topic
from notifications.news import Item, News
from notifications.services import inboxes
from projects import selectors as projects
from projects.models import User
from protocol.errors import shorten
from tracking.models import Candidate, RunEvent, Status
from tracking.services import watching
from tracking.silence import find_silent

MINUTE = 60_000
# The gap between one trial's end and the next one's start.
QUIET_MS = MINUTE // 2
# Trials that start together may not start at quite the same time.
TOGETHER_MS = 5 * MINUTE
# While a sweep goes on, good news waits for up to a day, and bad news for two minutes but at most once an hour.
GOOD_NEWS_WAITS_MS, BAD_NEWS_WAITS_MS, BAD_NEWS_EVERY_MS = 24 * 60 * MINUTE, 2 * MINUTE, 60 * MINUTE
MAX_PER_MESSAGE = 10_000

_VERBS = {
    Topic.RUN_FINISHED: "finished",
    Topic.RUN_FAILED: "failed",
    Topic.RUN_DIED: "seems to have died",
    Topic.RUN_NAN: "went NaN",
    Topic.RUN_ALERTED: "raised an alert",
}


def tell_what_is_due() -> None:
    """Tell of each author's runs in each experiment. If some fail, tell of the others first, and then raise."""
    gathered = defaultdict(list)
    fields = ("candidate__experiment", "candidate__author", "pk", "topic", "created_ms")
    for experiment_id, author, *event in untold().values_list(*fields):
        gathered[experiment_id, author].append(event)
    failure = None
    for (experiment_id, author), events in gathered.items():
        try:
            _tell_if_due(Candidate.objects.filter(experiment=experiment_id, author=author), events)
        except Exception as error:
            failure = failure or error
    if failure:
        raise failure


def untold() -> QuerySet[RunEvent]:
    return RunEvent.objects.filter(told_ms=None).order_by("pk")


def _tell_if_due(own: QuerySet[Candidate], events: Sequence[Sequence[int | str]]) -> None:
    if due := _due(own, events)[:MAX_PER_MESSAGE]:
        ended = own.filter(events__in=due, status__in=[Status.FINISHED, Status.FAILED])
        for some in batches(list(ended.distinct()), watching.CANDIDATES_AT_ONCE):
            watching.note_nans(some)
        _tell(untold().filter(Q(pk__in=due) | Q(candidate__in=ended, topic=Topic.RUN_NAN)))


def _due(own: QuerySet[Candidate], events: Sequence[Sequence[int | str]]) -> list[int]:
    """Return the ids of the events that should be told now: all, only the bad ones, or none."""
    now, times = now_ms(), {int(pk): int(created_ms) for pk, _, created_ms in events}
    is_over = now - max(times.values()) >= QUIET_MS and not _goes_on(own, min(times))
    if is_over or now - min(times.values()) >= GOOD_NEWS_WAITS_MS or len(times) >= MAX_PER_MESSAGE:
        return list(times)
    bad = [int(pk) for pk, topic, _ in events if topic != Topic.RUN_FINISHED]
    if not bad or now - times[bad[0]] < BAD_NEWS_WAITS_MS:
        return []
    told = RunEvent.objects.filter(candidate__in=own, told_ms__gt=now - BAD_NEWS_EVERY_MS)
    known = {Topic.RUN_FINISHED, *told.values_list("topic", flat=True)}
    return bad if any(topic not in known for _, topic, _ in events) else []


def _goes_on(own: QuerySet[Candidate], first_event: int) -> bool:
    """Say whether a live run belongs with the first event's: its parent, or one that started with it or after it."""
    if (first := own.filter(events=first_event).first()) is None:
        return False
    started = first.created_at.timestamp() - TOGETHER_MS / 1000
    others = watching.running().filter(experiment=first.experiment_id, author=first.author).exclude(pk=first.pk)
    kin = [each for each in others if each.pk == first.parent_id or each.created_at.timestamp() >= started]
    return len(find_silent(kin)) < len(kin)


@write_transaction()
def _tell(due: QuerySet[RunEvent]) -> None:
    """Tell of the events, and mark them in the same transaction. That is what makes it happen once."""
    events = list(locked(due).select_related("candidate__experiment", "candidate__project"))
    told = RunEvent.objects.filter(pk__in=[event.pk for event in events])
    told.filter(topic=Topic.RUN_FINISHED).delete()
    told.update(told_ms=now_ms())
    # A run that ended twice is named once, as it last ended.
    latest = {(each.candidate_id, each.topic, each.detail): each for each in events if _still_holds(each)}
    if not (events := list(latest.values())):
        return
    first = events[0].candidate
    path = reverse("tracking:experiment", args=[first.project.path, first.experiment.number])
    inboxes.tell(News(first.project, first.experiment.name, path, list(map(_item, events))), _owners(first))


def _still_holds(event: RunEvent) -> bool:
    candidate = event.candidate
    if candidate.is_deleted:
        return False
    if event.topic == Topic.RUN_DIED:
        return candidate.status == Status.RUNNING and 1000 * candidate.last_activity_at.timestamp() < event.created_ms
    return event.topic != Topic.RUN_FINISHED or candidate.status == Status.FINISHED


def _item(event: RunEvent) -> Item:
    candidate, topic = event.candidate, Topic(event.topic)
    path = reverse("tracking:candidate", args=[candidate.project.path, candidate.iid])
    facts = {"run_id": candidate.eid, "run_name": shorten(candidate.name), "detail": event.detail}
    return Item(topic, f"{shorten(candidate.name, 80) or 'A run'} {_VERBS[topic]}", path, facts, event.detail)


def _owners(candidate: Candidate) -> list[int]:
    """Return whose run it is: the person who made it or, with a project token, whoever holds that."""
    if (name := candidate.author.removesuffix(" (token)")) != candidate.author:
        return projects.holders_of_tokens_named(candidate.project, name)
    return list(User.objects.filter(username=name).values_list("pk", flat=True))
