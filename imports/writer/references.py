"""Points a version at the run or logged model that its source named, wherever that was stored."""

import re
from urllib.parse import unquote

from imports.records import VersionRecord
from imports.writer.job import Job
from protocol import addresses, limits
from protocol.errors import InvalidParameter
from protocol.paths import clean_path, join
from registry.models import Version
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel

_ID = r"[0-9a-f][0-9a-f-]{31,35}|m-[0-9a-f]{32}"
_NAMES_AN_OWNER = [
    re.compile(rf"(?:runs|models):/+(?P<id>{_ID})(?:/(?P<path>.*))?"),
    re.compile(rf"(?:.*?/)??(?P<id>{_ID})/artifacts(?:/(?P<path>.*))?"),
]


def point(job: Job, version: Version, record: VersionRecord) -> None:
    """Fills in the links, and rewrites a source that is a path in the old store."""
    owner, path = find_owner(job, record.location) or find_owner(job, record.source) or (None, "")
    version.source, version.source_path, version.outside_uri = record.source, path, ""
    version.source_candidate = owner if isinstance(owner, Candidate) else None
    version.logged_model_eid = owner.eid if isinstance(owner, LoggedModel) else record.model_id
    logged_models = tracking.logged_models(job.actor.project, deleted_too=True)
    version.logged_model = logged_models.filter(
        eid=limits.check_text("model_id", version.logged_model_eid, limits.KEY)
    ).first()
    version.run_id = limits.check_text("run_id", record.run_id, limits.KEY)
    version.candidate = tracking.find_candidate(job.actor.project, record.run_id)
    if owner is None:
        version.outside_uri = record.location or record.source
        if not _is_harmless(version.outside_uri):
            version.outside_uri = ""
    if not (record.source.startswith(("runs:/", "models:/")) and _is_harmless(record.source)):
        if isinstance(owner, Candidate):
            version.source = join(f"runs:/{owner.eid}", path)
        elif owner:
            version.source = join(owner.artifact_uri, path) if path else f"models:/{owner.eid}"
        elif not _is_harmless(record.source):
            version.source = addresses.version_uri(version.public_id)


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
