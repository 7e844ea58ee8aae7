"""An artifact's list of files, and its id, as the client spells them."""

import hashlib
import json
from base64 import b64decode, b64encode
from typing import Any

import msgspec

from database.fields import parse_id
from protocol import body_limits
from protocol.errors import InvalidParameter, shorten
from tracking.artifacts import entries_of
from tracking.models import Artifact
from tracking.records import ArtifactEntry
from wandb_api.values import Object, to_text


class _Entry(msgspec.Struct):
    digest: str
    size: int | None = None
    ref: str | None = None
    extra: dict[str, Any] | None = None


class _Manifest(msgspec.Struct):
    contents: dict[str, _Entry]


def artifact_id(artifact: Artifact) -> str:
    """Return the artifact's id. The client decodes it as base64, when one artifact refers to another."""
    return b64encode(f"Artifact:{artifact.pk}".encode()).decode()


def primary_key(given: str) -> int:
    """Return the key in an artifact's id, or else -1, which no row has."""
    try:
        return parse_id(b64decode(given).decode().removeprefix("Artifact:"))
    except ValueError:
        return -1


def parse(content: bytes, md5: str) -> dict[str, ArtifactEntry]:
    """Return the entries of an uploaded manifest, which was announced with this checksum."""
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
        raise InvalidParameter("This is not the manifest that the address was given for.")
    body_limits.check_json(content)
    try:
        return {
            path: ArtifactEntry(
                e.digest, min(max(e.size or 0, 0), 2**62), e.ref or "", to_text(e.extra) if e.extra else ""
            )
            for path, e in msgspec.json.decode(content, type=_Manifest).contents.items()
        }
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidParameter(f"The manifest cannot be read: {shorten(error)}.") from None


def render(artifact: Artifact) -> Object:
    own_id = artifact_id(artifact)
    contents = {
        path: {
            "digest": entry.digest,
            "size": entry.size,
            **({"ref": entry.reference} if entry.reference else {"birthArtifactID": own_id}),
            **({"extra": json.loads(entry.details)} if entry.details else {}),
        }
        for path, entry in entries_of(artifact).items()
    }
    policy = {"storagePolicy": "wandb-storage-policy-v1", "storagePolicyConfig": {"storageLayout": "V2"}}
    return {"version": 1, **policy, "contents": contents}
