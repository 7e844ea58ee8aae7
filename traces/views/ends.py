"""The inputs and outputs of many traces, for a list of examples."""

from collections.abc import Collection

from traces import records
from traces.models import SpanAttribute, Trace
from traces.views.excerpts import Excerpt, excerpt, excerpt_source, truncated

_KEYS = (records.INPUTS, records.OUTPUTS)


def inputs_and_outputs(traces: Collection[int], limit: int) -> dict[int, list[Excerpt]]:
    """Return both for each of these traces. They are its root span's, since a chat's preview holds one message."""
    of_roots = SpanAttribute.objects.filter(owner__trace__in=traces, owner__parent_eid="", key__in=_KEYS)
    rows = of_roots.order_by("owner__start_ns").values_list(
        "owner__trace", "key", excerpt_source("value", limit), "is_json"
    )
    stored: dict[tuple[int, str], Excerpt] = {}
    for pk, key, start, is_json in rows[: 20 * len(traces)]:
        stored.setdefault((pk, key), excerpt(start, is_json, limit))
    previews = Trace.objects.filter(pk__in=traces).values_list(
        "pk", truncated("request_preview", limit), truncated("response_preview", limit)
    )
    return {
        pk: [stored.get((pk, key)) or excerpt(preview, True, limit) for key, preview in zip(_KEYS, own, strict=True)]
        for pk, *own in previews
    }
