"""Checks what a release rests on: digests, protections, policies, approvals and the history."""

from collections.abc import Iterator

import msgspec

from database.tables import in_batches
from database.triggers import missing_triggers
from operations.verify.references import finding
from projects.models import Action
from registry import digests, history, selectors
from registry.evidence import reviews
from registry.models import Model, Protection, ReleaseRequest, Stage, Status, Version
from registry.policy.progress import progress_of
from registry.policy.rules import Policy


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


def policies() -> Iterator[str]:
    for batch in in_batches(Protection.objects.select_related("model")):
        for protection in batch:
            recorded = history.recorded_policies(protection.model).get((protection.kind, protection.name), {})
            if protection.policy != recorded:
                yield finding(protection, f"its policy is not the one in its history: {Policy.from_json(recorded)}")


def approvals() -> Iterator[str]:
    """Check that each release under a policy had what the policy asked for."""
    released = ReleaseRequest.objects.filter(status__in=[Status.APPROVED, Status.EMERGENCY])
    for batch in in_batches(released.select_related("model")):
        for request in batch:
            try:
                yield from (finding(request, fault) for fault in _unmet_rules(request))
            except msgspec.ValidationError as error:
                yield finding(request, f"its record cannot be read: {error}")


def _unmet_rules(request: ReleaseRequest) -> Iterator[str]:
    if not history.about_request(request).filter(action=Action(f"request.{request.status}")).exists():
        yield f"its status is {request.status}, but its history does not say so"
    rules = request.policy_by_name
    if request.status == Status.EMERGENCY:
        if not all(policy.emergency_rollback for policy in rules.values()):
            yield "it is an emergency rollback, which its policy did not allow"
    elif request.policies:
        progress = progress_of(request, reviews.shown(request))
        named = [policy.approver_ids for policy in rules.values() if policy.approvers]
        allowed = [each for each in progress.counted if all(each.user_id in ids for ids in named)]
        if len(allowed) < progress.needed:
            yield f"it was released with {len(allowed)} of the {progress.needed} approvals that its policy asked for"
        asked_for = len(rules[request.name].checks) if request.version and request.name in rules else 0
        if (passed := len(progress.results) - len(progress.not_passed)) < asked_for:
            yield f"it was released with {passed} of its {asked_for} checks passed"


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
