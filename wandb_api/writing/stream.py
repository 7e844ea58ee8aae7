"""Stores one request of a run's stream: history, system figures, summary, console and the end.

A large one takes several short transactions. Each can be repeated, as the client does until it is answered.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from database.fields import now_ms
from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import Refusal
from tracking.models import Candidate, Status
from tracking.services import candidates, logging, media, notices
from wandb_api.models import OtherValues, Run, Writer
from wandb_api.values import Skipped, as_milliseconds, parse_object, to_text
from wandb_api.writing import summary
from wandb_api.writing.history import Lines
from wandb_api.writing.runs import lock_run

HISTORY, EVENTS, SUMMARY, CONSOLE = "wandb-history.jsonl", "wandb-events.jsonl", "wandb-summary.json", "output.log"
# What one transaction takes.
MAX_CHARACTERS, MAX_LINES = 500_000, 500
# A line's runtime is taken a little after its time. A larger gap is a pause between two attempts.
MIN_PAUSE_MS = 10_000
MAX_ORIGINS, MAX_CONSOLE_PLACES = 1000, 200

_STAMP = re.compile(r"(?:ERROR )?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z? ")


class Part(Struct):
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0
    content: list[str] = []


class Request(Struct):
    files: dict[str, Part] | None = None
    complete: bool | None = None
    exitcode: int | None = None


class Stream:
    """`client_id` is that of one of several processes that share the run, and else empty."""

    def __init__(self, actor: Actor, candidate: Candidate, client_id: str = "") -> None:
        self.actor, self.candidate = actor, candidate
        self.client_id = limits.check_text("client id", client_id, limits.KEY)
        self.skipped = Skipped()

    def store(self, request: Request) -> None:
        parts = request.files or {}
        for name, store in (HISTORY, self._history), (EVENTS, self._events), (CONSOLE, self._console):
            for first, lines in _slices(parts.get(name, Part())):
                store(first, lines)
        with write_transaction():
            run = self._lock()
            self._summary(run, parts.get(SUMMARY, Part()).content[-1:], is_final=bool(request.complete))
            run.save()
            self._report()
            started_by = min((origin for _, origin in run.origins), default=None)
            candidates.record_heartbeat(self.actor, self.candidate.eid, started_by=started_by)
            if request.complete:
                status = Status.FAILED if request.exitcode else Status.FINISHED
                candidates.update_candidate(self.actor, self.candidate.eid, status=status, end_time=_end_time(run))
            # A process that outlives the one that ended a shared run will not end it again.
            elif run.candidate.status != Status.RUNNING and not self.client_id:
                candidates.update_candidate(self.actor, self.candidate.eid, status=Status.RUNNING)

    def _history(self, first: int, lines: Sequence[str]) -> None:
        start = max(self.candidate.start_time, 0)
        if not self.client_id:
            read = Lines(lines, first, start)
            with write_transaction():
                run = self._lock()
                run.history_lines = max(run.history_lines, first + len(lines))
                self._store_steps(run, read)
            return
        # Here the server gives the steps, so a line that comes again would get another.
        with write_transaction():
            run = self._lock()
            writer = self._writer(run)
            new = lines[max(writer.history_lines - first, 0) :]
            writer.history_lines = max(writer.history_lines, first + len(lines))
            writer.save()
            run.history_lines += len(new)
            self._store_steps(run, Lines(new, run.last_step + 1, start))

    def _store_steps(self, run: Run, read: Lines) -> None:
        run.last_step = max(run.last_step, read.last_step)
        if read.media:
            media.log_media(self.actor, self.candidate.eid, read.media)
        OtherValues.objects.bulk_create(
            [OtherValues(run=run, step=step, timestamp=at, values=to_text(v)) for (step, at), v in read.others.items()],
            ignore_conflicts=True,
        )
        self._store_numbers(run, read)

    def _events(self, first: int, lines: Sequence[str]) -> None:
        read = Lines(lines, first, max(self.candidate.start_time, 0), is_system=True)
        with write_transaction():
            run = self._lock()
            run.event_lines = max(run.event_lines, first + len(lines))
            run.last_event = to_text(json.loads(run.last_event) | read.latest)
            self._store_numbers(run, read)

    def _store_numbers(self, run: Run, read: Lines) -> None:
        groups = read.groups
        summary.make_way(self.actor, run, {key for group in groups for key in group.keys})
        logging.log_steps(self.actor, self.candidate.eid, groups)
        if read.origin and read.origin[0] > run.last_time and len(run.origins) < MAX_ORIGINS:  # noqa: SIM102
            if not run.origins or (not self.client_id and abs(read.origin[1] - run.origins[-1][1]) > MIN_PAUSE_MS):
                run.origins.append(read.origin)
        run.last_time = max(run.last_time, read.last_time)
        run.save()
        self.skipped |= read.skipped
        self._report()

    @write_transaction()
    def _console(self, first: int, lines: Sequence[str]) -> None:
        run = self._lock()
        texts = [line[stamp.end() :] if (stamp := _STAMP.match(line)) else line for line in lines]
        blocks = self._shared_places(run, first, len(lines)) if self.client_id else [(first, first, len(lines))]
        for own, place, count in blocks:
            media.log_console(self.actor, self.candidate.eid, place, texts[own - first : own - first + count])
            run.console_lines = max(run.console_lines, place + count)
        run.save()

    def _shared_places(self, run: Run, first: int, count: int) -> list[tuple[int, int, int]]:
        """Return where a process's lines go among those of all: its own number, the run's, and how many follow.

        A progress bar sends a line again, which then keeps its place. One from long ago is left as it was.
        """
        writer, end = self._writer(run), first + count
        if end > (new := max(writer.console_lines, first)):
            places = [*writer.console_places, (new, run.console_lines, end - new)]
            writer.console_places, writer.console_lines = places[-MAX_CONSOLE_PLACES:], end
            writer.save()
        return [
            (start, place + start - own, stop - start)
            for own, place, size in writer.console_places
            if (start := max(own, first)) < (stop := min(own + size, end))
        ]

    def _summary(self, run: Run, lines: Sequence[str], *, is_final: bool) -> None:
        if not (lines or is_final):
            return
        values = json.loads(run.summary)
        try:
            for line in lines:
                values = (values if self.client_id else {}) | parse_object(line, "It")
        except Refusal as refusal:
            self.skipped["The summary"] = str(refusal), None
        if is_final or self.client_id or run.origins[1:]:
            values = summary.with_true_extremes(run.pk, values)
        # Each of several processes has its own last value of a metric.
        summary.store_summary(self.actor, run, values, self.skipped, is_final=is_final and not self.client_id)

    def _report(self) -> None:
        if self.skipped:
            notices.report_skipped(self.actor, self.candidate.eid, self.skipped)
            self.skipped = Skipped()

    def _lock(self) -> Run:
        return lock_run(self.actor, self.candidate)

    def _writer(self, run: Run) -> Writer:
        return Writer.objects.get_or_create(run=run, client_id=self.client_id)[0]


def _slices(part: Part) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield as many lines at a time as one transaction takes, with the number of the first."""
    start = size = 0
    for end, line in enumerate(part.content, 1):
        if (size := size + len(line)) >= MAX_CHARACTERS or end - start == MAX_LINES or end == len(part.content):
            yield part.offset + start, part.content[start:end]
            start, size = end, 0


def _end_time(run: Run) -> int:
    """Return when the run ended by the client's own count, since it may be uploaded long afterwards."""
    own = json.loads(run.summary).get("_wandb")
    runtime = as_milliseconds(own.get("runtime")) if isinstance(own, dict) else None
    origin = run.origins[-1][1] if run.origins else run.candidate.start_time
    if runtime is None:
        return max(run.last_time or now_ms(), origin)
    return max(origin + runtime, run.last_time)
