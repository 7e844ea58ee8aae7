"""The background work of traces."""

from database.locks import process_lock, refuse_to_wait
from jobs.registry import job
from traces.models import Repricing
from traces.services import repricing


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
