"""Finds the run or logged model that a version's source named, wherever that was stored."""

import re
from urllib.parse import unquote

from imports.records import VersionRecord
from imports.writer.context import ImportContext
from protocol import addresses
from protocol.errors import InvalidParameter
from protocol.paths import clean_path
from registry.services.importing import VersionSource
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel

_ID = r"[0-9a-f][0-9a-f-]{31,35}|m-[0-9a-f]{32}"
_NAMES_AN_OWNER = [
    re.compile(rf"(?:runs|models):/+(?P<id>{_ID})(?:/(?P<path>.*))?"),
    re.compile(rf"(?:.*?/)??(?P<id>{_ID})/artifacts(?:/(?P<path>.*))?"),
]


def resolve(context: ImportContext, record: VersionRecord) -> VersionSource:
    """Return what the version's source names in this project. A path in the old store is rewritten."""
    owner, path = find_owner(context, record.location) or find_owner(context, record.source) or (None, "")
    uri = record.source if _is_safe_to_follow(record.source) else ""
    if owner and not uri.startswith(("runs:/", "models:/")):
        uri = owner.source_uri(path)
    location = record.location or record.source
    outside_uri = location if owner is None and _is_safe_to_follow(location) else ""
    return VersionSource(uri, owner, path, outside_uri, record.run_id, record.model_id)


def _is_safe_to_follow(uri: str) -> bool:
    """Say whether clients may follow a URI. A web address would get their token, and a proxied path is ours now."""
    try:
        return addresses.check_uri("source", uri).scheme != addresses.SCHEME
    except InvalidParameter:
        return False


def find_owner(context: ImportContext, uri: str) -> tuple[Candidate | LoggedModel, str] | None:
    """Return the candidate or logged model whose id is in the URI, and the path among its files."""
    plain = (unquote(uri) if uri.startswith("file:") else uri).replace("\\", "/")
    project = context.actor.project
    for pattern in _NAMES_AN_OWNER:
        if match := pattern.fullmatch(plain):
            logged_models = tracking.logged_models(project, deleted_too=True)
            if owner := tracking.find_candidate(project, match["id"]) or logged_models.filter(eid=match["id"]).first():
                return owner, clean_path((match["path"] or "").lstrip("/"))
    return None
