"""Checks what a release rests on: digests, protections and the history."""

from collections.abc import Iterator

from database.tables import in_batches
from database.triggers import missing_triggers
from operations.verify.references import finding
from registry import digests, history, selectors
from registry.models import Model, Protection, Stage, Version


def version_digests() -> Iterator[str]:
    """Check digests against the files' checksums, which `check_files` checks against their bytes."""
    for batch in in_batches(Version.objects.exclude(package=None)):
        for version in batch:
            if (digest := digests.digest_of(version.package_id)) != version.digest:
                yield finding(version, f"its digest is {version.digest}, but its files give {digest}")


def protections() -> Iterator[str]:
    for protection in Protection.objects.filter(model__is_prompt=False).select_related("model").iterator():
        for version in selectors.holders(protection.model, protection.kind, protection.name).filter(package=None):
            yield finding(version, f"it has the protected {protection.kind} {protection.label}, but is not locked")


def histories() -> Iterator[str]:
    for batch in in_batches(Model.objects.all()):
        for model in batch:
            yield from (finding(model, fault) for fault in _disagreements(model))


def history_triggers() -> Iterator[str]:
    for name in missing_triggers():
        yield f"The database: the trigger {name} is gone or switched off, so the history can be changed. Run migrate."


def _disagreements(model: Model) -> Iterator[str]:
    state = history.state_at(model)
    aliases = dict(model.aliases.values_list("name", "version__number"))
    told = {name: entry.version for name, entry in state.aliases.items()}
    for name in sorted(aliases | told):
        if aliases.get(name) != told.get(name):
            yield f"@{name} is on {_version(aliases.get(name))}, but by its history on {_version(told.get(name))}"

    sealed = history.recorded_digests(model)
    for number, stage, digest, deleted_at in model.versions.values_list("number", "stage", "digest", "deleted_at"):
        told_stage = state.staged[number].key if number in state.staged else Stage.NONE
        if stage != told_stage and not deleted_at:
            yield f"version {number} is in the stage {stage}, but by its history in {told_stage}"
        if digest != (recorded := sealed.get(number, "")):
            yield f"the digest of version {number} is '{digest}', but by its history '{recorded}'"

    protected = set(model.protections.values_list("kind", "name"))
    for kind, name in sorted(protected ^ history.recorded_protections(model)):
        now, recorded = ("is", "is not") if (kind, name) in protected else ("is not", "is")
        yield f"the {kind} {name} {now} protected, but by its history it {recorded}"


def _version(number: int | None) -> str:
    return f"version {number}" if number else "no version"
