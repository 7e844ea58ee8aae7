"""The one rule for a second import, whatever the thing.

A value that the source changed since the last import is taken, unless it was changed here too: then ours stays, and
the import says so each time. A value that only changed here is left alone.
"""

import hashlib
from collections.abc import Container, Mapping
from typing import Any

from imports.models import Origin
from imports.records import Pairs, Record
from imports.writer.context import WriteContext
from protocol import limits
from protocol.errors import InvalidParameter, shorten
from tracking.records import Edit

Values = Mapping[str, Any]
"""By a column's name, or by a kind and a key, such as `tag team`. None is a value that is not there."""

DELETED = "deleted"


def digest(value: Any) -> str | None:
    """Return the short hash by which an origin remembers a value."""
    return None if value is None else hashlib.blake2b(ascii(value).encode(), digest_size=8).hexdigest()


def column_values(**values: Any) -> dict[str, Any]:
    """Return a row's columns as values to compare. Empty and false count as not there."""
    return {name: _column_value(value) for name, value in values.items()}


def pair_values(
    origin: Origin, record: Record, kind: str, pairs: Values, listed: Container[str] = ()
) -> dict[str, Any]:
    """Return tags, params or aliases as values to compare, with None for each key that the source no longer has.

    MLflow cannot delete a param, so those stay. `listed` are the keys that the source has, if `pairs` are only those
    that can be stored.
    """
    known = (key.partition(" ") for key in origin.digests) if record.is_complete and kind != "param" else ()
    gone = [f"{kind} {key}" for of, _, key in known if of == kind and key not in listed]
    return dict.fromkeys(gone) | {f"{kind} {key}": value for key, value in pairs.items()}


def storable_pairs(context: WriteContext, what: str, kind: str, pairs: Pairs, limit: int = limits.VALUE) -> Pairs:
    """Return the params or tags that are within the limits, and report the others."""
    kept = {}
    for key, value in pairs.items():
        try:
            kept[limits.check_name("key", key, limits.KEY)] = limits.check_text("value", value, limit)
        except InvalidParameter as refusal:
            context.report.fail(f"the {kind} '{shorten(key, 80)}' of {what}", str(refusal))
    return kept


def changes_since_last(origin: Origin, theirs: Values) -> dict[str, Any]:
    """Return the values that the source has changed since the last import."""
    return {key: value for key, value in theirs.items() if digest(value) != origin.digests.get(key)}


def accept_changes(context: WriteContext, what: str, origin: Origin, changes: Values, ours: Values) -> dict[str, Any]:
    """Return those of the source's changes that are to be made here, and remember them. Report the conflicts."""
    accepted = {}
    for key, value in changes.items():
        if (here := ours.get(key)) != value:
            if digest(here) != origin.digests.get(key):
                context.report.fail(
                    f"the {'deletion' if key == DELETED else key} of {what}",
                    f"the source has {_shown(value)}, but here it was set to {_shown(here)}, which stays.",
                )
                continue
            accepted[key] = value
        if value is None:
            origin.digests.pop(key, None)
        else:
            origin.digests[key] = digest(value)
    return accepted


def plan_edit(context: WriteContext, what: str, origin: Origin, row: Any, changes: Values) -> Edit:
    """Return the source's changes that are to be made to this row, for a service to make. None is a new row."""
    edit, ours = Edit(), _current_values(row, changes) if row else {}
    for key, value in accept_changes(context, what, origin, changes, ours).items():
        kind, _, name = key.partition(" ")
        if name:
            getattr(edit, f"{kind}s")[name] = value
        elif key == DELETED:
            edit.is_deleted = bool(value)
        else:
            edit.fields[key] = "" if value is None and not row._meta.get_field(key).null else value
    return edit


def outcome_of(row: object, edit: Edit) -> str:
    """Return how the report counts an edit to this row. None is a new row."""
    return "new" if row is None else "updated" if edit else "unchanged"


def _current_values(row: Any, changes: Values) -> dict[str, Any]:
    """Return the row's present values for these changes."""
    names = [key for key in changes if " " not in key]
    ours = column_values(**{name: bool(row.deleted_at) if name == DELETED else getattr(row, name) for name in names})
    for kind in {key.partition(" ")[0] for key in changes if " " in key}:
        ours |= {f"{kind} {key}": value for key, value in getattr(row, f"{kind}s").values_list("key", "value")}
    return ours


def _column_value(value: Any) -> Any:
    return None if value is False or value == "" else str(value) if isinstance(value, str) else value


def _shown(value: Any) -> str:
    return "none" if value is None else f"'{shorten(value, 80)}'"
