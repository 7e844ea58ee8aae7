"""The rules of tags and params, whatever they belong to. Other services call these inside their transaction."""

from collections.abc import Mapping

from django.db.models import Q

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from tracking.models import KeyValue, KeyValueNumber
from tracking.sql import pairs as sql


def set_tags(table: type[KeyValue], owner_id: int, tags: Mapping[str, str] | None, limit: int = limits.VALUE) -> None:
    """Check the tags and store them, replacing those with the same keys."""
    if tags:
        limits.check_pairs("Tag", tags, limit)
        sql.insert_tags(table, owner_id, tags, replace=True)


def delete_tag(table: type[KeyValue], owner_id: int, key: str) -> bool:
    """Delete a tag, and return whether there was one."""
    return table._default_manager.filter(Q(owner=owner_id), key=key).delete()[0] > 0


def add_params(table: type[KeyValueNumber], owner_id: int, params: Mapping[str, str] | None, *, of: str) -> None:
    """Store params. One may be sent again, but never changes. `of` names the owner in the refusal."""
    if not params:
        return
    limits.check_pairs("Param", params)
    if not (known := sql.insert_params(table, owner_id, params)):
        return
    for stored in table._default_manager.filter(Q(owner=owner_id), key__in=known):
        if stored.value != params[stored.key]:
            raise InvalidParameter(
                f"Changing param values is not allowed. Param with key='{stored.key}' was already logged with "
                f"value='{shorten(stored.value)}' for {of}. "
                f"Attempted logging new value '{shorten(params[stored.key])}'."
            )
