"""Works out the rollups of traces again, and compares."""

from collections.abc import Iterator

import msgspec
from django.db.models import F

from operations.verify.references import finding
from traces.models import Rollup, StaleHour, Trace
from traces.models.rollups import DAY, HOUR
from traces.overview import reading
from traces.overview.figures import Breakdown
from tracking.models import Experiment


def trace_rollups() -> Iterator[str]:
    for experiment in Experiment.objects.iterator():
        stale = set(StaleHour.objects.filter(experiment=experiment).values_list("start_ms", flat=True).distinct())
        stored = Rollup.objects.filter(experiment=experiment)
        for rollup in stored.iterator(20):
            if fault := _fault(rollup, is_stale=rollup.width == HOUR and rollup.start_ms in stale):
                yield finding(rollup, fault)
        hours, days = (set(stored.filter(width=width).values_list("start_ms", flat=True)) for width in (HOUR, DAY))
        hour_of_trace = F("start_ms") - (F("start_ms") % HOUR + HOUR) % HOUR
        with_traces = set(Trace.objects.filter(experiment=experiment).values_list(hour_of_trace, flat=True).distinct())
        for hour in sorted(with_traces - hours - stale):
            yield finding(experiment, f"its overview lacks the traces of the hour from {hour}")
        for day in sorted({reading.floor(hour, DAY) for hour in hours} - days):
            yield finding(experiment, f"its overview lacks the traces of the day from {day}")


def _fault(rollup: Rollup, *, is_stale: bool) -> str | None:
    try:
        figures = Breakdown.from_json(rollup.figures)
    except msgspec.DecodeError:
        return "its figures cannot be read"
    if rollup.width == HOUR:
        is_right = is_stale or figures == reading.count_hour(rollup.experiment_id, rollup.start_ms)
        return None if is_right else "its figures are not those of its traces"
    try:
        is_right = figures == reading.sum_of_hours(rollup.experiment_id, rollup.start_ms)
    except msgspec.DecodeError:
        # That hour has a finding of its own.
        return None
    return None if is_right else "its figures are not the sum of its hours'"
