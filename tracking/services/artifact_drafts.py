"""Makes artifacts. A draft gathers a list of entries and their files, and becomes a version once they agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec
from django.db.models import Q

from database.fields import now_ms
from database.transactions import locked, write_transaction
from packages_app.models import Package, PackageFile
from packages_app.selectors import Tree
from packages_app.services import blobs, packages
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter, invalid_value, shorten
from protocol.paths import clean_path, parent_folders
from tracking import artifacts as selectors
from tracking.models import Artifact, ArtifactUse, Candidate, Collection, Experiment, Manifest
from tracking.records import ArtifactEntry
from tracking.services import artifacts, candidates, experiments


@dataclass(frozen=True, kw_only=True)
class Draft:
    name: str
    type: str
    key: str
    """Those who give the same one work on the same draft. With none, the digest must be that of some version."""
    digest: str = ""
    """That of its entries, if they are all known already."""
    is_internal: bool = False
    description: str = ""
    metadata: str = ""
    tags: Sequence[str] = ()
    aliases: Sequence[str] = ()
    step: int | None = None


@write_transaction()
def open_draft(actor: Actor, experiment: Experiment, draft: Draft, creator: Candidate | None = None) -> Artifact:
    """Return a draft to fill or, if the newest version has the same digest, that version."""
    experiments.check_writable(actor, experiment)
    if creator:
        candidates.lock_for_update(actor, creator.eid)
    collection, aliases = _lock_collection(experiment, draft), artifacts.check_aliases(draft.aliases)
    versions = selectors.versions(collection)
    artifact = versions.first() if draft.key else versions.filter(digest=draft.digest).first()
    if artifact and artifact.digest == draft.digest:
        artifacts.add_aliases(actor, artifact, aliases)
    else:
        drafts = collection.artifacts.filter(number=None, deleted_at=None, draft_key=draft.key)
        artifact = drafts.first() or Artifact.objects.create(
            project=actor.project,
            collection=collection,
            draft_key=limits.check_name("id", draft.key, limits.NAME),
            digest=limits.check_text("digest", draft.digest, 64),
            creator=creator,
            step=draft.step,
            author=actor.name,
        )
        artifact.draft_aliases = sorted({*artifact.draft_aliases, *aliases})
        artifact.save()
    if creator:
        ArtifactUse.objects.get_or_create(candidate=creator, artifact=artifact, is_output=True)
    # What was said of a finished version belongs to the run that made it.
    if artifact.number is not None and artifact.creator_id != (creator and creator.pk):
        return artifacts.update_artifact(actor, artifact, add_tags=draft.tags)
    return artifacts.update_artifact(
        actor, artifact, description=draft.description or None, metadata=draft.metadata or None, add_tags=draft.tags
    )


@write_transaction()
def add_entries(
    actor: Actor, draft: Artifact, entries: Mapping[str, ArtifactEntry], *, base: Artifact | None = None
) -> None:
    """List files and references in a draft, over those of `base`. A finished artifact stays as it is."""
    draft = artifacts.check_active(artifacts.get_for_update(actor, draft))
    if draft.number is not None:
        return
    for path, entry in entries.items():
        check_entry_path(path)
        limits.check_text(f"The digest of {shorten(path)}", entry.digest, limits.URI)
        limits.check_text(f"The reference of {shorten(path)}", entry.reference, limits.URI)
    every = {**(selectors.entries_of(base) if base else {}), **selectors.entries_of(draft), **entries}
    if len(every) > limits.ARTIFACT_FILES:
        raise InvalidParameter(f"An artifact holds at most {limits.ARTIFACT_FILES:,} files. Pack them into archives.")
    Manifest.objects.update_or_create(artifact=draft, defaults={"entries": msgspec.to_builtins(every)})
    # With a base, the digest that the draft was opened with was that of a part.
    Artifact.objects.filter(pk=draft.pk).update(updated_ms=now_ms(), digest="" if base else draft.digest)


@write_transaction()
def finish_draft(actor: Actor, draft: Artifact) -> Artifact:
    """Make a draft the collection's next version, if every file that it lists is here. Doing it twice is no error."""
    artifact = artifacts.check_active(artifacts.get_for_update(actor, draft))
    if artifact.number is not None:
        return artifact
    collection, entries = artifact.collection, selectors.entries_of(artifact)
    digest = selectors.digest_of(entries)
    if not Manifest.objects.filter(artifact=artifact).exists() or artifact.digest not in ("", digest):
        raise InvalidParameter(f"The list of the files of {collection} has not arrived, or has another digest.")
    package_id = packages.ensure_package(actor, artifact)
    own_size = _gather_files(artifact, package_id, {path: e.md5 for path, e in entries.items() if not e.reference})
    artifact.size = min(own_size + sum(each.size for each in entries.values() if each.reference), 2**63 - 1)
    artifact.number, artifact.digest, artifact.file_count = collection.next_number, digest, len(entries)
    aliases, artifact.draft_aliases, artifact.updated_ms = artifact.draft_aliases, [], now_ms()
    artifact.draft_refusal = ""
    artifact.save()
    Collection.objects.filter(pk=collection.pk).update(next_number=artifact.number + 1)
    Package.objects.filter(pk=package_id).update(is_read_only=True, version=artifact.label)
    artifacts.add_aliases(actor, artifact, aliases)
    return artifact


@write_transaction()
def note_refusal(actor: Actor, draft: Artifact, reason: str) -> None:
    """Keep the reason why a file was refused, for `finish_draft` to give."""
    Artifact.objects.filter(pk=artifacts.get_for_update(actor, draft).pk, number=None).update(draft_refusal=reason)


def check_entry_path(path: str) -> str:
    """Return the path if it is stored as it is spelled, so that the digest still holds."""
    if not path or clean_path(path) != path:
        raise invalid_value("path", path, "A path in an artifact has no empty or '.' segment.")
    return path


def _lock_collection(experiment: Experiment, draft: Draft) -> Collection:
    if {"/", ":"} & set(limits.check_name("name", draft.name, limits.MODEL_NAME)):
        raise invalid_value("name", draft.name, "An artifact's name cannot contain '/' or ':'.")
    kind = {"type": limits.check_name("type", draft.type, limits.KEY), "is_internal": draft.is_internal}
    collection, _ = locked(Collection.objects.all()).get_or_create(
        experiment=experiment, name=draft.name, defaults=kind
    )
    if collection.type != draft.type:
        raise InvalidParameter(f"The artifact {collection} has the type '{collection.type}', not '{draft.type}'.")
    return collection


def _gather_files(artifact: Artifact, package_id: int, wanted: Mapping[str, str]) -> int:
    """Make the package hold exactly these paths with these checksums, and return their size.

    A file that has not changed since another artifact of the project is not uploaded again, and shares that blob.
    """
    if clash := {folder for path in wanted for folder in parent_folders(path)}.intersection(wanted):
        raise InvalidParameter(f"{selectors.describe(min(clash), artifact)} is both a file and a folder.")
    files = Tree(package_id).files()
    have = {path: (pk, md5) for pk, path, md5 in files.values_list("pk", "path", "blob__md5")}
    missing = {path: md5 for path, md5 in wanted.items() if have.get(path, (0, None))[1] != md5}
    sources = selectors.files_with_md5(Q(project=artifact.project_id), set(missing.values()))
    # While their packages are held, these files keep their blobs from `gc`.
    list(locked(Package.objects.filter(pk__in=sources.values("package"))).order_by("pk").values_list("pk"))
    blob_of = dict(sources.values_list("blob__md5", "blob"))
    if lacking := [path for path, md5 in missing.items() if md5 not in blob_of]:
        advice = artifact.draft_refusal or "Log it again."
        raise InvalidParameter(f"The file {selectors.describe(lacking[0], artifact)} was not uploaded. {advice}")
    if unwanted := [pk for path, (pk, _) in have.items() if path in missing or path not in wanted]:
        blobs.start_grace_period(files.filter(pk__in=unwanted))
        files.filter(pk__in=unwanted).delete()
    new = [PackageFile(package_id=package_id, path=path, blob_id=blob_of[md5]) for path, md5 in missing.items()]
    PackageFile.objects.bulk_create(new, batch_size=1000)
    return sum(files.values_list("blob__size", flat=True))
