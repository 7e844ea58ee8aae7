"""Switches features on and off. A project's row is an exception to the instance's, and goes when the two agree."""

from database.transactions import write_transaction
from projects import selectors
from projects.actors import Actor
from projects.models import Feature, FeatureFlag, Role, User
from protocol.errors import PermissionDenied


@write_transaction()
def set_instance_feature(feature: Feature, *, enabled: bool) -> None:
    """Switch a feature for the whole server. Off is off everywhere; on spares projects that switched it off."""
    FeatureFlag.objects.update_or_create(name=feature, project=None, defaults={"enabled": enabled})
    FeatureFlag.objects.filter(name=feature, enabled=True).exclude(project=None).delete()


@write_transaction()
def set_project_feature(actor: Actor, feature: Feature, *, enabled: bool) -> None:
    """Switch a feature for one project. Only an operator may switch on what is off for the server."""
    actor.require(Role.MAINTAINER)
    if enabled == selectors.features(None)[feature]:
        FeatureFlag.objects.filter(name=feature, project=actor.project).delete()
        return
    if enabled and not _is_operator(actor):
        raise PermissionDenied(f"{feature.label} is switched off for the whole server. Ask an administrator.")
    FeatureFlag.objects.update_or_create(name=feature, project=actor.project, defaults={"enabled": enabled})


def _is_operator(actor: Actor) -> bool:
    if actor.user_id is None:
        return actor.token_id is None
    return User.objects.filter(pk=actor.user_id, is_superuser=True).exists()
