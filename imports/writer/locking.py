"""Locks a version once all of its files are here. Until then it stays open, and each import tries again."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import File, FileLocation, VersionRecord
from imports.report import Unreadable
from imports.writer import references
from imports.writer.context import ImportContext, lock_row
from imports.writer.files import write_files
from packages_app.models import PackageType
from packages_app.selectors import Tree, in_folder
from packages_app.services import packages
from protocol.paths import join
from registry import selectors
from registry.models import Model, Version
from registry.services import importing, served_files, versions


def lock_version(
    context: ImportContext, what: str, origin: Origin, version: Version, record: VersionRecord, *, was_served: bool
) -> None:
    """Lock a version on the source's files, even where the run's copy here is incomplete or has been changed.

    If an alias or a stage served the version before this import, the files that it has here must be among them.
    """
    owner, _ = selectors.source_owner(version)
    tree, failures = selectors.source_tree(version).layers[0], context.report.failures
    # A version that another Shortlist has locked keeps its files apart from its run's.
    of_owner = owner.origins.first() if owner and references.find_owner(context, record.location) else None
    if not of_owner:
        _copy(context, what, origin, version, context.source.files(FileLocation(record.location)), tree, was_served)
    elif of_owner.key in context.incomplete or not _lock_if_unchanged(context, version, tree, of_owner):
        files = context.source.files(FileLocation(*of_owner.stamps["place"]), tree.root)
        wanted = (file for file in files if not tree.only or join(tree.root, file.path) == tree.only)
        _copy(context, what, origin, version, wanted, tree, was_served)
    version.refresh_from_db()
    # GitLab's way is to make a version first, and to log its files later.
    may_be_empty = not record.location or (version.source_candidate_id and not version.source_path)
    if not (version.is_locked or may_be_empty or context.report.failures > failures):
        raise Unreadable(f"none is found for {record.location}. If they still exist, name their root in --artifacts.")


@write_transaction()
def _lock_if_unchanged(context: ImportContext, version: Version, tree: Tree, of_owner: Origin) -> bool:
    version = lock_row(Model, version.model_id).versions.get(pk=version.pk)
    imported = of_owner.files.filter(Q(path=tree.only) if tree.only else in_folder(tree.root))
    same = imported.filter(path=OuterRef("path"), sha256=OuterRef("blob__sha256"))
    if imported.count() != tree.files().count() or tree.files().filter(~Exists(same)).exists():
        return False
    versions.lock_if_it_has_files(context.actor, version)
    return True


def _copy(
    context: ImportContext,
    what: str,
    origin: Origin,
    version: Version,
    files: Iterator[File],
    reusable: Tree,
    was_served: bool,
) -> None:
    """Gather the files in a draft package, then lock the version on it. A stopped import goes on where it was."""
    name, label = version.model.name, version.semver or str(version.number)

    def lock_package() -> int:
        draft_id = lock_row(Origin, origin.pk).draft_id
        if draft_id is None:
            draft_id = packages.create_package(context.actor, PackageType.ML_MODEL, name, f"{label}-importing").pk
            Origin.objects.filter(pk=origin.pk).update(draft=draft_id)
        return draft_id

    if origin.draft_id is None:
        with write_transaction():
            origin.files.all().delete()
    failures = context.report.failures
    count = write_files(context, what, origin, files, lock_package, reusable=reusable)
    if not count or context.report.failures > failures:
        return
    with write_transaction():
        version = lock_row(Model, version.model_id).versions.get(pk=version.pk)
        draft_id = lock_package()
        if was_served and not version.is_locked and version.is_served:
            served_files.check_kept(version, selectors.source_tree(version).checksums(), Tree(draft_id).checksums())
        importing.lock_on_copy(context.actor, version, Tree(draft_id))
        packages.delete_package(context.actor, draft_id)
        origin.files.all().delete()
