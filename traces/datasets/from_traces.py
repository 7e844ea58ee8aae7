"""Makes records of traces: the inputs of each one's root span, and what people expected of it."""

from collections.abc import Sequence
from typing import Any

from traces import records, values
from traces.datasets.contents import Content
from traces.models import Assessment, SpanAttribute, Trace


def record_of(trace: Trace, *, with_outputs: bool) -> Content | None:
    """Return the record for a trace. There is none unless its inputs have names, by which to pass them again."""
    ends = _root_attributes(trace, [records.INPUTS, records.OUTPUTS] if with_outputs else [records.INPUTS])
    inputs = values.decode_if_json(ends.get(records.INPUTS))
    if not (isinstance(inputs, dict) and inputs):
        return None
    expected = trace.assessments.filter(kind=Assessment.Kind.EXPECTATION, is_valid=True).order_by("created_ms", "pk")
    origin = {"trace_id": trace.eid}
    if session := trace.metadata.filter(key=records.SESSION).first():
        origin["session_id"] = session.value
    content = {
        "inputs": inputs,
        "expectations": {each.name: each.value for each in expected},
        "source": {"source_type": "TRACE", "source_data": origin},
    }
    return content | {"outputs": ends[records.OUTPUTS]} if records.OUTPUTS in ends else content


def _root_attributes(trace: Trace, keys: Sequence[str]) -> dict[str, Any]:
    root = trace.spans.filter(parent_eid="").order_by("start_ns", "eid").values("pk")[:1]
    rows = SpanAttribute.objects.filter(owner=root, key__in=keys).values_list("key", "value", "is_json")
    return {key: values.from_column(text, is_json) for key, text, is_json in rows}
