"""Checks that each artifact has exactly the files that it lists."""

from collections.abc import Iterator

import msgspec
from django.db.models import F

from database.tables import in_batches
from operations.verify.references import finding
from packages_app.selectors import Tree
from tracking.artifacts import digest_of, entries_of
from tracking.models import Artifact, ArtifactAlias


def contents() -> Iterator[str]:
    finished = Artifact.objects.exclude(number=None)
    for rows, fault in (
        (finished.exclude(package__is_read_only=True), "it is finished, but has no read-only package"),
        (finished.filter(number__gte=F("collection__next_number")), "its number would be given again"),
        (ArtifactAlias.objects.exclude(artifact__collection=F("collection")), "it names another artifact's version"),
    ):
        yield from (finding(row, fault) for row in rows.iterator())
    for batch in in_batches(finished):
        for artifact in batch:
            if fault := _disagreement(artifact):
                yield finding(artifact, fault)


def _disagreement(artifact: Artifact) -> str:
    try:
        entries = entries_of(artifact)
    except msgspec.ValidationError as error:
        return f"its list of files cannot be read ({error})"
    if (digest := digest_of(entries)) != artifact.digest:
        return f"its digest is {artifact.digest}, but its list of files gives {digest}"
    listed = {(path, entry.md5) for path, entry in entries.items() if not entry.reference}
    differing = listed.symmetric_difference(Tree(artifact.package_id).files().values_list("path", "blob__md5"))
    return f"its file '{min(path for path, _ in differing)}' is not as its list has it" if differing else ""
