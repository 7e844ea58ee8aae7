"""The background work on traces."""

from database.locks import process_lock, refuse_to_wait
from jobs.registry import job
from traces.services import rollups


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
