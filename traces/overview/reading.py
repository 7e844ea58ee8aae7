"""An experiment's figures over time: from rollups where those are current, and from the traces elsewhere.

Nothing here writes, so the figures are right at once, on any node, and on a full disk.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from database.statements import batches
from database.tables import snapshot
from traces.models import Rollup, StaleHour, Trace
from traces.models.rollups import DAY, HOUR
from traces.overview import facts
from traces.overview.figures import Breakdown

ROLLUPS_PER_QUERY = 50


@snapshot()
def over_time(
    experiment_id: int, start_ms: int, end_ms: int, step_ms: int | None, *, by_group: bool = True
) -> dict[int, Breakdown]:
    """Return the figures of the traces that began from `start_ms` to before `end_ms`, by the start of their step.

    Steps count from 1970, and empty ones are left out. With no step, all figures are under `start_ms`. Without
    `by_group`, those of models and prompts are left out, which are most of a rollup.
    """
    found: defaultdict[int, Breakdown] = defaultdict(Breakdown)

    def step_of(moment: int) -> Breakdown:
        return found[floor(moment, step_ms) if step_ms else start_ms]

    rollups, ranges = _plan(experiment_id, start_ms, end_ms, step_ms or DAY)
    for pks in batches(rollups, ROLLUPS_PER_QUERY):
        for moment, text in Rollup.objects.filter(pk__in=pks).order_by("start_ms").values_list("start_ms", "figures"):
            rollup = Breakdown.from_json(text)
            step_of(moment).merge(rollup if by_group else Breakdown(rollup.all))
    for start, end in ranges:
        for trace in _facts(experiment_id, start, end):
            step_of(trace.start_ms).add(trace if by_group else replace(trace, models={}, prompts=[]))
    return dict(sorted(found.items()))


def count_hour(experiment_id: int, start_ms: int) -> Breakdown:
    """Work out an hour's figures from its traces. Use a snapshot."""
    figures = Breakdown()
    for trace in _facts(experiment_id, start_ms, start_ms + HOUR):
        figures.add(trace)
    return figures


def sum_of_hours(experiment_id: int, day_ms: int) -> Breakdown:
    """Add up the stored rollups of a day's hours."""
    hours = Rollup.objects.filter(experiment=experiment_id, width=HOUR, start_ms__range=(day_ms, day_ms + DAY - 1))
    return Breakdown.sum(map(Breakdown.from_json, hours.order_by("start_ms").values_list("figures", flat=True)))


def floor(moment_ms: int, step_ms: int) -> int:
    return moment_ms - moment_ms % step_ms


def _plan(experiment_id: int, start_ms: int, end_ms: int, step_ms: int) -> tuple[list[int], list[tuple[int, int]]]:
    """Return the keys of the fewest rollups that serve a range, and the parts of it that no rollup serves."""
    first, last = floor(start_ms + HOUR - 1, HOUR), floor(end_ms, HOUR)
    if step_ms % HOUR or first >= last:
        return [], [(start_ms, end_ms)]
    within = {"experiment": experiment_id, "start_ms__gte": first, "start_ms__lt": last}
    stale = set(StaleHour.objects.filter(**within).values_list("start_ms", flat=True).distinct())
    stale_days = {floor(hour, DAY) for hour in stale}

    def is_read_whole(day: int) -> bool:
        return step_ms % DAY == 0 and first <= day <= last - DAY and day not in stale_days

    rollups = [
        pk
        for pk, start, width in Rollup.objects.filter(**within)
        .order_by("start_ms")
        .values_list("pk", "start_ms", "width")
        if is_read_whole(floor(start, DAY)) == (width == DAY) and start not in stale
    ]
    ranges = [(start_ms, first), *((hour, hour + HOUR) for hour in sorted(stale)), (last, end_ms)]
    return rollups, _joined(ranges)


def _joined(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join the ranges that touch, and leave out the empty ones."""
    joined: list[tuple[int, int]] = []
    for start, end in ranges:
        if joined and joined[-1][1] == start:
            joined[-1] = joined[-1][0], end
        elif start < end:
            joined.append((start, end))
    return joined


def _facts(experiment_id: int, start_ms: int, end_ms: int) -> Iterator[facts.Facts]:
    return facts.read(Trace.objects.filter(experiment=experiment_id, start_ms__gte=start_ms, start_ms__lt=end_ms))
