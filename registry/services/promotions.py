"""Registers files that this server holds: a logged model, or a folder or a file of a candidate."""

from database.transactions import write_transaction
from packages_app.selectors import Tree
from projects.actors import Actor
from protocol.errors import InvalidParameter, shorten
from protocol.paths import clean_path, join
from registry import selectors
from registry.models import Kind, Model, ReleaseRequest, Version
from registry.services import aliases, guards, models, release_requests, sources, versions
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel


@write_transaction()
def promote(
    actor: Actor,
    owner: Candidate | LoggedModel,
    path: str,
    model: Model | str,
    *,
    semver: str = "",
    description: str = "",
    alias: str = "",
) -> tuple[Version, ReleaseRequest | None]:
    """Register the files at `path` as a new version, and give it the alias.

    A name in place of a model creates that model. A candidate without files gives an open version, and is refused an
    alias. A protected alias is asked for, not set, and the request is returned with the version.
    """
    path = clean_path(path)
    has_files = Tree.at(owner.package_id, path).files().exists()
    if path and not has_files:
        raise InvalidParameter(f"{owner} has no file or folder '{shorten(path)}'.")
    owner.check_active()
    source = owner.source_uri(path)
    # A bare runs:/ would leave the version open, and one with a logged model's name would bring that model's files.
    if has_files and (sources.is_gitlab_style(source) or _names_logged_model(owner, path)):
        source = join(owner.artifact_uri, path)
    model = models.create_model(actor, model) if isinstance(model, str) else model
    tags = {Version.SEMVER_TAG: semver} if semver else {}
    version = versions.create_version(actor, model, source=source, description=description, tags=tags)
    if not alias:
        return version, None
    check_has_files(version, "alias")
    if guards.is_protected(version.model, Kind.ALIAS, alias):
        # This compares inside the transaction, so that a refused request leaves no version behind.
        return version, release_requests.create_request(actor, version.model, Kind.ALIAS, alias, version)
    aliases.set_alias(actor, version, alias)
    return version, None


def register_again(actor: Actor, version: Version) -> Version:
    """Register a new version from the files that are at this one's source now."""
    owner, path = selectors.source_owner(version)
    if owner is None or not selectors.source_has_changed(version):
        raise InvalidParameter(f"The source of {version} has no other files than the version has.")
    if version.source_candidate and len(selectors.source_tree(version).layers) > 1:
        source = version.source_candidate.source_uri(version.source_path)
        return versions.create_version(
            actor, version.model, source=source, model_id=owner.eid, description=version.description
        )
    return promote(actor, owner, path, version.model, description=version.description)[0]


def check_has_files(version: Version, field: str) -> None:
    """Refuse to release a version that would load nothing. The API does not ask, since MLflow's takes that order."""
    if not (version.is_immutable or selectors.has_files(version)):
        advice = f"There are no files yet, so the {field} would load nothing. Upload the files, and set it then."
        raise InvalidParameter(advice).about(field)


def _names_logged_model(owner: Candidate | LoggedModel, path: str) -> bool:
    return isinstance(owner, Candidate) and tracking.newest_logged_model(owner, path.partition("/")[0]) is not None
