"""Records a script's alerts, and what was skipped of its values."""

from collections.abc import Mapping
from itertools import islice

from database.fields import now_ms
from database.transactions import write_transaction
from notifications.models import Topic
from projects.actors import Actor
from protocol import limits
from protocol.errors import shorten
from tracking.models import Alert, RunEvent, SkippedValue
from tracking.services import candidates

# A client that got no answer sends the same alert again.
REPEAT_MS = 60_000


@write_transaction()
def raise_alert(actor: Actor, run_id: str, title: str, text: str, level: Alert.Level, *, quiet_ms: int = 0) -> None:
    """Record an alert, unless the candidate has had one with this title in the last `quiet_ms`."""
    pk, now = candidates.lock_for_update(actor, run_id), now_ms()
    title, text = limits.check_text("title", title, limits.NAME), limits.check_text("text", text, limits.DESCRIPTION)
    earlier = Alert.objects.filter(candidate=pk, title=title)
    recent = earlier.filter(created_ms__gt=max(now - quiet_ms, 0)) | earlier.filter(
        created_ms__gt=now - REPEAT_MS, text=text, level=level
    )
    if not recent.exists():
        Alert.objects.create(candidate_id=pk, title=title, text=text, level=level, created_ms=now)
        detail = shorten(f"{title}: {text}" if text else title, 1000)
        RunEvent.objects.create(candidate_id=pk, topic=Topic.RUN_ALERTED, detail=detail)


@write_transaction()
def report_skipped(actor: Actor, run_id: str, skipped: Mapping[str, tuple[str, int | None]]) -> None:
    """Record, by name, why values were skipped and at which step. Only the first of each name is kept."""
    pk = candidates.lock_for_update(actor, run_id)
    known = set(SkippedValue.objects.filter(candidate=pk).values_list("name", flat=True))
    named = {_printable(name): each for name, each in skipped.items()}
    new = (
        SkippedValue(candidate_id=pk, name=name, reason=_printable(reason), step=step)
        for name, (reason, step) in named.items()
        if name not in known
    )
    SkippedValue.objects.bulk_create(islice(new, max(limits.SKIPPED_VALUES - len(known), 0)))


def _printable(text: str) -> str:
    return shorten("".join(each if each.isprintable() else ascii(each)[1:-1] for each in text[:300]), 290)
