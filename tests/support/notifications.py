"""Runs the jobs behind notifications in this process, at a time of the test's choosing."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from notifications.models import Mail
from notifications.services import mails
from tracking.models import Candidate, Pace, RunEvent
from tracking.services import run_news, watching


def wait(**duration):
    """Make all that has happened so much longer ago."""
    time = timedelta(**duration)
    milliseconds = time // timedelta(milliseconds=1)
    Candidate.objects.update(**{name: F(name) - time for name in ("created_at", "last_activity_at", "heartbeat_at")})
    Pace.objects.update(active_at=F("active_at") - time)
    RunEvent.objects.update(created_ms=F("created_ms") - milliseconds, told_ms=F("told_ms") - milliseconds)
    Mail.objects.update(created_ms=F("created_ms") - milliseconds, due_ms=F("due_ms") - milliseconds)


def run_jobs(awake_for=timedelta(days=30)):
    watching.look(timezone.now() - awake_for)
    run_news.tell_what_is_due()
    while mails.send_next() == 0:
        pass


def after(**duration):
    wait(**duration)
    run_jobs()


def titles(user):
    return list(user.inbox.order_by("pk").values_list("title", flat=True))
