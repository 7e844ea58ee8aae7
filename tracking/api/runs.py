"""How requests name a candidate, and how replies show it: as MLflow's run."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Raw, Struct

from database.statements import batches
from projects.actors import Actor
from protocol import limits
from protocol.errors import missing_value
from protocol.messages import SPELLED_NUMBERS, Pair, Reply, reply
from tracking import selectors
from tracking.models import DatasetInput, ModelLink
from tracking.sql import candidates as sql


class RunRequest(Struct, kw_only=True):
    run_id: str = ""
    run_uuid: str = ""

    @property
    def eid(self) -> str:
        """Old clients send `run_uuid` alone."""
        if not (eid := self.run_id or self.run_uuid):
            raise missing_value("run_id")
        return eid


class WireMetric(Struct, gc=False):
    key: str
    value: float | str | None
    timestamp: int
    step: int


def get_row(actor: Actor, run_id: str) -> sql.Row:
    if row := sql.find(actor.project.pk, run_id):
        return row
    raise selectors.candidate_not_found(run_id)


def render_runs(rows: Sequence[sql.Row]) -> list[Reply]:
    metrics = defaultdict(list)
    for pk, key, value, timestamp, step in sql.latest_metrics([row.id for row in rows]):
        metrics[pk].append(WireMetric(key, SPELLED_NUMBERS.get(value, value), timestamp, step))
    linked = _inputs_and_outputs([row.id for row in rows if row.has_inputs_or_outputs])
    return [
        {
            "info": render_info(row),
            "data": reply(
                metrics=metrics[row.id], params=row.params and Raw(row.params), tags=row.tags and Raw(row.tags)
            ),
            "inputs": reply(
                dataset_inputs=linked.get((row.id, "dataset_inputs")), model_inputs=linked.get((row.id, "model_inputs"))
            ),
            "outputs": reply(model_outputs=linked.get((row.id, "model_outputs"))),
        }
        for row in rows
    ]


def render_info(row: sql.Row) -> Reply:
    return reply(
        run_id=row.eid,
        run_uuid=row.eid,
        iid=row.iid,
        run_name=row.name,
        experiment_id=str(row.experiment_number),
        user_id=row.user_id,
        status=row.status,
        start_time=row.start_time,
        end_time=row.end_time or None,
        artifact_uri=row.artifact_uri,
        lifecycle_stage="deleted" if row.is_deleted else "active",
    )


def _inputs_and_outputs(ids: Sequence[int]) -> dict[tuple[int, str], list[Reply]]:
    linked = defaultdict(list)
    columns = [f"dataset__{field}" for field in limits.DATASET_FIELDS]
    for batch in batches(ids):
        inputs = DatasetInput.objects.filter(candidate__in=batch).order_by("pk")
        for pk, tags, *values in inputs.values_list("candidate", "tags", *columns):
            dataset = {field: value for field, value in zip(limits.DATASET_FIELDS, values, strict=True) if value}
            linked[pk, "dataset_inputs"].append(reply(dataset=dataset, tags=[Pair(*t) for t in sorted(tags.items())]))
        links = ModelLink.objects.filter(candidate__in=batch).order_by("pk")
        for pk, is_output, model_id, step in links.values_list("candidate", "is_output", "model_id", "step"):
            kind = "model_outputs" if is_output else "model_inputs"
            linked[pk, kind].append(reply(model_id=model_id, step=step if is_output else None))
    return linked
