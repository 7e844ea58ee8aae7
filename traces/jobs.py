"""The background work of traces."""

from database.locks import process_lock, refuse_to_wait
from jobs.registry import job
from traces.models import Repricing
from traces.services import repricing, rollups


@job(every=60, exclusive=False)
def reprice_traces() -> float | None:
    """Take one step for the project that has waited longest. An idle server need not take the lock."""
    if not Repricing.objects.exists():
        return None
    with process_lock("reprice", on_wait=refuse_to_wait):
        if due := Repricing.objects.order_by("updated_ms", "pk").first():
            for _ in repricing.take_step(due):
                if reprice_traces.stopping.is_set():
                    break
    return 0


@job(every=10, exclusive=False)
def roll_up_traces() -> None:
    """Make the rollups of stale hours anew. The lock only saves double work, so an idle server need not take it."""
    if not (due := rollups.due_days()):
        return
    with process_lock("rollups", on_wait=refuse_to_wait):
        for experiment_id, hours in due:
            if roll_up_traces.stopping.is_set():
                break
            rollups.remake(experiment_id, hours)
