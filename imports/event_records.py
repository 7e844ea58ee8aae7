"""What the reader of TensorBoard's event files gives the writer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from imports.records import Pairs
from tracking.records import LoggedMedia
from tracking.series.points import Points

HPARAM_PREFIX = "hparam/"


class Position(NamedTuple):
    """The end of a whole record in an event file."""

    offset: int = 0
    checksum: int = 0
    """That record's, which tells whether this is still the same file."""


class Naming(NamedTuple):
    """What keeps the tags of one folder apart from those of its candidate's other folders."""

    prefix: str = ""
    suffix: str = ""

    def key(self, tag: str) -> str:
        # PyTorch's own example names the metrics of add_hparams so.
        has_prefix = self.prefix.endswith(HPARAM_PREFIX) and tag.startswith((HPARAM_PREFIX, "hparams/"))
        return (self.prefix.removesuffix(HPARAM_PREFIX) if has_prefix else self.prefix) + tag + self.suffix


@dataclass(slots=True)
class EventBatch:
    """What some consecutive records of one file hold."""

    end: Position = field(default_factory=Position)
    first_ms: int = 0
    last_ms: int = 0
    """Both are 0 if no record has a time."""
    points: dict[str, Points] = field(default_factory=dict)
    media: list[LoggedMedia] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """By their paths among the candidate's files."""
    params: Pairs = field(default_factory=dict)
    params_ms: int = 0
    outcome: tuple[int, bool] | None = None
    """When a session of the hparams plugin last started or ended, and whether it has failed."""

    @property
    def has_content(self) -> bool:
        return bool(self.points or self.media or self.params)


class EventFile(NamedTuple):
    name: str
    size: int
    fingerprint: str
    """It stays the same when the file grows or moves. Empty until the file holds a summary."""
    read: Callable[[Position, Naming], Iterator[EventBatch]]
    """Gives what follows the position, or everything if the file has no such position."""


class EventFolder(NamedTuple):
    path: str
    naming: Naming
    files: list[EventFile]


class EventRun(NamedTuple):
    """The folders that belong on one candidate."""

    name: str
    path: str
    folders: list[EventFolder]
    fallback_params: Callable[[], Pairs]
    """Gives those that are kept beside the event files."""
