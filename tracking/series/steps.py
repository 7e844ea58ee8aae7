"""Reads what series hold at single steps."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from database.lists import pairs_table
from database.statements import batches, fetch
from database.tables import snapshot
from tracking.records import Point
from tracking.series import rows
from tracking.series.attempts import Rewind
from tracking.series.points import Points, Summary, is_rising
from tracking.series.rows import Series
from tracking.series.summaries import resumed_among


class SeriesSet:
    """Some metrics of some candidates, with their unfolded points and without those that were abandoned."""

    def __init__(self, candidate_ids: Collection[int], keys: Collection[str]) -> None:
        with snapshot():
            unfolded = rows.unfolded_points(candidate_ids, keys)
            self._stored = rows.series_of(candidate_ids, keys)
            self._resumed = {each.id: own for each, own in resumed_among(self._stored, unfolded).items()}
        self._unfolded = {
            each.id: points for each in self._stored if (points := unfolded.get((each.candidate_id, each.key)))
        }

    def __iter__(self) -> Iterator[Series]:
        return iter(self._stored)

    def summary(self, series: Series) -> Summary:
        if series.id in self._resumed:
            return self._resumed[series.id].summary
        points = self._unfolded.get(series.id)
        return series.summary.merged(Summary.of(points)) if points else series.summary

    def rewinds(self, series: Series) -> list[Rewind]:
        return self._resumed[series.id].rewinds if series.id in self._resumed else []

    def may_repeat_steps(self, series: Series) -> bool:
        """Say whether a step may hold several of its points."""
        if series.may_repeat_steps or not (points := self._unfolded.get(series.id)):
            return bool(series.may_repeat_steps)
        return points.steps[0] <= series.summary.step or not is_rising(points.steps)

    def points_at(self, wanted: Sequence[tuple[Series, int]]) -> defaultdict[int, list[Point]]:
        """Return, by series, its points at the step that is given with it, in order. A damaged chunk has none."""
        found: defaultdict[int, list[Point]] = defaultdict(list)

        def take(pk: int, step: int, points: Points | None) -> None:
            if points:
                there = points[bisect_left(points.steps, step) : bisect_right(points.steps, step)].rows()
                if pk in self._resumed:
                    there = [point for point in there if self._resumed[pk].counts(*point[:2])]
                found[pk] = sorted({*found[pk], *there}) if pk in found else there

        for series, step in wanted:
            take(series.id, step, self._unfolded.get(series.id))
            take(series.id, step, rows.own_point(series) if series.is_its_own_point else None)
        for batch in batches(wanted):
            table, params = pairs_table([(series.id, step) for series, step in batch])
            for pk, step, chunk_id, data in fetch(
                f"""SELECT k.series_id, pairs.second, k.id, k.data FROM {table} CROSS JOIN tracking_metricchunk k
                WHERE k.series_id = pairs.first AND pairs.second BETWEEN k.first_step AND k.last_step""",
                params,
            ):
                take(pk, step, rows.readable_chunk(chunk_id, data))
        return found
