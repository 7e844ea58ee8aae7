"""Reads the datasets that candidates used, in the form that pages show."""

import re
from collections import defaultdict
from collections.abc import Collection

import msgspec
from django.db.models.functions import Left

from tracking.models import DatasetInput

MAX_SOURCE = 2000
# The keys under which MLflow's sources keep a location. The source of a plain data frame has only the code's tags.
_LOCATIONS = ("uri", "url", "path", "table_name", "delta_table_name", "sql", "dataset_id")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"^(\w+://[^?]*)\?.*", re.DOTALL)


class DatasetUse(msgspec.Struct, frozen=True):
    """A dataset as one candidate logged it. Its name and digest say which data it is."""

    name: str
    digest: str
    context: str = ""
    source: str = ""
    tags: dict[str, str] = {}

    @property
    def tag_pairs(self) -> list[tuple[str, str]]:
        return sorted(self.tags.items())


def datasets_used(candidate_ids: Collection[int], limit: int | None = None) -> dict[int, list[DatasetUse]]:
    """Return each candidate's datasets, in the order in which it logged them."""
    inputs = DatasetInput.objects.filter(candidate__in=candidate_ids).order_by("pk")
    rows = inputs.values_list(
        "candidate", "dataset__name", "dataset__digest", "context", Left("dataset__source", MAX_SOURCE), "tags"
    )
    found = defaultdict(list)
    for pk, name, digest, context, source, tags in rows[:limit]:
        tags.pop(DatasetInput.CONTEXT_TAG, None)
        found[pk].append(DatasetUse(name, digest, context, _location(source), tags))
    return dict(found)


def _location(source: str) -> str:
    """Return where the data came from, without the password or the signature that an address may carry."""
    try:
        fields = msgspec.json.decode(source, type=dict)
    except (msgspec.DecodeError, RecursionError):
        # It may be JSON that was cut short, as a long signed address is.
        fields = dict(re.findall(r'"(\w+)":\s*"([^"]*)', source)) if source.startswith("{") else {"uri": source}
    if location := next((fields[key] for key in _LOCATIONS if fields.get(key)), ""):
        return _QUERY.sub(r"\1", _CREDENTIALS.sub("", str(location)))
    return "" if fields.keys() <= {"tags"} else _CREDENTIALS.sub("", source)
