"""Tracking's writes for an import, which repeats what happened on another server.

They build and check rows as the ordinary services do, but keep the source's ids, authors and times, record no activity,
and also work in the trash. Imported files are kept on this server, wherever the experiment keeps those of new runs.
The caller holds the transaction, and the lock of a row that exists.
"""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, Subquery
from django.utils import timezone

from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import addresses
from tracking import selectors
from tracking.models import Candidate, CandidateTag, Experiment, KeyValueNumber, LoggedModel, LoggedModelParam, Param
from tracking.records import Edit, Point, Provenance
from tracking.series.points import Points
from tracking.series.store import store_columns, store_points
from tracking.services import candidates, experiments, logged_models, logging, pairs


def create_experiment(actor: Actor, edit: Edit, provenance: Provenance) -> Experiment:
    """Create an experiment, in the trash if the edit says so. There its name may be that of an active one."""
    experiment = experiments.build_experiment(actor, provenance)
    update_experiment(actor, experiment, edit, provenance.updated_ms)
    return experiment


def update_experiment(actor: Actor, experiment: Experiment, edit: Edit, updated_ms: int) -> None:
    """Rename, delete, restore or tag an experiment."""
    _set_fields(actor, experiment, edit)
    experiment.updated_ms = max(experiment.updated_ms, updated_ms)
    _save(experiment, edit)


def create_candidate(
    actor: Actor, experiment: Experiment, run_id: str, edit: Edit, created_at: datetime, active_at: datetime
) -> Candidate:
    """Create a candidate with this run id. Its user counts as its author."""
    location, author = addresses.experiment_location(experiment.number), edit.fields.get("user_id", "")
    candidate = candidates.build_candidate(
        actor, experiment, run_id, location, author=author, created_at=created_at, last_activity_at=active_at
    )
    update_candidate(actor, candidate, edit, active_at)
    return candidate


def update_candidate(actor: Actor, candidate: Candidate, edit: Edit, active_at: datetime) -> None:
    """Change a candidate's fields, params and tags. If its parent tag changes, `link_parents` links it anew."""
    _set_fields(actor, candidate, edit)
    candidates.check_fields(candidate)
    candidate.last_activity_at = max(candidate.last_activity_at, active_at)
    if Candidate.PARENT_TAG in edit.tags:
        candidate.parent = None
    _save(candidate, edit, Param)


def append_points(actor: Actor, candidate: Candidate, by_key: Mapping[str, list[Point]]) -> int:
    """Store points whose keys `logging.check_metric_key` has passed, and return how many were new."""
    actor.require(Role.DEVELOPER)
    return store_points(candidate.pk, by_key) if by_key else 0


def append_columns(actor: Actor, candidate: Candidate, by_key: Mapping[str, Points]) -> int:
    """Like `append_points`, for a reader that gathers columns, which take a sixth of the memory."""
    actor.require(Role.DEVELOPER)
    return store_columns(candidate.pk, by_key) if by_key else 0


def create_logged_model(
    actor: Actor, experiment: Experiment, model_id: str, edit: Edit, provenance: Provenance
) -> LoggedModel:
    """Create a logged model with this id. `link_logged_models` links it to its run."""
    location = addresses.experiment_location(experiment.number)
    model = logged_models.build_logged_model(actor, experiment, model_id, location, provenance)
    update_logged_model(actor, model, edit, provenance.updated_ms)
    return model


def update_logged_model(actor: Actor, model: LoggedModel, edit: Edit, updated_ms: int) -> None:
    """Change a logged model's fields, params and tags."""
    _set_fields(actor, model, edit)
    logged_models.check_fields(model)
    model.updated_ms = max(model.updated_ms, updated_ms)
    _save(model, edit, LoggedModelParam)


def link_parents(actor: Actor) -> None:
    """Link each candidate to the parent that its tag names, which may have come after it. One transaction for each."""
    actor.require(Role.DEVELOPER)
    in_project = selectors.candidates(actor.project)
    parent_is_here = Exists(in_project.filter(eid=OuterRef("value")))
    waiting = CandidateTag.objects.filter(
        parent_is_here, key=Candidate.PARENT_TAG, owner__project=actor.project, owner__parent=None
    )
    last = 0
    while tags := list(waiting.filter(owner__gt=last).order_by("owner").values_list("owner", "value")[:1000]):
        for last, parent_id in tags:
            with write_transaction():
                if locked(in_project).filter(pk=last).exists():
                    candidates.write_tags(actor, last, {Candidate.PARENT_TAG: parent_id})


@write_transaction()
def link_logged_models(actor: Actor) -> None:
    """Link each logged model to its run, which may be in an experiment that came after its own."""
    actor.require(Role.DEVELOPER)
    run = selectors.candidates(actor.project).filter(eid=OuterRef("source_run_id"))
    waiting = selectors.logged_models(actor.project, deleted_too=True).filter(Exists(run), candidate=None)
    waiting.update(candidate=Subquery(run.values("pk")))


def _set_fields(actor: Actor, row: Experiment | Candidate | LoggedModel, edit: Edit) -> None:
    actor.require(Role.DEVELOPER)
    for name, value in edit.fields.items():
        setattr(row, name, value)
    if edit.is_deleted is not None:
        # Not the source's time of deletion, by which the next `gc` might purge it at once.
        row.deleted_at, row.deleted_by = (timezone.now(), actor.name) if edit.is_deleted else (None, "")


def _save(row: Experiment | Candidate | LoggedModel, edit: Edit, params: type[KeyValueNumber] | None = None) -> None:
    """Save the row with its params and tags. Unlike a client, the source may give a param another value."""
    is_new = row.pk is None
    row.save()
    if params and edit.params:
        if not is_new:
            params._default_manager.filter(Q(owner=row.pk), key__in=edit.params).delete()
        pairs.add_params(params, row.pk, edit.params, of=str(row))
    if edit.tags:
        table, kept = row.tags.model, edit.tags_to_set
        for key in edit.tags.keys() - kept.keys():
            pairs.delete_tag(table, row.pk, key)
        pairs.set_tags(table, row.pk, kept, logging.MODEL_HISTORY_LIMIT)
