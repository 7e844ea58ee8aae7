"""Reads lines of a run's history or of its system figures. An odd value is skipped, and costs its step nothing else."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from database.fields import INT64
from protocol import limits
from protocol.errors import InvalidParameter, Refusal, shorten
from tracking.media.histograms import Histogram
from tracking.models import MediaKind
from tracking.records import LoggedMedia, Steps
from tracking.services.logging import check_metric_key
from tracking.services.media import check_media
from wandb_api.values import Object, Skipped, as_float, as_milliseconds, flatten, parse_object, to_text
from wandb_api.writing.tables import whole_table_path

SYSTEM_PREFIX = "system/"
STILL_READABLE = "It is not shown, but wandb.Api() returns it."

_FILE_KINDS = {
    "image-file": MediaKind.IMAGE,
    "audio-file": MediaKind.AUDIO,
    "video-file": MediaKind.VIDEO,
    "html-file": MediaKind.HTML,
    "table-file": MediaKind.TABLE,
    "incremental-table-file": MediaKind.TABLE,
}


class _Layout(NamedTuple):
    pick: Callable[[Object], Sequence[Any]]
    steps: Steps


class Lines:
    """What some lines hold. One that names no step or time has its number for a step, and `default_time`."""

    def __init__(self, lines: Sequence[str], first: int, default_time: int, *, is_system: bool = False) -> None:
        self.media: list[LoggedMedia] = []
        self.others: dict[tuple[int, int], Object] = {}
        """By step and time."""
        self.skipped: Skipped = {}
        self.latest: Object = {}
        """Of system figures, the last of each, by the client's names."""
        self.last_step, self.last_time = -1, 0
        self.origin: tuple[int, int] | None = None
        """A line's time, and the time from which its runtime counts."""
        self._layouts: dict[frozenset[str], _Layout] = {}
        for number, line in enumerate(lines, first):
            try:
                row = parse_object(line, "It")
            except Refusal as refusal:
                self.skipped.setdefault("A whole line", (str(refusal), number))
            else:
                self._read(row, number, default_time, is_system)

    @property
    def groups(self) -> list[Steps]:
        """The numbers, with the steps that have the same keys together."""
        return [layout.steps for layout in self._layouts.values() if layout.steps.steps]

    def _read(self, row: Object, number: int, default_time: int, is_system: bool) -> None:
        step, time = row.pop("_step", number), as_milliseconds(row.pop("_timestamp", None))
        runtime = as_milliseconds(row.pop("_runtime", None))
        row.pop("_wandb", None)
        row.pop("_client_id", None)
        if type(step) is float and step.is_integer():
            step = int(step)
        if type(step) is not int or step not in range(INT64[-1]):
            self.skipped.setdefault(
                "_step", (f"{shorten(step, 30)} is no step, so the line's number stands in.", number)
            )
            step = number
        if self.origin is None and time is not None and runtime is not None and runtime <= time:
            self.origin = time, time - runtime
        time = default_time if time is None else time
        self.last_step, self.last_time = max(self.last_step, step), max(self.last_time, time)
        if is_system:
            figures = {key: value for key, value in flatten(row) if as_float(value) is not None}
            self.latest |= figures
            row = {system_key(key): value for key, value in figures.items()}
        # Nearly every line has only numbers, under the keys of an earlier one.
        if (layout := self._layouts.get(frozenset(row))) is None or not _append(layout, row, step, time):
            numbers = self._sort_out(row, step, time)
            if numbers:
                _append(self._layout(numbers), numbers, step, time)

    def _layout(self, numbers: Object) -> _Layout:
        if (names := frozenset(numbers)) not in self._layouts:
            keys = sorted(names)
            pick: Callable[[Object], Any] = itemgetter(*keys) if keys[1:] else lambda row: [row[keys[0]]]
            self._layouts[names] = _Layout(pick, Steps(keys, array("q"), array("q"), array("d")))
        return self._layouts[names]

    def _sort_out(self, row: Object, step: int, time: int) -> Object:
        """Return the row's numbers, and put each other value in its place."""
        numbers = {}
        for key, value in flatten(row):
            try:
                if key in numbers:
                    raise InvalidParameter("Two nested keys join to this name. The first one counts.")
                if (number := as_float(value)) is None:
                    self._keep(key, value, step, time)
                else:
                    numbers[check_metric_key(key)] = number
            except Refusal as refusal:
                self.skipped.setdefault(key, (str(refusal), step))
        return numbers

    def _keep(self, key: str, value: Any, step: int, time: int) -> None:
        check_metric_key(key)
        try:
            items = [check_media(each) for each in _media(LoggedMedia("", key, step, time), value)]
            problem = "" if items or value in (None, {}, []) else f"No panel draws {_kind_of(value)}."
        except (Refusal, ValueError, TypeError, LookupError) as error:
            items, problem = [], str(error) if isinstance(error, Refusal) else f"It cannot be read ({error})."
        self.media += items
        if not items or items[0].path:
            if len(to_text(value)) > limits.WANDB_OTHER_VALUE:
                raise InvalidParameter(f"It takes more than {limits.WANDB_OTHER_VALUE:,} bytes. Save it as a file.")
            self.others.setdefault((step, time), {})[key] = value
        if problem:
            self.skipped.setdefault(key, (f"{shorten(problem, 200)} {STILL_READABLE}", step))


def system_key(name: str) -> str:
    return SYSTEM_PREFIX + name.removeprefix("system.")


def _append(layout: _Layout, row: Object, step: int, time: int) -> bool:
    """Add a row that has the layout's keys, and say whether all its values were numbers."""
    try:
        layout.steps.values.extend(array("d", layout.pick(row)))
    except (TypeError, OverflowError):
        return False
    layout.steps.steps.append(step)
    layout.steps.timestamps.append(time)
    return True


def _media(place: LoggedMedia, value: Any) -> Iterator[LoggedMedia]:
    """Yield what a value stands for, at this place. One that lacks a part raises Python's own errors."""
    match value:
        case str():
            yield place._replace(kind=MediaKind.TEXT, caption=value)
        case {"_type": "histogram"}:
            histogram = msgspec.convert({"edges": value["bins"], "counts": value["values"]}, Histogram)
            yield place._replace(kind=MediaKind.HISTOGRAM, histogram=histogram)
        case {"_type": "images/separated"}:
            captions = dict(enumerate(value.get("captions") or []))
            for at, path in enumerate(value["filenames"]):
                yield from _media(place, {"_type": "image-file", "path": path, "caption": captions.get(at)})
        case {"_type": "audio" | "videos" | "html" as listed}:
            for each in value[listed]:
                yield from _media(place, each if isinstance(each, dict) else None)
        case {"_type": str(name), "path": str(path)} if name in _FILE_KINDS:
            yield place._replace(kind=_FILE_KINDS[name], path=path, caption=str(value.get("caption") or ""))
            if _FILE_KINDS[name] == MediaKind.TABLE and (whole := whole_table_path(value.get("artifact_path"))):
                yield place._replace(kind=MediaKind.TABLE, path=whole)


def _kind_of(value: Any) -> str:
    if isinstance(value, dict):
        return f"a value of the type {shorten(value.get('_type'), 40)}"
    return "a list" if isinstance(value, list) else "a number of this size"
