"""What every reader gives the writer. Whatever may be large is a callable or an iterator, read only when needed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from traces.records import Span, TraceInfo
from tracking.records import Metric, Point

CHUNK_BYTES = 1024**2

Pairs = dict[str, str]


class FileLocation(NamedTuple):
    """Where the source says that some files are."""

    uri: str
    owner_id: str = ""
    """The id of the run or logged model whose files they are."""
    home: str = ""
    """Its own folder in an `mlruns` folder, which counts for more than the recorded URI."""


class Content(NamedTuple):
    """An open file of the source."""

    stamp: str
    """It changes whenever the bytes do. Empty if the source has nothing of the kind."""
    chunks: Iterable[bytes]


class File(NamedTuple):
    path: str
    open: Callable[[], AbstractContextManager[Content]]


class History(NamedTuple):
    """The points that a source keeps together: those of one metric, or of a whole run."""

    name: str
    stamp: str
    """It changes whenever the points do. Empty if only reading them can tell."""
    read: Callable[[], Iterable[tuple[str, list[Point]]]]
    """Gives a metric's key and some of its points at a time."""


@dataclass(slots=True, kw_only=True)
class Record:
    is_complete: bool = True
    """False if a part could not be read. A tag, alias or assessment that it lacks is then not known to be deleted."""


@dataclass(slots=True, kw_only=True)
class ExperimentRecord(Record):
    id: str
    name: str
    is_deleted: bool
    created_ms: int | None
    updated_ms: int | None
    tags: Pairs


def placeholder_name(experiment_id: str) -> str:
    """Return the name for an experiment of which only the runs can be read."""
    return f"experiment {experiment_id}"


@dataclass(slots=True, kw_only=True)
class RunRecord(Record):
    id: str
    name: str
    user: str
    status: str
    start_time: int
    end_time: int | None
    is_deleted: bool
    params: Pairs
    tags: Pairs
    histories: list[History]
    files_at: FileLocation
    datasets: list[tuple[Pairs, Pairs]] = field(default_factory=list)
    """The fields of each, and the tags of its use."""
    model_inputs: list[tuple[str, int]] = field(default_factory=list)
    model_outputs: list[tuple[str, int]] = field(default_factory=list)
    """A logged model's id, and the step."""


@dataclass(slots=True, kw_only=True)
class LoggedModelRecord(Record):
    id: str
    name: str
    model_type: str
    status: str
    run_id: str
    is_deleted: bool
    created_ms: int
    updated_ms: int
    params: Pairs
    tags: Pairs
    metrics: Iterable[tuple[str, Metric]]
    """Each with the id of the run that measured it."""
    files_at: FileLocation


@dataclass(slots=True, kw_only=True)
class ModelRecord(Record):
    name: str
    description: str
    author: str
    created_ms: int
    updated_ms: int
    tags: Pairs
    aliases: dict[str, int]
    lists_every_version: bool = True
    """False if some of its versions could not be read. One that is missing is then not known to be deleted."""


@dataclass(slots=True, kw_only=True)
class VersionRecord(Record):
    number: int
    is_deleted: bool
    """MLflow erases a deleted version. All that counts of it is its number, which is never used again."""
    description: str
    stage: str
    source: str
    location: str
    """What `source` led to when the version was made."""
    run_id: str
    run_link: str
    model_id: str
    author: str
    created_ms: int
    updated_ms: int
    tags: Pairs
    semver: str = ""


@dataclass(slots=True, kw_only=True)
class TraceRecord(Record):
    info: TraceInfo
    spans: Callable[[], list[Span]]
    file: Callable[[str], File | None]
    """Finds one of its files by its path, such as attachments/<id>."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """Each is `run` and an id, or `prompt` and a name/version."""


@dataclass(slots=True, kw_only=True)
class WebhookRecord:
    id: str
    name: str
    description: str
    url: str
    events: list[str]


@dataclass(slots=True, kw_only=True)
class Example:
    """One of a dataset's records."""

    id: str
    content: dict[str, Any]
    created_by: str
    updated_by: str
    created_ms: int
    updated_ms: int


@dataclass(slots=True, kw_only=True)
class DatasetRecord(Record):
    id: str
    name: str
    digest: str
    author: str
    created_ms: int
    updated_ms: int
    tags: dict[str, str]
    experiment_ids: list[str]
    examples: Callable[[], Iterable[Example]]


@dataclass(slots=True, kw_only=True)
class ScorerRecord:
    """One version of a scorer."""

    id: str
    name: str
    number: int
    definition: str
    created_ms: int


@dataclass(slots=True, kw_only=True)
class LabelSchemaRecord:
    id: str
    name: str
    kind: str
    input: dict[str, Any]
    instruction: str
    enable_comment: bool
    author: str
    created_ms: int
    updated_ms: int


class EvaluationSource:
    """The part of a source that has these. As it is, it stands for one that has none, such as a folder."""

    def datasets(self) -> Iterator[DatasetRecord]:
        return iter(())

    def scorers(self, experiment: ExperimentRecord) -> Iterator[ScorerRecord]:
        return iter(())

    def label_schemas(self, experiment: ExperimentRecord) -> Iterator[LabelSchemaRecord]:
        return iter(())


class Source(Protocol):
    """What each reader offers. It reports a thing that it cannot read, and goes on to the next."""

    evaluation: EvaluationSource

    def experiments(self) -> Iterator[ExperimentRecord]: ...

    def runs(self, experiment: ExperimentRecord) -> Iterator[RunRecord]: ...

    def logged_models(self, experiment: ExperimentRecord) -> Iterator[LoggedModelRecord]: ...

    def traces(self, experiment: ExperimentRecord) -> Iterator[TraceRecord]: ...

    def webhooks(self) -> Iterator[WebhookRecord]: ...

    def models(self) -> Iterator[ModelRecord]: ...

    def versions(self, model: ModelRecord) -> Iterator[VersionRecord]:
        """Yield a model's versions, by number."""

    def files(self, location: FileLocation, folder: str = "") -> Iterator[File]:
        """Yield the files at any depth in a folder of the location, with their paths from that folder."""

    def report_unsupported(self) -> None:
        """Report what the source holds that no import brings."""
