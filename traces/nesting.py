"""Which spans lie inside which, for sums that must count each call once."""

from collections.abc import Iterable

from traces import records


def span_parents(spans: Iterable[records.Span]) -> dict[str, str]:
    """Return each span's parent. One that another library's span of the same call encloses counts as its child.

    OpenLLMetry and Anthropic's package both trace a call, side by side.
    """
    parents, last = {}, dict[tuple[str, str], records.Span]()
    for span in sorted(spans, key=lambda each: (each.start_ns, -(each.end_ns or 0), each.span_id)):
        parents[span.span_id] = span.parent_id
        if span.parent_id and isinstance(response := span.attributes.get(records.RESPONSE_ID), str):
            outer = last.get((span.parent_id, response))
            if outer and outer.name != span.name and (outer.end_ns or 0) > span.start_ns:
                parents[span.span_id] = outer.span_id
            last[span.parent_id, response] = span
    return parents
