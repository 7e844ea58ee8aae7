"""The tags and metadata that a trace gets from its spans."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from protocol import limits
from traces import records, values
from traces.conventions.lookup import first

_METADATA = {records.SESSION: ("session.id", "gen_ai.conversation.id"), records.USER: ("user.id",)}
_TAG_PREFIX = "mlflow.traceTag."
_NOT_TAGS = ("telemetry.sdk.", "mlflow.")


def resource_tags(attributes: Mapping[str, Any]) -> dict[str, str]:
    """Return tags for what describes the process, such as `service.name`. Each trace gets a copy, so they are few."""
    own = ((key, value) for key, value in attributes.items() if not key.startswith(_NOT_TAGS))
    return _as_pairs(dict(islice(own, limits.RESOURCE_TAGS)), limits.TRACE_PREVIEW)


def trace_tags(spans: Iterable[records.Span]) -> dict[str, str]:
    """Return the trace's tags that its spans bring: those of their processes, and those on the root span."""
    found: dict[str, Any] = {}
    for span in spans:
        found |= span.resource_tags
        if not span.parent_id:
            carried = (key for key in span.attributes if key.startswith(_TAG_PREFIX))
            found |= {key.removeprefix(_TAG_PREFIX): span.attributes[key] for key in carried}
    return _as_pairs(found)


def trace_metadata(spans: Sequence[records.Span]) -> dict[str, str]:
    """Return the session and the user that the spans name."""
    found: dict[str, Any] = {}
    for span in spans:
        for key, others in _METADATA.items():
            if value := first(span.attributes, others):
                found.setdefault(key, value)
    return _as_pairs(found)


def _as_pairs(found: Mapping[str, Any], limit: int = limits.VALUE) -> dict[str, str]:
    """Return those that can be tags, as text. The rest is no reason to refuse the spans."""
    return {
        key: values.truncate(values.to_column(value)[0], limit)
        for key, value in found.items()
        if 0 < len(key) <= limits.KEY and key.isprintable() and key not in records.SERVERS_TAGS
    }
