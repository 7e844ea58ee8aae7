"""An experiment's stored scorers and label schemas."""

from typing import Any

import msgspec

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import ExperimentRecord, LabelSchemaRecord, ScorerRecord
from imports.writer import merge
from imports.writer.context import ImportContext, lock_row, require_experiment
from protocol.errors import AlreadyExists
from traces.definitions import selectors
from traces.definitions.label_inputs import LabelInput, input_of, read_input
from traces.services import label_schemas, scorers
from tracking.models import Experiment
from tracking.records import Provenance


def write_definitions(context: ImportContext, record: ExperimentRecord, experiment: Experiment | None) -> None:
    """Import an experiment's scorers and label schemas."""
    source = context.source.evaluation
    with context.report.guard(f"the scorers of '{record.name}'"):
        for scorer in source.scorers(record):
            what = f"version {scorer.number} of the scorer '{scorer.name}'"
            with context.report.guard(what):
                _write_scorer(context, what, scorer, experiment)
    with context.report.guard(f"the label schemas of '{record.name}'"):
        for schema in source.label_schemas(record):
            what = f"the label schema '{schema.name}'"
            with context.report.guard(what):
                _write_label_schema(context, what, schema, experiment)


def _write_scorer(context: ImportContext, what: str, record: ScorerRecord, experiment: Experiment | None) -> None:
    """Store a version unless it has come before. MLflow reuses a deleted one's number, so the time is in the key."""
    origin = context.origin(Origin.Kind.SCORER, f"{record.id} {record.number} {record.created_ms}")
    if context.was_purged(origin, what):
        return
    if origin.pk:
        context.report.count("scorer versions", "unchanged")
        return
    with write_transaction():
        experiment = lock_row(Experiment, require_experiment(experiment).pk)
        scorer = scorers.get_or_create_scorer(experiment, record.name, record.id)
        if scorer.eid != record.id:
            raise AlreadyExists("the experiment has another scorer with this name.")
        number = max(record.number, scorer.last_number + 1)
        origin.scorer = scorers.add_version(scorer, number, record.definition, author="", created_ms=record.created_ms)
        origin.save()
    if number != record.number:
        context.report.note(f"Renumbered: {what} is version {number} here, since its number has been used.")
    context.report.count("scorer versions", "new")


def _write_label_schema(
    context: ImportContext, what: str, record: LabelSchemaRecord, experiment: Experiment | None
) -> None:
    origin = context.origin(Origin.Kind.LABEL_SCHEMA, record.id)
    if context.was_purged(origin, what):
        return
    answer = read_input(record.input)
    changes = merge.changes_since_last(origin, _values(record, answer))
    with write_transaction():
        experiment = lock_row(Experiment, require_experiment(experiment).pk)
        known = selectors.find_label_schema(context.actor.project, record.id)
        accepted = merge.accept_changes(
            context, what, origin, changes, _values(known, input_of(known)) if known else {}
        )
        if not known:
            origin.label_schema = label_schemas.create_label_schema(
                context.actor,
                experiment,
                record.name,
                record.kind,
                answer,
                instruction=record.instruction,
                enable_comment=record.enable_comment,
                eid=record.id,
                provenance=Provenance(record.author, record.created_ms, record.updated_ms),
            )
        elif accepted:
            edit = accepted | {"answer": answer} if "answer" in accepted else accepted
            origin.label_schema = label_schemas.update_label_schema(context.actor, record.id, **edit)
        else:
            origin.label_schema = known
        origin.save()
    context.report.count("label schemas", "new" if not known else "updated" if accepted else "unchanged")


def _values(schema: Any, answer: LabelInput) -> dict[str, Any]:
    """Return what can change in a label schema, be it the source's or this project's."""
    fields = {name: getattr(schema, name) for name in ("name", "instruction", "enable_comment")}
    return fields | {"answer": msgspec.json.encode(answer).decode()}
