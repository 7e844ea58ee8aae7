"""Switches features on and off. A project's row is an exception to the instance's, and goes when the two agree."""

from typing import Any

from database.transactions import write_transaction
from projects import selectors
from projects.actors import Actor
from projects.models import Action, Feature, FeatureFlag, User
from projects.services import history, locks
from projects.services.projects import get_for_update
from protocol.errors import PermissionDenied


@write_transaction()
def set_instance_feature(feature: Feature, *, enabled: bool, by: User | None = None) -> None:
    """Switch a feature for the whole server. Off is off everywhere; on spares projects that switched it off.

    Each project that this changes gets an entry in its history, in the name of `by` or else of the operator.
    """
    projects = locks.lock_projects()
    exceptions = dict(FeatureFlag.objects.filter(name=feature).values_list("project", "enabled"))
    was_enabled = selectors.features(None)[feature]
    FeatureFlag.objects.update_or_create(name=feature, project=None, defaults={"enabled": enabled})
    FeatureFlag.objects.filter(name=feature, enabled=True).exclude(project=None).delete()
    for project in projects:
        if exceptions.get(project.pk, was_enabled) != (enabled and exceptions.get(project.pk, True)):
            _record(history.administrator(by, project), feature, enabled=enabled, for_server=True)


@write_transaction()
def set_project_feature(actor: Actor, feature: Feature, *, enabled: bool) -> None:
    """Switch a feature for one project. Only an operator may switch on what is off for the server."""
    if selectors.features(get_for_update(actor))[feature] != enabled:
        _record(actor, feature, enabled=enabled)
    if enabled == selectors.features(None)[feature]:
        FeatureFlag.objects.filter(name=feature, project=actor.project).delete()
        return
    if enabled and not _is_operator(actor):
        raise PermissionDenied(f"{feature.label} is switched off for the whole server. Ask an administrator.")
    FeatureFlag.objects.update_or_create(name=feature, project=actor.project, defaults={"enabled": enabled})


def _record(actor: Actor, feature: Feature, **details: Any) -> None:
    history.record_setting(actor, Action.FEATURE_SET, key=feature.value, **details)


def _is_operator(actor: Actor) -> bool:
    if actor.user_id is None:
        return actor.token_id is None
    return User.objects.filter(pk=actor.user_id, is_superuser=True).exists()
