"""Sets, pauses and deletes retention rules, which maintainers may. A rule never changes: another takes its place."""

from collections.abc import Collection

from django.db.models import QuerySet

from database.fields import parse_id
from database.transactions import write_transaction
from jobs.registry import wake_on_commit
from operations.models import RetentionRule
from operations.storage.retention import ENDED_STATUSES
from projects.actors import Actor
from projects.models import Action, Project, Role
from projects.services import history
from projects.services.projects import get_for_update
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, NotFound, invalid_value
from tracking.models import Experiment
from tracking.services import experiments


def rules_of(project: Project) -> QuerySet[RetentionRule]:
    return project.retention_rules.select_related("experiment").order_by("pk")


def get_rule(project: Project, rule_id: int | str) -> RetentionRule:
    if rule := rules_of(project).filter(pk=parse_id(rule_id)).first():
        return rule
    raise NotFound("This project has no such retention rule. It may have been deleted.")


def draft_rule(
    actor: Actor, kind: str, days: int, *, experiment: Experiment | None = None, statuses: Collection[str] = ()
) -> RetentionRule:
    """Return an unsaved rule, to preview or to create. With no statuses, it takes any candidate that has ended."""
    actor.require(Role.MAINTAINER)
    kind = limits.check_choice("kind", kind.strip().lower(), RetentionRule.Kind.values)
    if not 1 <= days <= limits.RETENTION_DAYS:
        raise invalid_value("days", days, f"Give from 1 to {limits.RETENTION_DAYS:,} days.")
    if experiment:
        experiments.check_writable(actor, experiment)
    asked = {limits.check_choice("statuses", status.strip().upper(), ENDED_STATUSES) for status in statuses}
    if kind != RetentionRule.Kind.CANDIDATES and asked:
        raise InvalidParameter("Only a rule for candidates takes statuses.").about("statuses")
    chosen = [each for each in ENDED_STATUSES if kind == RetentionRule.Kind.CANDIDATES and each in (asked or [each])]
    return RetentionRule(
        project=actor.project, experiment=experiment, kind=kind, days=days, statuses=chosen, author=actor.name
    )


@write_transaction()
def create_rule(actor: Actor, rule: RetentionRule) -> RetentionRule:
    """Save a drafted rule, and have it applied at once."""
    _lock(actor)
    check_is_new(rule)
    rule.save()
    _record(actor, Action.RETENTION_CREATED, rule)
    return rule


def check_is_new(rule: RetentionRule) -> None:
    """Refuse a rule for things that another covers already, of which only the shorter would ever act."""
    for other in rules_of(rule.project).filter(kind=rule.kind, experiment=rule.experiment):
        if not rule.statuses or set(rule.statuses) & set(other.statuses):
            raise AlreadyExists(f"Retention rule {other.pk} covers that already: {other.summary}. Delete it first.")


@write_transaction()
def set_paused(actor: Actor, rule: RetentionRule, *, is_paused: bool) -> RetentionRule:
    """Pause a rule, or let it go on. An experiment's paused rule still keeps the project's rules away."""
    _lock(actor)
    if (rule := get_rule(actor.project, rule.pk)).is_paused != is_paused:
        rule.is_paused = is_paused
        rule.save(update_fields=["is_paused"])
        _record(actor, Action.RETENTION_PAUSED if is_paused else Action.RETENTION_RESUMED, rule)
    return rule


@write_transaction()
def delete_rule(actor: Actor, rule: RetentionRule) -> None:
    _lock(actor)
    rule = get_rule(actor.project, rule.pk)
    _record(actor, Action.RETENTION_DELETED, rule)
    rule.delete()


def successors(rule: RetentionRule) -> QuerySet[RetentionRule]:
    """Return the project's rules that would reach this one's experiment if it were deleted."""
    alike = rules_of(rule.project).filter(kind=rule.kind).exclude(pk=rule.pk)
    if rule.experiment is None or alike.filter(experiment=rule.experiment).exists():
        return alike.none()
    return alike.filter(experiment=None)


def pause_after_restore() -> None:
    """Pause all rules. They would at once remove again what the backup may have been restored for."""
    for rule in RetentionRule.objects.filter(is_paused=False).select_related("project", "experiment").order_by("pk"):
        RetentionRule.objects.filter(pk=rule.pk).update(is_paused=True)
        _record(Actor.operator(rule.project, name="restore"), Action.RETENTION_PAUSED, rule)


def _lock(actor: Actor) -> None:
    get_for_update(actor)
    actor.require_person("change a retention rule")


def _record(actor: Actor, action: Action, rule: RetentionRule) -> None:
    history.record_setting(actor, action, key=str(rule.pk), summary=rule.summary)
    if action in (Action.RETENTION_CREATED, Action.RETENTION_RESUMED):
        wake_on_commit("tend_storage")
