"""Tracking's background work."""

from contextlib import ExitStack
from datetime import timedelta

from django.utils import timezone

from database.locks import LockTaken, process_lock, refuse_to_wait
from jobs.registry import job
from tracking.series import fold, rows
from tracking.services import run_news, watching

WAIT_WHILE_LOGGING_SECONDS = 2
# A longer gap between two looks means that the server or its database was away.
MAX_GAP = timedelta(minutes=2)

_awake_since = _last_look = timezone.now()
_watch_lock = ExitStack()


@job(every=10, exclusive=False)
def fold_frames() -> float | None:
    """Fold the candidates that are due. The lock only saves double work, so an idle server need not take it."""
    if not rows.candidates_with_frames():
        return None
    folded = 0
    if fold.due_candidates():
        with process_lock("fold", on_wait=refuse_to_wait):
            for frames in fold.fold(fold.due_candidates()):
                folded += frames
                if fold_frames.stopping.is_set():
                    break
    return 0 if folded else WAIT_WHILE_LOGGING_SECONDS


@job(every=15, exclusive=False, on_stop=_watch_lock.close)
def watch_runs() -> None:
    """Notice runs that have died or gone NaN, and tell what is due. An idle server need not take the lock.

    Whoever looks keeps the lock until their next call, so that all workers together look once in each round.
    """
    global _awake_since, _last_look
    try:
        has_work = watching.running().exists() or run_news.untold().exists()
    finally:
        _watch_lock.close()
    now = timezone.now()
    _awake_since, _last_look = now if now - _last_look > MAX_GAP else _awake_since, now
    if not has_work:
        return
    try:
        _watch_lock.enter_context(process_lock("watch", on_wait=refuse_to_wait))
    except LockTaken:
        return
    try:
        watching.look(_awake_since)
    finally:
        run_news.tell_what_is_due()
