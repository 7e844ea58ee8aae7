"""A version's manifest, in the form that `sha256sum` writes and checks, and its digest: the manifest's own SHA-256.

Digests are stored and published, so this form can never change.
"""

import hashlib

from packages_app.selectors import Tree
from protocol.errors import InvalidParameter
from registry.models import Version

MANIFEST_NAME = "SHA256SUMS"


def digest_of(package_id: int | None) -> str:
    """Return the digest of a package's files as they are now."""
    return hashlib.sha256(_manifest(package_id)).hexdigest()


def manifest_of(version: Version) -> bytes:
    """Return a locked version's manifest."""
    if not version.is_locked:
        raise InvalidParameter(f"{version} has no manifest, since it is not locked. {how_to_lock(version)}")
    return _manifest(version.package_id)


def how_to_lock(version: Version) -> str:
    """Return advice for someone who needs this version to be locked."""
    if version.outside_uri:
        return "Its files are outside this server: log them to a run, and register that."
    return "Once it has its files, lock it on its page or with POST model-versions/lock."


def _manifest(package_id: int | None) -> bytes:
    # Without `./`, sha256sum would take a file named `-` for standard input. No path has a character that it escapes.
    return "".join(f"{sha256}  ./{path}\n" for path, sha256 in sorted(Tree(package_id).checksums().items())).encode()
