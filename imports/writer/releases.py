"""Leaves out of an import the changes that the registry's guards refuse, and reports each."""

from collections.abc import Callable
from functools import partial
from typing import Any

from imports.writer import merge
from imports.writer.context import ImportContext
from protocol.errors import InvalidParameter, PermissionDenied
from registry.models import Model, Stage, Version
from registry.services import guards, tags


def allows(context: ImportContext, what: str, check: Callable[[], None]) -> bool:
    """Run a check, and say whether it passed. A refusal goes into the report."""
    try:
        check()
    except (InvalidParameter, PermissionDenied) as refusal:
        context.report.fail(what, str(refusal))
        return False
    return True


def drop_protected_stage(context: ImportContext, what: str, version: Version, theirs: dict[str, Any]) -> None:
    """Take out of the source's changes a move into a protected stage, or out of one. A restore can be such a move."""
    stays_deleted = version.deleted_at and merge.DELETED not in theirs
    before = Stage.NONE if version.deleted_at else version.stage
    after = Stage.NONE if stays_deleted else theirs.get("stage", version.stage)
    if before == after or allows(context, f"the stage of {what}", lambda: guards.check_stage(version, before, after)):
        return
    if version.pk is None:
        theirs["stage"] = Stage.NONE.value
    else:
        theirs.pop("stage", None)
        theirs.pop(merge.DELETED, None)


def drop_fixed_tags(context: ImportContext, what: str, row: Model | Version, theirs: dict[str, Any]) -> None:
    """Take out of the source's changes those to tags that cannot change here, such as a prompt's template."""
    ours = dict(row.tags.values_list("key", "value"))
    for change, value in list(theirs.items()):
        kind, _, key = change.partition(" ")
        differs = kind == "tag" and value != ours.get(key)
        if differs and not allows(context, f"the {change} of {what}", partial(tags.check_change, row, key, value)):
            del theirs[change]
