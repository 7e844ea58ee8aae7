"""Creates, changes and deletes candidates. These take the run id, so that a write needs no read before it."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django.db.models import QuerySet
from django.utils import timezone

from database.fields import now_ms
from database.statements import batches
from database.transactions import locked, write_transaction
from jobs.registry import wake_on_commit
from notifications.models import Topic
from projects.actors import Actor
from projects.models import Role
from projects.sql import next_number
from protocol import addresses, limits
from protocol.errors import InvalidParameter, NotFound, shorten
from tracking import selectors
from tracking.models import Candidate, CandidateTag, Experiment, Pace, Status
from tracking.series.rows import has_frames
from tracking.services import datasets, experiments, pairs
from tracking.services.names import random_name
from tracking.sql import candidates as sql

# Whoever kills a run knows of it.
_ENDINGS = {Status.FINISHED: Topic.RUN_FINISHED, Status.FAILED: Topic.RUN_FAILED}


@write_transaction()
def create_candidate(
    actor: Actor,
    experiment: Experiment,
    *,
    name: str = "",
    user_id: str = "",
    start_time: int | None = None,
    tags: Mapping[str, str] | None = None,
) -> Candidate:
    """Create a running candidate in the experiment. Without a name it gets a random one."""
    experiments.check_writable(actor, experiment)
    tags = dict(tags or {})
    tagged_name = tags.get(Candidate.NAME_TAG)
    if name and tagged_name and name != tagged_name:
        raise InvalidParameter(
            f"Both 'run_name' argument and '{Candidate.NAME_TAG}' tag are specified, but with different values "
            f"(run_name='{shorten(name)}', {Candidate.NAME_TAG}='{shorten(tagged_name)}')."
        )
    tags[Candidate.NAME_TAG] = name = name or tagged_name or random_name()
    candidate = build_candidate(
        actor,
        experiment,
        uuid4().hex,
        experiment.artifact_location,
        name=name,
        start_time=now_ms() if start_time is None else start_time,
        user_id=user_id,
        author=actor.name,
        parent=selectors.find_candidate(actor.project, tags.get(Candidate.PARENT_TAG, "")),
    )
    check_fields(candidate)
    sql.insert_candidate(candidate)
    pairs.set_tags(CandidateTag, candidate.pk, tags)
    return candidate


@write_transaction()
def update_candidate(
    actor: Actor, run_id: str, *, status: Status | None = None, end_time: int | None = None, name: str = ""
) -> None:
    """Set a candidate's status, end time or name. Any status may follow any other, as in MLflow."""
    # The client sends the status along with a new name. It also sends both to resume a run, but with the old name.
    stored = selectors.get_candidate(actor.project, run_id) if name else None
    is_rename = stored is not None and stored.name != name and status in (None, stored.status)
    if status in _ENDINGS and not actor.is_import:
        sql.note_ending(actor.project.pk, run_id, str(status), _ENDINGS[status].value)
    pk = lock_for_update(actor, run_id, status=status, end_time=end_time, is_activity=not is_rename)
    if name:
        write_tags(actor, pk, {Candidate.NAME_TAG: name})
    if status == Status.RUNNING and not is_rename:
        # The time until a run is resumed is no pause in its pace.
        Pace.objects.filter(pk=pk).update(active_at=timezone.now())
    if status not in (None, Status.RUNNING) and has_frames(pk):
        wake_on_commit("fold_frames")


@write_transaction()
def record_heartbeat(actor: Actor, run_id: str, *, started_by: int | None = None) -> None:
    """Note that the candidate's process lives. One that is uploaded later also says by when it had started."""
    row = _row(lock_for_update(actor, run_id))
    row.update(heartbeat_at=timezone.now())
    if started_by is not None:
        row.filter(start_time__gt=started_by).update(start_time=started_by)


@write_transaction()
def delete_candidate(actor: Actor, *run_ids: str) -> None:
    """Move one or more candidates to the trash. Doing it twice is no error.

    All get the same time of deletion, by which a parent brings its children back.
    """
    actor.require(Role.DEVELOPER)
    now = timezone.now()
    for pk in sorted(selectors.get_candidate(actor.project, run_id).pk for run_id in run_ids):
        _row(pk).filter(deleted_at=None).update(deleted_at=now, deleted_by=actor.name)


@write_transaction()
def restore_candidate(actor: Actor, run_id: str) -> None:
    """Take a candidate out of the trash, with the nested ones that went with it. Its experiment must be active."""
    candidate = selectors.get_candidate(actor.project, run_id)
    experiments.check_writable(actor, candidate.experiment)
    nested = selectors.deleted_with([candidate]).get(candidate.pk, [])
    restored = {"deleted_at": None, "restored_at": timezone.now()}
    if not _row(candidate.pk).update(**restored):
        raise selectors.candidate_not_found(run_id)
    for keys in batches(sorted(nested)):
        Candidate.objects.filter(pk__in=keys).update(**restored)


@write_transaction()
def move_candidate(actor: Actor, run_id: str, experiment: Experiment) -> None:
    """Move a candidate to another experiment, with its logged models and datasets. Every URI stays as it is."""
    experiments.check_writable(actor, experiment)
    candidate = locked(_row(selectors.get_candidate(actor.project, run_id).pk)).get()
    candidate.check_active()
    _row(candidate.pk).update(experiment=experiment)
    candidate.logged_models.update(experiment=experiment)
    candidate.experiment = experiment
    datasets.move_inputs(candidate)


@write_transaction()
def set_candidate_tags(actor: Actor, run_id: str, tags: Mapping[str, str]) -> None:
    """Set tags of an active candidate."""
    write_tags(actor, lock_for_update(actor, run_id, is_activity=False), tags)


@write_transaction()
def delete_candidate_tag(actor: Actor, run_id: str, key: str) -> None:
    """Delete a tag of an active candidate. Without its parent tag, it has no parent."""
    pk = lock_for_update(actor, run_id, is_activity=False)
    if not pairs.delete_tag(CandidateTag, pk, key):
        raise NotFound(f"No tag with name: {shorten(key)} in run with id {run_id}").on_pages(
            f"The candidate has no tag {shorten(key)}. It may have been removed already."
        )
    if key == Candidate.PARENT_TAG:
        _row(pk).update(parent=None)


def build_candidate(actor: Actor, experiment: Experiment, run_id: str, location: str, **fields: Any) -> Candidate:
    """Return an unsaved candidate with the project's next iid, which keeps its files below `location`."""
    iid, uri = next_number(actor.project.pk, "candidate"), addresses.candidate_uri(location, run_id)
    return Candidate(project=actor.project, experiment=experiment, eid=run_id, iid=iid, artifact_uri=uri, **fields)


def check_fields(candidate: Candidate) -> None:
    """Refuse a name or a user that cannot be stored."""
    limits.check_text("run_name", candidate.name, limits.VALUE)
    limits.check_text("user_id", candidate.user_id, limits.NAME)


def lock_for_update(
    actor: Actor, run_id: str, *, status: Status | None = None, end_time: int | None = None, is_activity: bool = True
) -> int:
    """Check the actor's role, lock an active candidate, record the activity, and return its primary key.

    Every write to a candidate starts here, inside its transaction. What anyone may do to a dead run, such as tagging
    it, is no activity.
    """
    actor.require(Role.DEVELOPER)
    if (pk := sql.touch(actor.project.pk, run_id, status and str(status), end_time, is_activity)) is None:
        raise selectors.get_candidate(actor.project, run_id).not_active()
    return pk


def write_tags(actor: Actor, pk: int, tags: Mapping[str, str]) -> None:
    """Set tags, and the name and the parent that two of them stand for. The caller holds the candidate's lock."""
    pairs.set_tags(CandidateTag, pk, tags)
    if Candidate.NAME_TAG in tags:
        _row(pk).update(name=tags[Candidate.NAME_TAG])
    if Candidate.PARENT_TAG in tags:
        parent = selectors.find_candidate(actor.project, tags[Candidate.PARENT_TAG])
        _row(pk).update(parent=None if _would_loop(pk, parent) else parent)


def _would_loop(pk: int, ancestor: Candidate | None) -> bool:
    seen = {pk}
    while ancestor and ancestor.pk not in seen:
        seen.add(ancestor.pk)
        ancestor = ancestor.parent
    return ancestor is not None


def _row(pk: int) -> QuerySet[Candidate]:
    return Candidate.objects.filter(pk=pk)
