"""Sets quotas, and refuses the uploads that would pass one. Nothing but an upload is ever checked."""

from collections.abc import Iterable, Iterator

from django.db.models import Max

from database.connections import release_connection
from database.transactions import write_transaction
from packages_app import selectors
from packages_app.models import Blob, ProjectUsage
from packages_app.services import usage
from projects.actors import Actor, require_superuser
from projects.models import Action, Project, Role, User
from projects.services import history
from protocol.errors import QuotaExceeded, invalid_value
from protocol.sizes import MAX_BYTES, format_size


@write_transaction()
def set_own_quota(actor: Actor, size: int | None) -> None:
    """Set the quota that the project gives itself, or with None remove it. It cannot raise the operator's."""
    actor.require(Role.MAINTAINER)
    actor.require_person("change a project's quota")
    row = usage.lock_usage(actor.project.pk)
    if size is not None and row.operator_limit is not None and size > row.operator_limit:
        reason = f"The server's operator allows this project {format_size(row.operator_limit)} at most."
        raise invalid_value("own_quota", size, reason)
    _change(actor, row, "own_quota", size)


@write_transaction()
def set_operator_quota(user: User | None, project: Project, size: int | None) -> None:
    """Set the quota that only a superuser, or with None the operator, changes. With no size, the default holds."""
    require_superuser(user)
    _change(history.administrator(user, project), usage.lock_usage(project.pk), "operator_quota", size)


def cut_off_when_hopeless(project: Project, chunks: Iterable[bytes]) -> Iterable[bytes]:
    """Pass on an upload's chunks, until it is so large that `check_room` would refuse it whatever it holds."""
    row = selectors.usage_of(project)
    return chunks if row.quota is None else _cut_off(project, row, row.quota, chunks)


def check_room(project: Project, row: ProjectUsage, size: int) -> None:
    """Refuse an upload that has just taken the project past its quota. `row` is locked, and from before the upload."""
    if not size or row.quota is None or row.stored_bytes + size <= row.quota:
        return
    if (stored := usage.settle(project.pk)) > row.quota:
        raise _refusal(project, row, stored - size, format_size(size))


def _cut_off(project: Project, row: ProjectUsage, quota: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    size, ceiling = 0, quota - row.stored_bytes
    for chunk in chunks:
        if (size := size + len(chunk)) > ceiling:
            stored = usage.settle(project.pk)
            # It may yet turn out to equal a file of the project, or to replace one.
            largest = Blob.objects.filter(project=project).aggregate(size=Max("size", default=0))["size"]
            release_connection()
            if size > (ceiling := max(quota - stored, 0) + largest):
                raise _refusal(project, row, stored, f"more than {format_size(ceiling)}")
        yield chunk


def _refusal(project: Project, row: ProjectUsage, stored: int, needed: str) -> QuotaExceeded:
    who = "the server's operator" if row.quota == row.operator_limit else "a maintainer"
    return QuotaExceeded(
        f"The storage quota of {project} has no room for this file: {format_size(stored)} of "
        f"{format_size(row.quota or 0)} are in use, and it needs {needed}. Delete files, empty the trash, or ask {who} "
        "for a larger quota. The project's Storage page shows what takes the room."
    )


def _change(actor: Actor, row: ProjectUsage, field: str, size: int | None) -> None:
    if size is not None and not 0 <= size <= MAX_BYTES:
        raise invalid_value(field, size, f"A quota is from 0 to {format_size(MAX_BYTES)}.")
    if size != (previous := getattr(row, field)):
        ProjectUsage.objects.filter(pk=row.pk).update(**{field: size})
        history.record_setting(actor, Action.QUOTA_SET, key=field, bytes=size, previous_bytes=previous)
