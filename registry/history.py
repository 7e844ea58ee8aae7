"""Reads a model's history: its entries, and what its aliases and stages held at any moment."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from projects.models import Action, Change
from protocol.errors import Conflict, InvalidParameter, invalid_value
from protocol.times import to_milliseconds
from registry import labels, selectors
from registry.models import Kind, Model, ReleaseRequest, Stage, Version

ALIAS_ACTIONS = (Action.ALIAS_SET, Action.ALIAS_DELETED)
_MOVES = (*ALIAS_ACTIONS, Action.STAGE_SET, Action.VERSION_DELETED, Action.MODEL_DELETED, Action.MODEL_RESTORED)


@dataclass
class State:
    """What a model's aliases and stages held. Each value is the entry that gave it to its version."""

    aliases: dict[str, Change] = field(default_factory=dict)
    staged: dict[int | None, Change] = field(default_factory=dict)
    """By the version's number."""
    removed: dict[str, Change] = field(default_factory=dict)
    """The aliases that no version has any more, each with the entry that removed it, oldest first."""
    is_deleted: bool = False

    def apply(self, entry: Change) -> None:
        match entry.action:
            case Action.ALIAS_SET:
                self.aliases[entry.key] = entry
                self.removed.pop(entry.key, None)
            case Action.ALIAS_DELETED:
                self.aliases.pop(entry.key, None)
                self.removed[entry.key] = entry
            case Action.STAGE_SET if entry.key != Stage.NONE:
                self.staged[entry.version] = entry
            case Action.STAGE_SET | Action.VERSION_DELETED:
                self.staged.pop(entry.version, None)
            case _:
                self.is_deleted = entry.action == Action.MODEL_DELETED

    def stages(self) -> dict[str, Change]:
        """Return the entry of each stage's highest version, which is the one that the stage loads."""
        return {entry.key: entry for entry in sorted(self.staged.values(), key=lambda entry: entry.version or 0)}

    def loads(self) -> dict[str, int]:
        """Return the version's number for each alias, written with its @, and for Staging and Production."""
        found = {f"@{name}": entry for name, entry in self.aliases.items()}
        found |= {name: entry for name, entry in self.stages().items() if name in labels.ACTIVE_STAGES}
        return {} if self.is_deleted else {label: entry.version or 0 for label, entry in found.items()}


class HeldName(NamedTuple):
    name: str
    since_ms: int
    until_ms: int


def entries(model: Model) -> QuerySet[Change]:
    """Return a model's history, newest first."""
    return Change.objects.filter(subject_type=model.subject_type, subject_id=model.pk).order_by("-pk")


def moves(model: Model) -> QuerySet[Change]:
    """Return the entries that can change what an alias or a stage loads."""
    return entries(model).filter(action__in=_MOVES)


def names(model: Model) -> list[HeldName]:
    """Return each stretch of time in which a model had one name, the latest first. In the trash it has none."""
    found, name, until_ms = [], model.name, 2**63 - 1
    for entry in entries(model).filter(action__in=[Action.MODEL_RENAMED, Action.MODEL_DELETED, Action.MODEL_RESTORED]):
        if entry.action != Action.MODEL_DELETED:
            found.append(HeldName(name, entry.created_ms, until_ms))
        if entry.action == Action.MODEL_RENAMED:
            name = entry.details["previous"]
        until_ms = entry.created_ms
    return [*found, HeldName(name, 0, until_ms)]


def about_alias(found: QuerySet[Change], name: str) -> QuerySet[Change]:
    """Narrow entries to one alias: its moves, its protection and the requests for it."""
    return found.filter(Q(action__in=ALIAS_ACTIONS) | Q(details__kind=Kind.ALIAS.value), key=name)


def about_request(request: ReleaseRequest) -> QuerySet[Change]:
    """Return the entries of a request, and those about what protected its aliases or stages until it was closed."""
    actions = [Action.PROTECTION_SET, Action.PROTECTION_LIFTED, Action.POLICY_SET]
    rules = Q(action__in=actions, details__kind=request.kind, key__in=list(request.holders))
    until_closed = Q(created_ms__lte=request.closed_ms) if request.closed_ms else Q()
    return entries(request.model).filter(Q(details__request=request.number) | rules & until_closed)


def state_at(model: Model, moment_ms: int | None = None) -> State:
    """Replay the history up to a moment, or without one to its end."""
    state = State()
    found = moves(model) if moment_ms is None else moves(model).filter(created_ms__lte=moment_ms)
    for entry in found.reverse().iterator():
        state.apply(entry)
    return state


def holders_during(model: Model, start_ms: int, end_ms: int) -> tuple[dict[str, list[int]], State]:
    """Return every version that each alias or stage loaded in that time, in order, and the state at its end."""
    state = state_at(model, start_ms - 1)
    held = {label: [number] for label, number in state.loads().items()}
    for entry in moves(model).filter(created_ms__range=(start_ms, end_ms)).reverse():
        state.apply(entry)
        for label, number in state.loads().items():
            if number not in held.setdefault(label, []):
                held[label].append(number)
    return held, state


def previous_holders(model: Model) -> dict[str, int]:
    """Return, for each alias, the number of the last version that had it before the one that has it now."""
    holders = dict(model.aliases.values_list("name", "version__number"))
    held = entries(model).filter(action=Action.ALIAS_SET).reverse().values_list("key", "version")
    return {alias: number for alias, number in held if number and number != holders.get(alias)}


def previous_holder(model: Model, alias: str, *, expected: Version | None = None) -> Version:
    """Return the version that the alias would go back to. Refuse if there is none, or it is not the expected one."""
    if (number := previous_holders(model).get(alias)) is None:
        raise InvalidParameter(f"@{alias} has been on no other version of {model}.")
    if expected and expected.number != number:
        raise Conflict(
            f"@{alias} would now go back to version {number}, not {expected.number}. It may have just moved."
        )
    if (version := selectors.find_version(model, number)) is None:
        raise InvalidParameter(f"Cannot roll @{alias} back. {why_gone(model, [number])[number]}")
    return version


def why_gone(model: Model, numbers: Collection[int]) -> dict[int, str]:
    """Return, for each of these earlier holders that is deleted, why an alias cannot go back to it."""
    deleted_at = dict(model.versions.filter(number__in=numbers).values_list("number", "deleted_at"))
    return {
        number: f"Version {number}, which had it before, "
        + ("is in the trash. Restore that first." if number in deleted_at else "was purged.")
        for number in numbers
        if deleted_at.get(number, True)
    }


def recorded_digests(model: Model) -> dict[int | None, str]:
    """Return the digest that the history has for each version, by its number."""
    lockings = entries(model).filter(action__in=[Action.VERSION_CREATED, Action.VERSION_LOCKED])
    return {
        number: about["digest"] for number, about in lockings.values_list("version", "details") if "digest" in about
    }


def recorded_protections(model: Model) -> set[tuple[str, str]]:
    """Return the kind and the name of each protection that the history has as set and not lifted."""
    found = entries(model).filter(action__in=[Action.PROTECTION_SET, Action.PROTECTION_LIFTED]).reverse()
    last = {(entry.details["kind"], entry.key): entry.action for entry in found}
    return {label for label, action in last.items() if action == Action.PROTECTION_SET}


def recorded_policies(model: Model) -> dict[tuple[str, str], Any]:
    """Return the policy that the history has for each kind and name. Lifting a protection ends its policy."""
    found = entries(model).filter(action__in=[Action.POLICY_SET, Action.PROTECTION_LIFTED]).reverse()
    return {(entry.details["kind"], entry.key): entry.details.get("policy", {}) for entry in found}


def parse_moment(given: str | int) -> int:
    """Parse a day, a time or milliseconds. A day stands for its end, and without an offset it is in UTC."""
    text = str(given).strip()
    # Fewer digits may be seconds, or a day without its dashes.
    if text.isascii() and text.isdecimal():
        if 12 <= len(text) <= 14:
            return int(text)
    else:
        with suppress(ValueError):
            return day_end(date.fromisoformat(text))
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            return to_milliseconds(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    forms = "Give a day (2026-03-01), a time (2026-03-01T14:30:00Z; in a URL, + is %2B) or milliseconds since 1970."
    raise invalid_value("at", given, forms)


def day_start(day: date) -> int:
    return to_milliseconds(datetime.combine(day, time.min, UTC))


def day_end(day: date) -> int:
    return to_milliseconds(datetime.combine(day, time.max, UTC))
