"""Works out what a new version's `source` names in the project. Nothing is ever opened: a URI is only read."""

from protocol import addresses, limits
from protocol.addresses import Owner
from protocol.errors import InvalidParameter, NotFound, invalid_value, shorten
from protocol.paths import clean_path, join
from registry import labels, selectors
from registry.models import Version
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel

_COPIED = (
    *("run_id", "logged_model_eid", "source_path", "outside_uri"),
    *("source_candidate_id", "logged_model_id", "artifact_id"),
)


def is_gitlab_style(source: str) -> bool:
    """Say whether the source is empty or a bare `runs:/<id>`. Such a version starts open, and gets its files later."""
    return not source or (source.startswith("runs:/") and "/" not in source.removeprefix("runs:/").strip("/"))


def resolve_source(version: Version) -> tuple[Version | None, str]:
    """Fill in the unsaved version's links from its `source`, `run_id` and `logged_model_eid`.

    If the source is in another version, return that one and the path in it.
    """
    limits.check_text("run_id", version.run_id, limits.KEY)
    limits.check_text("model_id", version.logged_model_eid, limits.KEY)
    sent_run_id = version.run_id
    original, path = _follow(version)
    if original:
        for field in _COPIED:
            setattr(version, field, getattr(original, field))
        version.source_path = join(original.source_path, path)
    elif version.logged_model is None and version.logged_model_eid:
        version.logged_model = tracking.logged_models(version.project).filter(eid=version.logged_model_eid).first()

    if version.logged_model:
        version.logged_model_eid = version.logged_model.eid
        version.run_id = version.run_id or version.logged_model.source_run_id
    if version.source_candidate:
        version.run_id = version.run_id or version.source_candidate.eid
    version.run_id = sent_run_id or version.run_id
    version.candidate = tracking.find_candidate(version.project, version.run_id)
    return original, path


def _follow(version: Version) -> tuple[Version | None, str]:
    parts = addresses.check_uri("source", version.source)
    if parts.scheme not in ("models", "runs", addresses.SCHEME):
        version.outside_uri = version.source
        return None, ""
    # Not `parts.path`, which would end at a `#` or `?` in a name.
    rest = clean_path(version.source.strip().partition(":")[2].lstrip("/"))
    if parts.scheme == "models":
        return _follow_models_uri(version, rest), ""
    if parts.scheme == "runs":
        run_id, _, path = rest.partition("/")
        if not run_id:
            raise invalid_value("source", version.source, "A run id must follow runs:/.")
        _point_at(version, tracking.find_candidate(version.project, run_id), path)
        return None, ""

    address = addresses.parse_address(rest)
    owner: Candidate | LoggedModel | None = None
    try:
        match address:
            case addresses.Address(owner=Owner.VERSION):
                return selectors.get_version_by_id(version.project, address.key), address.path
            case addresses.Address(owner=Owner.LOGGED_MODEL):
                owner = tracking.get_logged_model(version.project, address.key)
            case addresses.Address(owner=Owner.CANDIDATE):
                owner = tracking.get_candidate_by_key(version.project, address.key)
    except NotFound:
        pass
    _point_at(version, owner, address.path if address else "")
    return None, ""


def _follow_models_uri(version: Version, rest: str) -> Version | None:
    name, slash, suffix = rest.partition("/")
    try:
        if not slash and "@" not in name:
            logged_model = tracking.get_logged_model(version.project, name)
            _point_at(version, logged_model, "", outside_uri=logged_model.artifact_uri)
            return None
        original = _find_version(version, name, suffix)
    except (NotFound, InvalidParameter) as cause:
        raise InvalidParameter(
            f"Invalid model version source: '{shorten(version.source)}'. {str(cause).rstrip('.')}. To copy a model "
            "from another project, download it with mlflow.artifacts.download_artifacts, log the folder to a run of "
            "this project, and register that."
        ) from None
    # An alias or a stage will move on.
    version.source = f"models:/{original.model.name}/{original.number}"
    return original


def _find_version(version: Version, name: str, suffix: str) -> Version:
    if suffix.isdecimal():
        return selectors.get_version(version.project, name, suffix)
    if not suffix or suffix.lower() == labels.LATEST:
        name, _, alias = (name, "", suffix) if suffix else name.rpartition("@")
        return selectors.get_version_by_alias(selectors.get_model(version.project, name), alias)
    if found := selectors.latest_in_stages(selectors.get_model(version.project, name), [suffix]).first():
        return found
    raise Version.not_found(name, suffix)


def _point_at(version: Version, owner: Candidate | LoggedModel | None, path: str, outside_uri: str = "") -> None:
    version.point_at(owner, path)
    if owner is None or addresses.served_path(owner.artifact_uri) is None:
        version.outside_uri = outside_uri or version.source
