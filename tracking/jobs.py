"""Tracking's background work."""

from database.locks import process_lock, refuse_to_wait
from jobs.registry import job
from tracking.series import fold, rows

WAIT_WHILE_LOGGING_SECONDS = 2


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
