"""A trace's tokens and cost. A client adds up its own spans alone, so the server adds up those of all processes."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from protocol import limits
from traces import records, values
from traces.models import SpanAttribute, Trace, TraceMetadata
from tracking.services import pairs

KEYS = {records.USAGE: records.TRACE_USAGE, records.COST: records.TRACE_COST}
"""The attribute of a span, and the metadata that holds its sum."""


def update_totals(trace: Trace) -> None:
    """Add up the tokens and the cost of a trace's spans into its metadata. The caller holds its lock."""
    parents = dict(trace.spans.values_list("eid", "parent_eid"))
    for attribute, key in KEYS.items():
        rows = SpanAttribute.objects.filter(owner__trace=trace, key=attribute).order_by("owner__eid")
        amounts = {eid: values.numbers_in_json(text) for eid, text in rows.values_list("owner__eid", "value")}
        total = _sum({eid: each for eid, each in amounts.items() if each}, parents)
        if total and len(text := json.dumps(total)) <= limits.VALUE:
            pairs.set_tags(TraceMetadata, trace.pk, {key: text})


def _sum(amounts: Mapping[str, Mapping[str, Any]], parents: Mapping[str, str]) -> dict[str, float]:
    """Add up the topmost amounts. A span's includes its children's, as when a framework and its SDK report one call."""
    children: dict[str, list[str]] = {}
    for eid, parent in sorted(parents.items()):
        children.setdefault(parent if parent in parents else "", []).append(eid)
    total: Counter[Any] = Counter()
    pending = children.get("", [])
    while pending:
        if (eid := pending.pop()) in amounts:
            total.update(amounts[eid])
        else:
            pending += children.get(eid, [])
    return dict(total)
