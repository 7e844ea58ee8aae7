"""Plain SQL for spans, of which a busy service sends hundreds in one request, and for what every search reads."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from database.statements import Rows, batches, execute, fetch, insert, placeholders
from protocol import limits
from traces import records, values


def upsert_spans(trace_id: int, spans: Sequence[records.Span], *, is_first: bool) -> int:
    """Store spans, replacing those that come again, and return how many were new. `is_first` skips the look-up."""
    known = [
        pk
        for batch in batches([] if is_first else [span.span_id for span in spans])
        for (pk,) in fetch(
            f"SELECT id FROM tracking_span WHERE trace_id = %s AND eid IN ({placeholders(batch)})", [trace_id, *batch]
        )
    ]
    for batch in batches(known):
        execute(f"DELETE FROM tracking_spanattribute WHERE owner_id IN ({placeholders(batch)})", batch)
    pks: dict[str, int] = dict(insert(_UPSERT_SPANS, [(trace_id, span.span_id, *_columns(span)) for span in spans]))
    insert(
        "INSERT INTO tracking_spanattribute (owner_id, key, value, is_json) VALUES {rows}",
        [(pks[span.span_id], key, *values.to_column(value)) for span in spans for key, value in _attributes(span)],
    )
    return len(spans) - len(known)


def change_attributes(trace_id: int, span_id: str, changed: Mapping[str, object], gone: Sequence[str]) -> None:
    """Set some attributes of a stored span, and delete others."""
    [(pk,)] = fetch("SELECT id FROM tracking_span WHERE trace_id = %s AND eid = %s", [trace_id, span_id], prepare=True)
    insert(
        "INSERT INTO tracking_spanattribute (owner_id, key, value, is_json) VALUES {rows} "
        "ON CONFLICT (owner_id, key) DO UPDATE SET value = excluded.value, is_json = excluded.is_json",
        [(pk, key, *values.to_column(value)) for key, value in changed.items()],
    )
    if gone:
        execute(
            f"DELETE FROM tracking_spanattribute WHERE owner_id = %s AND key IN ({placeholders(gone)})", [pk, *gone]
        )


def read_tree(trace_id: int, keys: Sequence[str]) -> Rows:
    """Return each span's id, name, start, end, parent, status and type, with each of these attributes that it has."""
    return fetch(
        "SELECT s.eid, s.name, s.start_ns, s.end_ns, s.parent_eid, s.status, s.type, a.key, a.value, a.is_json "
        "FROM tracking_span s "
        f"LEFT JOIN tracking_spanattribute a ON a.owner_id = s.id AND a.key IN ({placeholders(keys)}) "
        "WHERE s.trace_id = %s",
        [*keys, trace_id],
    )


def read_metadata(trace_ids: Sequence[int], keys: Sequence[str]) -> Rows:
    """Return the metadata of these traces that has one of the keys: each as its trace, key and value."""
    return fetch(
        "SELECT owner_id, key, value FROM tracking_tracemetadata "
        f"WHERE owner_id IN ({placeholders(trace_ids)}) AND key IN ({placeholders(keys)})",
        [*trace_ids, *keys],
    )


def read_pairs(trace_ids: Sequence[int]) -> Rows:
    """Return the tags and metadata of these traces, by key: each as its trace, whether it is a tag, key and value."""
    among = f"WHERE owner_id IN ({placeholders(trace_ids)})"
    return fetch(
        f"SELECT owner_id, 1, key, value FROM tracking_tracetag {among} "
        f"UNION ALL SELECT owner_id, 0, key, value FROM tracking_tracemetadata {among} ORDER BY 3",
        [*trace_ids, *trace_ids],
    )


def insert_links(kind: str, links: Iterable[tuple[int, str]]) -> None:
    insert(
        "INSERT INTO tracking_tracelink (trace_id, kind, target) VALUES {rows} ON CONFLICT DO NOTHING",
        [(trace_id, kind, target) for trace_id, target in links],
    )


_COLUMNS = ("parent_eid", "name", "type", "kind", "status", "status_message", "start_ns", "end_ns", "events", "links")
_UPSERT_SPANS = (
    f"INSERT INTO tracking_span (trace_id, eid, {', '.join(_COLUMNS)}) VALUES {{rows}} ON CONFLICT (trace_id, eid) "
    f"DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in _COLUMNS)} RETURNING eid, id"
)


def _columns(span: records.Span) -> tuple[object, ...]:
    return (
        span.parent_id,
        values.truncate(span.name, limits.VALUE),
        values.truncate(span.type, limits.NAME),
        span.kind,
        span.status,
        values.truncate(span.status_message, limits.VALUE),
        span.start_ns,
        span.end_ns,
        _as_json(span.events),
        _as_json(span.links),
    )


def _as_json(parts: Sequence[msgspec.Struct]) -> str:
    return values.to_json([msgspec.structs.asdict(part) for part in parts]) if parts else ""


def _attributes(span: records.Span) -> Iterable[tuple[str, object]]:
    """Return the attributes to store: all but the trace's id, which every reply puts back."""
    kept = {
        values.truncate(key, limits.KEY): value for key, value in span.attributes.items() if key != records.TRACE_ID
    }
    return kept.items()
