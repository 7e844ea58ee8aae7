"""Reads the events of one file into batches of points, media and params."""

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError

from imports.event_records import EventBatch, Naming, Position
from imports.readers.tensorboard import hparams, media, tensors
from imports.readers.tensorboard.framing import RecordReader
from imports.readers.tensorboard.messages import Event, HParamsData, Summary, decode_text, tag_of
from imports.readers.tensorboard.scalars import FLOAT, Templates, number_in
from imports.report import Report, Unreadable, printable
from protocol import limits
from protocol.errors import shorten
from tracking.records import LoggedMedia
from tracking.series.points import Points

# About a million scalars. With fewer, each series of a wide run would have its last chunk rewritten many times.
BATCH_BYTES = 64 * 1024**2
BATCH_MEDIA = 500
BATCH_MEDIA_BYTES = 8 * 1024**2
MAX_PROBLEMS_PER_FILE = 20

_LAST_SECOND = 253_402_214_400
_STATUS_FAILURE = 2
_OLD_FORMS = {"simple_value": b"scalars", "image": b"images", "histogram": b"histograms", "audio": b"audio"}
_LEFT_OUT = {
    "custom_scalars": "custom layouts of charts",
    "graphs": "graphs",
    "mesh": "meshes",
    "pr_curves": "PR curves",
    "": "tensors that belong to no plugin",
}


def note_left_out(report: Report, kinds: str) -> None:
    report.note_once(f"Left out: the logs have {kinds}, which no import brings.")


def read_events(path: Path, report: Report, start: Position, naming: Naming) -> Iterator[EventBatch]:
    """Yield what the file holds after the position, up to its last whole record."""
    with path.open("rb") as file:
        yield from _EventReader(path, file, report, naming).batches(start)


class _EventReader:
    def __init__(self, path: Path, file: BinaryIO, report: Report, naming: Naming) -> None:
        self._path, self._file, self._report, self._naming = path, file, report, naming
        self._templates = Templates()
        self._keys: dict[str, str] = {}
        self._plugins: dict[str, bytes] = {}
        self._unread_bytes = 0
        self._problems: set[str] = set()
        self._now = 0
        self._start_batch()

    def batches(self, start: Position) -> Iterator[EventBatch]:
        reader = RecordReader(self._file, start, self._fail)
        self._unread_bytes = batch_start = counted = reader.position.offset
        self._report.count("bytes", "unchanged", counted)
        for records in reader.blocks():
            self._take_records(records)
            offset = reader.position.offset
            self._report.count("bytes", "new", offset - counted)
            counted = offset
            has_much_media = len(self._batch.media) >= BATCH_MEDIA or self._media_bytes >= BATCH_MEDIA_BYTES
            if has_much_media or offset - batch_start >= BATCH_BYTES:
                yield self._finish_batch(reader.position)
                batch_start = offset
        if counted > batch_start:
            yield self._finish_batch(reader.position)
        if reader.is_cut:
            self._report.note(f"Cut or still being written: {self._path} was read up to its last whole record.")

    def _start_batch(self) -> None:
        self._batch = EventBatch()
        self._points: defaultdict[str, Points] = defaultdict(lambda: Points(array("q"), array("q"), array("d")))
        self._media_bytes = 0

    def _finish_batch(self, end: Position) -> EventBatch:
        batch, points = self._batch, self._points
        # Lightning logs this only to make TensorBoard show the hyperparameters.
        if marked := points.get(key := self._naming.key("hp_metric")):
            points[key] = marked.where([each != (0, -1) for each in zip(marked.steps, marked.values, strict=True)])
        batch.end, batch.points = end, {key: own for key, own in points.items() if own}
        self._start_batch()
        return batch

    def _take_records(self, records: list[bytes]) -> None:
        """Add records to the batch. This loop is most of an import's time, so it calls little."""
        event, points, times, now = Event(), self._points, [], self._now
        parse, read_float, templates = event.ParseFromString, FLOAT.unpack_from, self._templates.by_place.items()
        for record in records:
            try:
                parse(record)
            except DecodeError:
                self._fail("it has records that are no events.")
                continue
            # An event with no usable time gets that of the one before.
            if 0.001 <= (seconds := event.wall_time) < _LAST_SECOND:
                times.append(now := int(seconds * 1000))
            summary = event.summary
            for place, keys in templates:
                at = len(summary) - place
                if at >= 0 and (key := keys.get(summary[:at] + summary[at + 4 :])):
                    series = points[key]
                    series.steps.append(event.step)
                    series.times.append(now)
                    series.values.append(read_float(summary, at)[0])
                    break
            else:
                self._now = now
                self._take_event(event)
        self._now = now
        if times:
            batch = self._batch
            batch.first_ms, batch.last_ms = min(batch.first_ms or now, *times), max(batch.last_ms, *times)

    def _take_event(self, event: Any) -> None:
        if event.HasField("graph_def") or event.HasField("meta_graph_def") or event.HasField("tagged_run_metadata"):
            note_left_out(self._report, "graphs")
        try:
            values = Summary.FromString(event.summary).values
        except DecodeError:
            self._fail("it has summaries that cannot be parsed.")
            return
        for value in values:
            tag = tag_of(value)
            try:
                if (number := self._take_value(value, tag, event.step)) is not None and len(values) == 1:
                    self._templates.learn(event.summary, number, self._key(tag))
            except (Unreadable, DecodeError, ValueError) as error:
                self._fail(str(error), f"values of '{shorten(tag, 80)}' in ")

    def _take_value(self, value: Any, tag: str, step: int) -> float | None:
        """Add a value to the batch, and return it if it is a scalar."""
        plugin = self._plugin(value, tag)
        if plugin == b"scalars" or (not plugin and tensors.is_one_number(value.tensor)):
            number, series = number_in(value), self._points[self._key(tag)]
            series.steps.append(step)
            series.times.append(self._now)
            series.values.append(number)
            return number
        if kind := media.KINDS.get(plugin):
            # PyTorch and tensorboardX add this to the tag of every text.
            key = self._key(tag.removesuffix("/text_summary") if kind == "text" else tag)
            for item, files in media.items_of(value, LoggedMedia(kind, key, step, self._now)):
                self._batch.media.append(item)
                self._batch.files |= files
                self._media_bytes += len(item.caption) + sum(map(len, files.values()))
        elif plugin == b"hparams":
            self._take_hparams(HParamsData.FromString(value.metadata.plugin.content))
        else:
            name = "graphs" if plugin.startswith(b"graph_") else shorten(decode_text(plugin), 80)
            note_left_out(self._report, _LEFT_OUT.get(name, f"data of the plugin '{name}'"))
        return None

    def _take_hparams(self, data: Any) -> None:
        if data.HasField("start"):
            self._batch.params |= hparams.from_session(data.start)
            self._batch.params_ms = self._now
            self._batch.outcome = self._now, False
        if data.HasField("end"):
            self._batch.outcome = self._now, data.end.status == _STATUS_FAILURE

    def _plugin(self, value: Any, tag: str) -> bytes:
        """Return the plugin that a value is for. Some writers name it only with the first value of a tag."""
        for form, plugin in _OLD_FORMS.items():
            if value.HasField(form):
                return plugin
        if named := value.metadata.plugin.name:
            self._plugins[tag] = named
        elif tag not in self._plugins and self._unread_bytes:
            self._plugins = _plugins_before(self._file, self._unread_bytes) | self._plugins
            self._unread_bytes = 0
        return self._plugins.get(tag, b"")

    def _key(self, tag: str) -> str:
        """Return the key for a tag, changed if it could not be stored."""
        if (key := self._keys.get(tag)) is None:
            wanted = self._naming.key(tag)
            key = limits.CONTROL_CHARACTERS.sub(lambda found: printable(found[0]), wanted) or "untagged"
            if len(key) > limits.KEY:
                key = f"{key[: limits.KEY - 9]}~{hashlib.sha256(key.encode()).hexdigest()[:8]}"
            if key != wanted:
                self._report.note_once(f"Renamed: the tag '{shorten(wanted, 80)}' is '{key}' here.")
            self._keys[tag] = key
        return key

    def _fail(self, reason: str, part: str = "") -> None:
        """Report a problem once, and only the first few of a file."""
        if len(self._problems) < MAX_PROBLEMS_PER_FILE and part + reason not in self._problems:
            self._problems.add(part + reason)
            more = " Any more problems of this file are not listed." * (len(self._problems) == MAX_PROBLEMS_PER_FILE)
            self._report.fail(f"{part or 'part of '}{self._path}", reason + more)


def _plugins_before(file: BinaryIO, offset: int) -> dict[str, bytes]:
    """Return the plugin of each tag in the part of a file that an earlier import has read."""
    plugins, reader = {}, RecordReader(file, Position(), lambda reason: None)
    reader.size = offset
    for records in reader.blocks():
        for record in records:
            with suppress(DecodeError):
                for value in Summary.FromString(Event.FromString(record).summary).values:
                    if value.metadata.plugin.name:
                        plugins[tag_of(value)] = value.metadata.plugin.name
    return plugins
