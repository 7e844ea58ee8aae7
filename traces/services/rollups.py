"""Keeps the rollups in step with the traces: each write marks its hour as stale, and a job makes that hour anew."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import Max

from database.fields import now_ms
from database.statements import batches, execute, insert
from database.tables import snapshot
from database.transactions import locked, write_transaction
from traces.models import Rollup, StaleHour, Trace
from traces.models.rollups import DAY, HOUR
from traces.overview import reading
from traces.overview.figures import Breakdown
from traces.overview.reading import floor
from tracking.models import Experiment

QUIET_MS = 10_000
"""An hour that was written to more lately than this would soon be stale again, so it is left alone."""

_MARK = "INSERT INTO traces_stalehour (experiment_id, start_ms, marked_ms)"


def mark(trace: Trace) -> None:
    """Mark the hour of a trace as stale. The caller holds its lock.

    Call it before saving a trace that may have moved, in time or to another experiment: it marks the stored place too.
    """
    if trace.marked_hour == _hour_of(trace):
        return
    trace.marked_hour = None
    now = now_ms()
    execute(
        f"{_MARK} SELECT experiment_id, start_ms - (start_ms %% {HOUR} + {HOUR}) %% {HOUR}, CAST(%s AS bigint) "
        "FROM tracking_trace WHERE id = %s UNION SELECT CAST(%s AS bigint), CAST(%s AS bigint), CAST(%s AS bigint)",
        [now, trace.pk, *_hour_of(trace), now],
        prepare=True,
    )


def mark_ahead(traces: Collection[Trace]) -> None:
    """Mark the hours of traces that were just locked, in one statement. `mark` then needs none unless one moves."""
    mark_times(map(_hour_of, traces))
    for trace in traces:
        trace.marked_hour = _hour_of(trace)


def _hour_of(trace: Trace) -> tuple[int, int]:
    return trace.experiment_id, floor(trace.start_ms, HOUR)


def mark_times(places: Iterable[tuple[int, int]]) -> None:
    """Mark hours as stale, inside a transaction. Each place is an experiment's primary key, and a time."""
    now = now_ms()
    insert(f"{_MARK} VALUES {{rows}}", list({(experiment, floor(moment, HOUR), now) for experiment, moment in places}))


def due_days(quiet_ms: int = QUIET_MS) -> list[tuple[int, list[int]]]:
    """Return an experiment's primary key and its stale hours for each day that has some, the latest day first."""
    now, by_day = now_ms(), defaultdict(list)
    for experiment, hour, latest in StaleHour.objects.values_list("experiment", "start_ms").annotate(Max("marked_ms")):
        if abs(now - latest) >= quiet_ms:
            by_day[floor(hour, DAY), experiment].append(hour)
    return [(experiment, hours) for (_, experiment), hours in sorted(by_day.items(), reverse=True)]


def remake(experiment_id: int, hours: Collection[int]) -> None:
    """Make the rollups of these hours of one day anew, and that of the day.

    The counting holds no lock. It removes only the marks that it saw, so an hour that changes meanwhile stays stale.
    """
    with snapshot():
        stale = StaleHour.objects.filter(experiment=experiment_id, start_ms__in=hours)
        marks = dict(stale.values_list("pk", "start_ms"))
        counted = {hour: reading.count_hour(experiment_id, hour) for hour in set(marks.values())}
    if counted:
        _store(experiment_id, counted, list(marks))


@write_transaction()
def _store(experiment_id: int, counted: dict[int, Breakdown], marks: list[int]) -> None:
    # This keeps out a purge and another remake. Those who write traces do not wait for it.
    locked(Experiment.objects.filter(pk=experiment_id)).exists()
    seen = [StaleHour.objects.filter(pk__in=batch) for batch in batches(marks, 10_000)]
    if sum(batch.count() for batch in seen) < len(marks):
        # One of those two came first, and may have seen later writes.
        return
    for batch in seen:
        batch.delete()
    for hour, figures in counted.items():
        _replace(experiment_id, HOUR, hour, figures)
    day = floor(min(counted), DAY)
    _replace(experiment_id, DAY, day, reading.sum_of_hours(experiment_id, day))


def _replace(experiment_id: int, width: int, start_ms: int, figures: Breakdown) -> None:
    place = {"experiment_id": experiment_id, "width": width, "start_ms": start_ms}
    Rollup.objects.filter(**place).delete()
    if figures.all.requests:
        Rollup.objects.create(**place, figures=figures.to_json())
