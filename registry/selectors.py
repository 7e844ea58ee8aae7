"""Finds things of the registry within one project, and says which files a version shows."""

from collections.abc import Iterable, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from database.fields import parse_id
from packages_app.selectors import Tree
from projects.models import Project
from protocol.errors import InvalidParameter, NotFound, shorten
from registry import labels
from registry.models import Kind, Model, Protection, ReleaseRequest, Status, Version
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel


def models(project: Project) -> QuerySet[Model]:
    """Return the project's models and prompts that are not in the trash."""
    return Model.objects.filter(project=project, deleted_at=None)


def get_model(project: Project, name: str) -> Model:
    try:
        return models(project).get(name=name)
    except Model.DoesNotExist:
        raise model_not_found(name) from None


def model_not_found(name: str) -> NotFound:
    refusal = NotFound(f"Registered Model with name={shorten(name)} not found")
    return refusal.on_pages(f"There is no model or prompt {shorten(name)}. It may be in the trash.")


def versions(project: Project) -> QuerySet[Version]:
    return Version.objects.filter(project=project, deleted_at=None, model__deleted_at=None).select_related("model")


def get_version(project: Project, name: str, number_or_semver: int | str) -> Version:
    key = str(number_or_semver)
    if not labels.is_semver(key) and not key.removeprefix("-").isdecimal():
        raise InvalidParameter(f"Parameter 'version' must be an integer, got '{shorten(key)}'. A semver works too.")
    which = Q(semver=key) if labels.is_semver(key) else Q(number=parse_id(key))
    if version := versions(project).filter(which, model__name=name).first():
        return version
    raise Version.not_found(name, key)


def find_version(model: Model, number: int | None) -> Version | None:
    return model.versions.filter(number=number or 0, deleted_at=None).first()


def holders(model: Model, kind: str, name: str) -> QuerySet[Version]:
    """Return the version that has an alias, or those in a stage, lowest first."""
    which = Q(aliases__name=name) if kind == Kind.ALIAS else Q(stage=name)
    return model.versions.filter(which, deleted_at=None).order_by("number")


def get_version_by_id(project: Project, public_id: int | str) -> Version:
    if version := versions(project).filter(public_id=parse_id(public_id)).first():
        return version
    hint = ""
    if parse_id(public_id) < Version.FIRST_ID:
        hint = f" A version's id (model_version.id) counts from {Version.FIRST_ID}; it is not the version's number."
    raise NotFound(f"Model Version with id={shorten(public_id)} not found.{hint}")


def get_version_by_alias(model: Model, alias: str) -> Version:
    """Return the version that has the alias. `latest` and a semver work as aliases too."""
    candidates = versions(model.project).filter(model=model)
    if alias.lower() == labels.LATEST:
        if version := candidates.order_by("-number").first():
            return version
        raise NotFound(f"Latest version not found for model {model.name}.")
    which = Q(semver=alias) if labels.is_semver(alias) else Q(aliases__name=labels.check_alias(alias))
    if version := candidates.filter(which).first():
        return version
    raise InvalidParameter(f"Registered model alias {alias} not found.")


def latest_versions(project: Project, of: Iterable[Model]) -> QuerySet[Version]:
    """Return each model's highest version in each stage, newest first."""
    # By number, not by id: an import may bring a version after a higher one.
    higher = Version.objects.filter(
        model=OuterRef("model"), stage=OuterRef("stage"), number__gt=OuterRef("number"), deleted_at=None
    )
    return versions(project).filter(~Exists(higher), model__in=of).order_by("-number")


def latest_in_stages(model: Model, stages: Sequence[str]) -> QuerySet[Version]:
    """Return the highest version in each stage. Clients send `models:/m/1.2.0` as a stage, so a semver works too."""
    latest = latest_versions(model.project, [model])
    if not stages:
        return latest
    semvers = set(filter(labels.is_semver, stages))
    in_stages = latest.filter(stage__in={labels.parse_stage(stage) for stage in stages if stage not in semvers})
    wanted = Q(pk__in=in_stages.values("pk")) | Q(semver__in=semvers)
    return versions(model.project).filter(wanted, model=model).order_by("-number")


def taken_semvers(model: Model) -> set[str]:
    """Return the semvers that the model has or once had."""
    return {*model.versions.exclude(semver="").values_list("semver", flat=True), *model.purged_semvers}


def version_tree(version: Version) -> Tree:
    """Return the files that a version shows: its own if it is locked, and else its source's."""
    return Tree(version.package_id) if version.is_locked else source_tree(version)


def has_files(version: Version) -> bool:
    """Say whether a client has anything to load. Files outside this server are taken to exist."""
    return version.is_locked or bool(version.outside_uri) or source_tree(version).files().exists()


def source_tree(version: Version) -> Tree:
    """Return the files at the version's source as they are now, which a locked version no longer follows."""
    owner, path = source_owner(version)
    tree = Tree.at(owner.package_id, path) if owner else Tree()
    if (candidate := version.source_candidate) and isinstance(owner, LoggedModel):
        # The client downloads the run's folder, and then the logged model over it.
        folder = Tree.at(candidate.package_id, version.source_path)
        return tree.over(folder) if folder.files().exists() else tree
    return tree


def source_owner(version: Version) -> tuple[Candidate | LoggedModel | None, str]:
    """Return whose files the version's source is among, and where. Writes to an open version go there."""
    candidate, path = version.source_candidate, version.source_path
    if version.outside_uri:
        return None, ""
    if candidate is None:
        return version.logged_model, path
    name, _, below = path.partition("/")
    if (logged_model := logged_model_at_source(version)) is None:
        return candidate, path
    if not Tree.at(candidate.package_id, name).files().exists():
        return logged_model, below
    # The run has a folder of that name too. A `runs:/` URI means both, as in the client, and so does a copy of one.
    is_copy = version.source.startswith("models:/") and logged_model == version.logged_model
    if (is_copy or version.source.startswith("runs:/")) and Tree.at(logged_model.package_id, below).files().exists():
        return logged_model, below
    return candidate, path


def logged_model_at_source(version: Version) -> LoggedModel | None:
    """Return the logged model that a path in a run names: the one that the version is tied to, or else the newest."""
    candidate, name, tied = version.source_candidate, version.source_path.partition("/")[0], version.logged_model
    if not (candidate and name):
        return None
    if tied and (tied.candidate_id, tied.name) == (candidate.pk, name):
        return tied
    return tracking.newest_logged_model(candidate, name)


def source_has_changed(version: Version) -> bool:
    """Say whether a locked version's source now has other files. One with none left offers nothing to register."""
    if not version.is_locked or not (now := source_tree(version).checksums()):
        return False
    return now != version_tree(version).checksums()


def requests(project: Project) -> QuerySet[ReleaseRequest]:
    """Return the project's release requests, newest first."""
    found = ReleaseRequest.objects.filter(project=project, model__deleted_at=None)
    return found.select_related("model").order_by("-number")


def waiting_requests(model: Model) -> QuerySet[ReleaseRequest]:
    return model.requests.filter(status=Status.PENDING)


def protected_aliases(model: Model) -> set[str]:
    return set(model.protections.filter(kind=Kind.ALIAS).values_list("name", flat=True))


def get_protection(model: Model, kind: Kind, name: str) -> Protection:
    if protection := model.protections.filter(kind=kind, name=name).first():
        return protection
    raise NotFound(f"The {kind} {shorten(name)} of {model} is not protected.")


def get_request(project: Project, number: int | str) -> ReleaseRequest:
    if request := requests(project).filter(number=parse_id(number)).first():
        return request
    raise NotFound(f"Release request with id={shorten(number)} not found.")
