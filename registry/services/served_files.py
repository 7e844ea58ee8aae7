"""Keeps the files that an alias or a stage serves from changing.

Taking an alias or a stage locks a version, unless it has no files yet. That one stays open and serves its source's
files as they arrive. So every write to the files of a candidate or a logged model runs inside `unchanged`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db.models import Q

from protocol.errors import Conflict, shorten
from registry import selectors
from registry.models import Version
from registry.services import loadable
from tracking.models import Candidate, LoggedModel


@contextmanager
def unchanged(owner: Candidate | LoggedModel | None) -> Iterator[None]:
    """Let the block add files to what an alias or a stage serves, and refuse if it replaces or removes one.

    Use it inside the write's transaction, which the refusal undoes. The caller holds the owner's lock.
    """
    before = {version.pk: selectors.source_tree(version).checksums() for version in _released_open_versions(owner)}
    yield
    # Read again, since the write may have given the owner its package.
    for version in Version.objects.filter(pk__in=before) if before else ():
        served, now = before[version.pk], selectors.source_tree(version).checksums()
        check_kept(version, served, now)
        loadable.check_names(now.keys() - served.keys())
        _keep_logged_model(version)


def check_kept(version: Version, served: Mapping[str, str], now: Mapping[str, str]) -> None:
    """Refuse unless each file that the version has served is still the same. Both are checksums by path."""
    if changed := [path for path, sha256 in served.items() if now.get(path) != sha256]:
        label = version.aliases.first() or f"The stage {version.stage}"
        raise Conflict(
            f"{label} serves '{shorten(min(changed), 300)}' from {version}, so that file cannot be replaced or "
            "deleted. Lock the version first, on its page or with POST model-versions/lock: it then keeps its own "
            "copy, and its source is free to change."
        )


def _released_open_versions(owner: Candidate | LoggedModel | None) -> list[Version]:
    """Return the open versions with an alias or a stage whose files may be among the owner's."""
    if owner is None:
        return []
    if isinstance(owner, Candidate):
        follows = Q(source_candidate=owner.pk)
    else:
        follows = Q(logged_model=owner.pk) | Q(source_candidate=owner.candidate_id or 0)
    found = Version.objects.filter(follows, locked_at=None, deleted_at=None)
    return [version for version in found if version.is_served]


def _keep_logged_model(version: Version) -> None:
    """Tie the version to the logged model whose files it serves, so that a newer one of that name cannot replace it."""
    owner, _ = selectors.source_owner(version)
    if isinstance(owner, LoggedModel) and owner.package_id and owner.pk != version.logged_model_id:
        Version.objects.filter(pk=version.pk).update(logged_model=owner, logged_model_eid=owner.eid)
