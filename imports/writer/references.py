"""Points a version at the run or logged model that its source named, wherever that was stored."""

import re
from urllib.parse import unquote

from imports.records import VersionRecord
from imports.writer.job import Job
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


def resolve(job: Job, record: VersionRecord) -> VersionSource:
    """Return what the version's source names in this project. A path in the old store is rewritten."""
    owner, path = find_owner(job, record.location) or find_owner(job, record.source) or (None, "")
    uri = record.source if _is_harmless(record.source) else ""
    if owner and not uri.startswith(("runs:/", "models:/")):
        uri = owner.source_uri(path)
    location = record.location or record.source
    outside_uri = location if owner is None and _is_harmless(location) else ""
    return VersionSource(uri, owner, path, outside_uri, record.run_id, record.model_id)


def _is_harmless(uri: str) -> bool:
    """Whether clients may follow it. They would send their token to a web address; and a proxied path is ours now."""
    try:
        return addresses.check_uri("source", uri).scheme != addresses.SCHEME
    except InvalidParameter:
        return False


def find_owner(job: Job, uri: str) -> tuple[Candidate | LoggedModel, str] | None:
    plain = (unquote(uri) if uri.startswith("file:") else uri).replace("\\", "/")
    project = job.actor.project
    for pattern in _NAMES_AN_OWNER:
        if match := pattern.fullmatch(plain):
            logged_models = tracking.logged_models(project, deleted_too=True)
            if owner := tracking.find_candidate(project, match["id"]) or logged_models.filter(eid=match["id"]).first():
                return owner, clean_path((match["path"] or "").lstrip("/"))
    return None
