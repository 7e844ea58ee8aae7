"""Registers files that this server holds: a logged model, or a folder or a file of a candidate."""

from database.transactions import write_transaction
from packages_app.selectors import Tree
from projects.actors import Actor
from protocol.errors import InvalidParameter, shorten
from protocol.paths import clean_path
from registry import selectors
from registry.models import Model, ReleaseRequest, Version
from registry.services import models, release_requests, sources, versions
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

    A name in place of a model creates that model. A candidate without files gives an open version. A protected alias is
    asked for, not set, and the request is returned with the version.
    """
    path = clean_path(path)
    has_files = Tree.at(owner.package_id, path).files().exists()
    if path and not has_files:
        raise InvalidParameter(f"{owner} has no file or folder '{shorten(path)}'.")
    owner.check_active()
    source = owner.source_uri(path)
    if has_files and sources.is_gitlab_style(source):
        # A bare runs:/ would leave the version open.
        source = owner.artifact_uri
    model = models.create_model(actor, model) if isinstance(model, str) else model
    tags = {Version.SEMVER_TAG: semver} if semver else {}
    version = versions.create_version(actor, model, source=source, description=description, tags=tags)
    return version, release_requests.set_alias_or_ask(actor, version, alias) if alias else None


def register_again(actor: Actor, version: Version) -> Version:
    """Register a new version from the files that are at this one's source now."""
    owner, path = selectors.source_owner(version)
    if owner is None or not selectors.source_has_changed(version):
        raise InvalidParameter(f"The source of {version} has no other files than the version has.")
    return promote(actor, owner, path, version.model, description=version.description)[0]
