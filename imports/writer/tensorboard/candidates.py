"""Writes the events of one run. A file's position moves only when all that is before it has been stored."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import starmap
from typing import Any

import msgspec

from database.fields import now_ms
from database.transactions import write_transaction
from imports.event_records import EventBatch, EventFile, Position
from imports.records import Content, File
from imports.writer import merge
from imports.writer.context import WriteContext, lock_row
from imports.writer.files import write_files
from imports.writer.runs import as_datetime
from imports.writer.tensorboard.matching import KEY_PREFIX, FolderState, Target
from packages_app.services.packages import ensure_package
from tracking.models import Candidate, Experiment, Status
from tracking.records import Edit
from tracking.series.points import Points
from tracking.services import importing, media

FOLDER_TAG = "tensorboard.folder"
POINTS_PER_TRANSACTION = 50_000
# Writers keep events back for up to two minutes.
RUNNING_WITHIN_MS = 5 * 60_000
_COUNTED_AS = {"image": "images", "histogram": "histograms", "text": "texts", "audio": "sounds"}


class CandidateWriter:
    def __init__(self, context: WriteContext, target: Target, get_experiment: Callable[[], Experiment]) -> None:
        self._context, self._report, self._target, self._get_experiment = (
            context,
            context.report,
            target,
            get_experiment,
        )
        self._origin, self._state = target.origin, target.state
        self._origin.source = context.source_name
        self._what = f"the run in {target.run.path}"
        self._outcome = "unchanged"

    def write(self) -> None:
        """Create or update the candidate. A run that has nothing to import gets none."""
        if self._context.was_purged(self._origin, self._what):
            sizes = (file.size for folder, _ in self._target.folders for file in folder.files)
            self._report.count("bytes", "unchanged", sum(sizes))
            self._remember()
            return
        for folder, state in self._target.folders:
            for file in folder.files:
                with self._report.guard(f"{folder.path}/{file.name}, or the rest of it"):
                    self._write_file(file, state)
        if not self._origin.pk:
            self._report.note_once("Left out: folders whose event files hold nothing to import.")
            return
        params = self._state.params or self._target.run.fallback_params()
        params = merge.storable_pairs(self._context, self._what, "param", params)
        self._update(self._inferred_fields() | {f"param {key}": value for key, value in params.items()})
        self._remember()
        self._report.count("runs", self._outcome)
        if self._is_running():
            self._report.note_once("Running: runs that logged in the last five minutes. Import again once they end.")

    def _write_file(self, file: EventFile, folder: FolderState) -> None:
        """Store what is new in a file. Its position stays before any problem, so that each import tries that again."""
        failures = self._report.failures
        for batch in file.read(folder.positions.setdefault(file.name, Position()), folder.naming):
            self._add_to_state(batch)
            if batch.has_content:
                self._store(batch)
            if self._report.failures == failures:
                folder.positions[file.name] = batch.end
            if batch.has_content:
                self._save_progress()

    def _add_to_state(self, batch: EventBatch) -> None:
        state = self._state
        state.first_ms = min(filter(None, (state.first_ms, batch.first_ms)), default=0)
        state.last_ms = max(state.last_ms, batch.last_ms)
        state.outcome = max(state.outcome, batch.outcome or state.outcome)
        # A run may be resumed with other values, and its files may be read in any order.
        is_later = batch.params_ms >= state.params_ms
        state.params = state.params | batch.params if is_later else batch.params | state.params
        state.params_ms = max(state.params_ms, batch.params_ms)

    def _store(self, batch: EventBatch) -> None:
        """Store a batch, in transactions that are short enough for a running server."""
        if not self._origin.pk:
            self._create()
        for part in _in_parts(batch.points):
            with write_transaction():
                added = importing.append_columns(self._context.actor, self._lock(), part)
            self._count("metric points", added)
        by_kind = defaultdict(list)
        for item in batch.media:
            by_kind[_COUNTED_AS[item.kind]].append(media.check_media(item))
        for kind, items in by_kind.items():
            with write_transaction():
                added = media.add_media(self._lock().pk, items)
            self._count(kind, added)
        # They come after their media, or their names would be taken as a guess at a key and a step.
        files = starmap(_in_memory, batch.files.items())
        write_files(self._context, self._what, self._origin, files, self._lock_package)

    def _save_progress(self) -> None:
        """Remember the positions, and record the activity, by which open pages notice the new points."""
        with write_transaction():
            importing.update_candidate(self._context.actor, self._lock(), Edit(), as_datetime(self._state.last_ms))
            self._remember()

    def _count(self, kind: str, added: int) -> None:
        self._report.count(kind, "new", added)
        if added:
            self._mark_updated()

    def _create(self) -> None:
        """Create the candidate. Its name and its folder are those of this first import, for good."""
        run, origin, experiment = self._target.run, self._origin, self._get_experiment()
        edit = merge.plan_edit(self._context, self._what, origin, None, self._inferred_fields())
        edit.fields["name"] = run.name
        edit.tags |= {Candidate.NAME_TAG: run.name, FOLDER_TAG: run.path}
        times = as_datetime(self._state.first_ms), as_datetime(self._state.last_ms)
        with write_transaction():
            run_id = origin.key.removeprefix(KEY_PREFIX)
            origin.candidate = importing.create_candidate(self._context.actor, experiment, run_id, edit, *times)
            self._remember()
        self._outcome = "new"

    def _update(self, values: dict[str, Any]) -> None:
        origin = self._origin
        if not (changes := merge.changes_since_last(origin, values)):
            return
        with write_transaction():
            candidate = self._lock()
            # These are only inferred, so what someone has set here is no conflict to report.
            for name in changes.keys() & {"status", "start_time", "end_time"}:
                if merge.digest(getattr(candidate, name)) != origin.digests.get(name):
                    del changes[name]
            if edit := merge.plan_edit(self._context, self._what, origin, candidate, changes):
                importing.update_candidate(self._context.actor, candidate, edit, as_datetime(self._state.last_ms))
                self._mark_updated()
            self._remember(always=True)

    def _inferred_fields(self) -> dict[str, Any]:
        """Return the status and the times. Event files do not say that a run has ended, and seldom how."""
        state, is_running = self._state, self._is_running()
        status = Status.FAILED if state.outcome[1] else Status.FINISHED
        return merge.column_values(
            status=(Status.RUNNING if is_running else status).value,
            start_time=state.first_ms,
            end_time=None if is_running else state.last_ms,
        )

    def _is_running(self) -> bool:
        return abs(now_ms() - self._state.last_ms) < RUNNING_WITHIN_MS and not self._state.outcome[1]

    def _remember(self, *, always: bool = False) -> None:
        """Save the origin, if its state has changed."""
        stamps = msgspec.json.decode(msgspec.json.encode(self._state, order="deterministic"))
        if always or stamps != self._origin.stamps:
            self._origin.stamps = stamps
            with write_transaction():
                # Saving the link again would undo a purge that has just emptied it.
                own = ["source", "stamps", "digests", "imported_at"] if self._origin.pk else None
                self._origin.save(update_fields=own)

    def _mark_updated(self) -> None:
        self._outcome = "new" if self._outcome == "new" else "updated"

    def _lock(self) -> Candidate:
        return lock_row(Candidate, self._origin.candidate_id)

    def _lock_package(self) -> int:
        self._origin.candidate = candidate = self._lock()
        return ensure_package(self._context.actor, candidate)


def _in_parts(by_key: dict[str, Points]) -> Iterator[dict[str, Points]]:
    """Yield whole series together, and a long one in pieces, about POINTS_PER_TRANSACTION points at a time."""
    part, size = {}, 0
    for key, points in by_key.items():
        for start in range(0, len(points), POINTS_PER_TRANSACTION):
            part[key] = points[start : start + POINTS_PER_TRANSACTION]
            if (size := size + len(part[key])) >= POINTS_PER_TRANSACTION:
                yield part
                part, size = {}, 0
    if part:
        yield part


def _in_memory(path: str, data: bytes) -> File:
    return File(path, lambda: nullcontext(Content("", [data])))
