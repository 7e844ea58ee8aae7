"""Saves views of an experiment by name. Anyone may keep their own, and developers keep the project's."""

from dataclasses import replace

from django.utils import timezone

from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, PermissionDenied, shorten
from tracking import selectors
from tracking.models import Experiment, SavedView
from tracking.services import experiments
from tracking.workspace.view import View

MAX_VIEWS = 200


@write_transaction()
def save_view(
    actor: Actor,
    experiment: Experiment,
    name: str,
    view: View,
    *,
    tab: str,
    is_shared: bool = False,
    is_default: bool = False,
    overwrite: bool = False,
) -> SavedView:
    """Keep the view under this name. The default view is always shared, and takes the place of the one before."""
    is_shared |= is_default
    _check_may_keep(actor, is_shared=is_shared)
    if (current := locked(selectors.experiments(actor.project)).filter(pk=experiment.pk).first()) is None:
        raise selectors.experiment_not_found(experiment.number)
    experiments.check_active(current)
    owner_id = None if is_shared else actor.user_id
    kept = current.saved_views.filter(owner=owner_id)
    if (saved := kept.filter(name=limits.check_name("name", name, limits.NAME)).first()) and not overwrite:
        advice = "There is a view of this name. Choose another, or tick the box below."
        raise AlreadyExists(f"There is a view named {shorten(name, 80)}.").about("name", name, advice)
    if not saved and kept.count() >= MAX_VIEWS:
        raise InvalidParameter(f"An experiment has at most {MAX_VIEWS} views for each person, and for the project.")
    if is_default:
        kept.update(is_default=False)
    saved = saved or SavedView(experiment=current, owner_id=owner_id, name=name)
    saved.query = limits.check_text("view", replace(view, page="").query, limits.VALUE)
    saved.tab, saved.is_default = limits.check_choice("tab", tab, SavedView.Tab.values), is_default
    saved.author, saved.updated_at = actor.name, timezone.now()
    saved.save()
    return saved


@write_transaction()
def delete_view(actor: Actor, saved: SavedView) -> None:
    _check_may_keep(actor, is_shared=saved.owner_id is None)
    selectors.saved_views(actor, saved.experiment).filter(pk=saved.pk).delete()


def _check_may_keep(actor: Actor, *, is_shared: bool) -> None:
    if is_shared:
        actor.require(Role.DEVELOPER)
    elif actor.user_id is None:
        raise PermissionDenied("Sign in to keep a view of your own.")
