"""Checks the store: each frame and chunk against its checksum, and all figures against the points."""

from collections.abc import Iterator, Sequence
from functools import reduce

from database.statements import fetch
from tracking.series import chunks, frames, rows
from tracking.series.formats import Damaged
from tracking.series.points import Block, Points, Summary, in_order, is_rising, is_sorted
from tracking.series.rows import ChunkRow, Series

_SERIES_PER_QUERY = 500


def frame_faults() -> Iterator[tuple[int, str]]:
    """Yield the id of each frame that has a fault, and the fault."""
    for candidate_id in rows.candidates_with_frames():
        known = {each.key for each in rows.series_of([candidate_id])}
        columns = ", ".join(frames.Frame._fields)
        for pk, *row in fetch(
            f"SELECT id, {columns} FROM tracking_metricframe WHERE candidate_id = %s", [candidate_id]
        ):
            frame = frames.Frame(*row)
            try:
                by_key = frames.by_key([frames.decode(frame.data)])
            except Damaged:
                yield pk, f"its {frame.size:,} points are damaged, and no read shows them"
                continue
            if Block.spanning(list(map(Block.of, by_key.values())))[:4] != frame[2:6]:
                yield pk, "its range of steps or times is not that of its points"
            if unknown := by_key.keys() - known:
                yield pk, f"its metric '{min(unknown)}' has no series"


def series_faults() -> Iterator[tuple[int, str]]:
    """Yield the id of each series that has a fault, and its first fault."""
    last = 0
    while batch := rows.series_where(f"id > %s ORDER BY id LIMIT {_SERIES_PER_QUERY}", [last]):
        last = batch[-1].id
        # Also the chunks of a series whose row says that it has none.
        stored = rows.chunks_of([each._replace(folded=2) for each in batch])
        unfolded = rows.unfolded_points({each.candidate_id for each in batch if not each.folded}, None)
        for each in batch:
            if not each.folded and not stored[each.id]:
                if (each.candidate_id, each.key) not in unfolded:
                    yield each.id, "it has no points"
            elif fault := _fault(each, sorted(stored[each.id], key=lambda chunk: chunk.whole)):
                yield each.id, fault


def _fault(series: Series, stored: Sequence[ChunkRow]) -> str | None:
    found = [Summary.of(rows.own_point(series))] if series.is_its_own_point else []
    count, repeats_steps, goes_back = len(found), False, False
    reaching: list[ChunkRow] = []
    for chunk in stored:
        whole = chunk.whole
        which = f"its chunk of steps {whole.first_step} to {whole.last_step}"
        try:
            [points] = rows.points_of(series, [chunk])
        except Damaged:
            return f"{which} is damaged: its {whole.size:,} points cannot be read"
        if chunks.describe(points) != (whole, rows.chunk_column("blocks", [chunk.id])[chunk.id]):
            return f"{which} does not match its summary, so its chart is wrong"
        reaching = [other for other in reaching if other.whole.last_step >= whole.first_step]
        if not _are_same(points, rows.not_in_chunks(series, in_order([points]), reaching)):
            return f"{which} has a point twice, or out of order"
        reaching.append(chunk)
        found.append(Summary.of(points))
        count, repeats_steps = count + len(points), repeats_steps or not is_rising(points.steps)
        goes_back |= not is_sorted(points.times)
    if count != series.folded:
        return f"its count is {series.folded}, but its points give {count}"
    if repeats_steps and not series.may_repeat_steps:
        return "it has several points at a step, which the leaderboard does not expect"
    if goes_back and not series.may_go_back:
        return "it goes back to earlier steps, which the pages do not expect"
    true = reduce(Summary.merged, found)
    if series.summary[:4] != true[:4]:
        return "its latest value is not that of its latest point"
    for name, kept, computed in zip(Summary._fields[4:], series.summary[4:], true[4:], strict=True):
        if kept != computed:
            return f"its {name.replace('_', ' ')} is {kept}, but its points give {computed}"
    return None


def _are_same(points: Points, other: Points) -> bool:
    return other is points or other.rows() == points.rows()
