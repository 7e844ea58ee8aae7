"""Refuses what a protection forbids. The caller holds the model's lock, so each answer stays true until the commit."""

import json
import unicodedata

from protocol.errors import PermissionDenied
from registry import selectors
from registry.models import Kind, Model, Stage, Version


class Protected(PermissionDenied):
    """Refuses a change that a release request can make. `arguments` are that request's, besides the model's name."""

    def __init__(self, model: Model, label: str, **arguments: str | int) -> None:
        self.arguments = arguments
        self.cause = f"{label} of {model} is protected, so a second person must approve this change."
        body = json.dumps({"name": model.name, **arguments}, ensure_ascii=False)
        super().__init__(f"{self.cause} Ask on its Releases tab, or POST {body} to release-requests/create.")
        self.on_pages(f"{self.cause} Ask on its Releases tab.")


def is_protected(model: Model, kind: Kind, name: str) -> bool:
    return model.protections.filter(kind=kind, name=name).exists()


def check_alias(model: Model, name: str, version: Version | None) -> None:
    """Refuse to move a protected alias, or with None to remove it, or to set one that looks like it."""
    if is_protected(model, Kind.ALIAS, name):
        if version is None:
            raise Protected(model, f"The alias @{name}", alias=name, remove=True)
        raise Protected(model, f"The alias @{name}", alias=name, version=version.number)
    if version and (similar := next((p for p in model.protections.all() if _folded(p.name) == _folded(name)), None)):
        raise PermissionDenied(
            f"@{name} could be mistaken for the protected {similar.kind} {similar.label} of {model}. "
            "Use another name, or have a maintainer protect this one too."
        )


def check_stage(version: Version, before: str, after: str, *, archive_existing: bool = False) -> None:
    """Refuse to move a version into or out of a protected stage, or to archive the others in one."""
    for stage in (after, before):
        if is_protected(version.model, Kind.STAGE, stage):
            options = {"archive_existing_versions": True} if archive_existing else {}
            raise Protected(version.model, f"The stage {stage}", stage=after, version=version.number, **options)


def check_deletable(version: Version) -> None:
    """Refuse to delete a version that has a protected alias or stage."""
    for alias in version.aliases.all():
        if is_protected(version.model, Kind.ALIAS, alias.name):
            raise Protected(version.model, f"The alias {alias}", alias=alias.name, remove=True)
    check_stage(version, version.stage, Stage.ARCHIVED)


def check_unprotected(model: Model, act: str) -> None:
    """Refuse to take a model with protections from its name. Another could then take the name, with none."""
    if labels := [protection.label for protection in model.protections.all()]:
        raise PermissionDenied(
            f"Cannot {act} {model} while it protects {', '.join(labels)}. "
            "Ask a maintainer to lift that first, on its Releases tab."
        )


def check_unreleased(version: Version, act: str) -> None:
    """Refuse to change a version that has a protected alias, or that someone is reviewing."""
    held = version.model.protections.filter(kind=Kind.ALIAS, name__in=version.aliases.values("name")).first()
    asked = selectors.waiting_requests(version.model).filter(version=version.number).first()
    if held or asked:
        cause = f"it has the protected alias {held.label}" if held else f"{str(asked).lower()} waits for it"
        raise PermissionDenied(f"Cannot {act} {version} while {cause}. Register a new version, and ask for that.")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
