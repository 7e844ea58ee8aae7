"""The instance's own background work."""

from jobs.registry import job
from operations import nodes


@job(every=30, exclusive=False)
def keep_serving_lock() -> None:
    """Take the nodes' lock again if nobody has it, as after a restart of PostgreSQL."""
    if not nodes.is_any_serving(grace=0):
        nodes.hold_serving_lock()
