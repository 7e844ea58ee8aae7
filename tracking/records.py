"""The values that services take, whichever protocol or importer they come from."""

from array import array
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self

from msgspec import Meta, Struct

from database.fields import INT64, now_ms
from tracking.media.histograms import Histogram

_BigInteger = Annotated[int, Meta(ge=INT64[0], le=INT64[-1])]

Point = tuple[int, int, float, bool]
"""Step, timestamp, value and the NaN flag, as stored. A plain tuple, since a batch makes a thousand."""


class Metric(Struct, gc=False):
    """One value of one metric. msgspec checks the bounds when it decodes; whoever builds one by hand keeps to them."""

    key: Annotated[str, Meta(min_length=1)]
    value: float
    timestamp: _BigInteger
    step: _BigInteger | None = 0
    model_id: str | None = None
    """The logged model that it was measured on, if any."""
    dataset_name: str | None = None
    dataset_digest: str | None = None


class Steps(NamedTuple):
    """Steps that each have a value for the same keys. Their bounds are those of a Metric."""

    keys: Sequence[str]
    steps: "array[int]"
    timestamps: "array[int]"
    values: "array[float]"
    """Those of the first step in the order of the keys, then those of the second, and so on."""


class LoggedMedia(NamedTuple):
    """One of a candidate's media, from a client that says under which key and step it belongs."""

    kind: str
    key: str
    step: int
    timestamp: int
    path: str = ""
    """Its file among the candidate's, which may come before or after it."""
    caption: str = ""
    """Of a text, the text itself."""
    histogram: Histogram | None = None


class ArtifactEntry(Struct, omit_defaults=True):
    """A file of an artifact, or a reference to one that is kept elsewhere."""

    digest: str
    """Of a file, its MD5 in base64. Of a reference, whatever its storage gave."""
    size: Annotated[int, Meta(ge=0, le=INT64[-1])] = 0
    reference: str = ""
    details: str = ""
    """What the client keeps about it, as JSON."""

    @property
    def md5(self) -> str:
        return hex_of_base64(self.digest)


def hex_of_base64(text: str) -> str:
    """Return a checksum in hexadecimal digits, or nothing if the text is no base64."""
    try:
        return b64decode(text, validate=True).hex()
    except ValueError:
        return ""


class Provenance(NamedTuple):
    """Who made an experiment, a logged model, a model or a version, and when it was made and last changed."""

    author: str
    created_ms: int
    updated_ms: int

    @classmethod
    def now(cls, author: str) -> Self:
        now = now_ms()
        return cls(author, now, now)


@dataclass(slots=True)
class Edit:
    """Changes to one thing that are made together. What it does not name stays as it is."""

    fields: dict[str, Any] = field(default_factory=dict)
    is_deleted: bool | None = None
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str | None] = field(default_factory=dict)
    """None deletes a tag."""

    def __bool__(self) -> bool:
        return bool(self.fields or self.params or self.tags) or self.is_deleted is not None

    @property
    def tags_to_set(self) -> dict[str, str]:
        """The tags that get a value."""
        return {key: value for key, value in self.tags.items() if value is not None}


def points_by_key(metrics: Iterable[Metric]) -> dict[str, list[Point]]:
    """Convert the metrics to points and group them by key, keeping their order."""
    by_key = defaultdict(list)
    for m in metrics:
        value = m.value + 0.0  # That turns -0.0, which only PostgreSQL would keep, into 0.0.
        by_key[m.key].append(
            (m.step or 0, m.timestamp, value, False) if value == value else (m.step or 0, m.timestamp, 0.0, True)
        )
    return by_key
