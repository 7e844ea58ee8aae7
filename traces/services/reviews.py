"""A person's own answers about a trace, and their walks through lists of traces."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import InvalidParameter, PermissionDenied
from traces import records
from traces.models import Assessment, Trace, Walk
from traces.questions import Kind, answers_of
from traces.services import assessments, locks


@write_transaction()
def answer(
    actor: Actor, trace_id: str, kind: Kind, name: str, value: Any, reason: str = "", *, run_id: str = ""
) -> Assessment:
    """Store the actor's answer, in place of their earlier one of that name.

    Feedback overrides a scorer's of the same name: that of the evaluation `run_id`, or else the latest.
    """
    trace = locks.get_for_update(actor, trace_id)
    record = records.Assessment(name, kind, value, rationale=reason, source_type="HUMAN", source_id=actor.name)
    if earlier := _latest_answer(actor, trace, kind, name):
        record.metadata, record.span_id = earlier.metadata, earlier.span_eid
        assessments.delete_assessment(actor, trace_id, earlier.eid)
    if kind == "feedback" and (scored := _scorers_feedback(trace, name, run_id)):
        record.overrides, record.span_id = scored.eid, scored.span_eid
        if scored.session:
            record.metadata = record.metadata | {records.SESSION: scored.session}
    return assessments.log_assessment(actor, trace_id, record)


@write_transaction()
def withdraw_answer(actor: Actor, trace_id: str, kind: Kind, name: str) -> None:
    """Delete the actor's answer of this name, if there is one. What it overrode counts again."""
    if earlier := _latest_answer(actor, locks.get_for_update(actor, trace_id), kind, name):
        assessments.delete_assessment(actor, trace_id, earlier.eid)


@write_transaction()
def withdraw(actor: Actor, trace_id: str, assessment_id: str) -> bool:
    """Delete one of the actor's own assessments, and return whether it was still there."""
    found = locks.get_for_update(actor, trace_id).assessments.filter(eid=assessment_id)
    if not found.exists():
        return False
    if not answers_of(actor, found).exists():
        raise PermissionDenied("You can withdraw only your own answers.")
    assessments.delete_assessment(actor, trace_id, assessment_id)
    return True


def start_walk(
    actor: Actor, ordered: QuerySet[Trace], question: str, *, list_path: str, run_id: str = "", skip_answered: bool
) -> Walk:
    """Fix the traces of a list, in their order, for the actor to review. Their oldest walks make room for it."""
    actor.require(Role.DEVELOPER)
    if actor.user_id is None:
        raise PermissionDenied("Only a person can review traces.")
    limits.check_name("question", question, limits.KEY)
    # Before the transaction: a slow filter must not keep other writers waiting.
    ordered = ordered.filter(project=actor.project, experiment__deleted_at=None)
    if skip_answered:
        own = answers_of(actor, Assessment.objects.filter(trace=OuterRef("pk"), kind="feedback", name=question))
        ordered = ordered.filter(~Exists(own))
    if not (trace_ids := list(ordered.values_list("pk", flat=True)[: limits.WALK_TRACES])):
        raise InvalidParameter("No trace of this list is left to review.")
    left_out = max(0, ordered.count() - len(trace_ids)) if len(trace_ids) == limits.WALK_TRACES else 0
    with write_transaction():
        walks = Walk.objects.filter(project=actor.project, user=actor.user_id)
        walks.filter(pk__in=list(walks.order_by("-pk").values_list("pk", flat=True)[limits.WALKS - 1 :])).delete()
        return Walk.objects.create(
            project=actor.project,
            user_id=actor.user_id,
            question=question,
            trace_ids=trace_ids,
            left_out=left_out,
            list_path=list_path,
            run_id=run_id,
        )


def _latest_answer(actor: Actor, trace: Trace, kind: Kind, name: str) -> Assessment | None:
    return answers_of(actor, trace.assessments.filter(kind=kind, name=name)).order_by("created_ms", "pk").last()


def _scorers_feedback(trace: Trace, name: str, run_id: str) -> Assessment | None:
    """Return the feedback that an answer corrects. A judge's value for one retrieved document is not the trace's."""
    rows = trace.assessments.filter(kind="feedback", name=name).exclude(source_type="HUMAN")
    rows = rows.exclude(metadata__has_key="chunk_index").only("eid", "span_eid", "session").order_by("created_ms", "pk")
    return (rows.filter(run_id=run_id).last() if run_id else None) or rows.last()
