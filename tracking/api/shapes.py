"""How requests name a candidate, and how replies show it: as MLflow's run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Raw, Struct

from database.statements import batches
from protocol import limits
from protocol.errors import missing_value
from protocol.messages import SPELLED_NUMBERS, Pair, Reply, enum_name, reply
from tracking.models import Candidate, DatasetInput, ModelLink
from tracking.selectors import Scope
from tracking.series import summaries
from tracking.sql import runs as sql

_VIEW_TYPES = {"ACTIVE_ONLY": Scope.ACTIVE, "DELETED_ONLY": Scope.DELETED, "ALL": Scope.ALL}


class RunRequest(Struct, kw_only=True):
    run_id: str = ""
    run_uuid: str = ""

    @property
    def eid(self) -> str:
        return required_run_id(self.run_id, self.run_uuid)


def required_run_id(run_id: str, run_uuid: str) -> str:
    """Return whichever was given. Old clients send `run_uuid` alone."""
    if not (eid := run_id or run_uuid):
        raise missing_value("run_id")
    return eid


def view_type(field: str, value: str | int) -> Scope:
    """Translate MLflow's ViewType, given by name or by number."""
    return _VIEW_TYPES[enum_name(field, value, list(_VIEW_TYPES))]


class WireMetric(Struct, gc=False):
    key: str
    value: float | str | None
    timestamp: int
    step: int


class WireData(Struct, gc=False, omit_defaults=True):
    metrics: list[WireMetric] | None = None
    params: Raw | None = None
    tags: Raw | None = None


def render_runs(rows: Sequence[sql.Row]) -> list[Reply]:
    """Return the candidates as MLflow's runs, each with its latest metrics, inputs and outputs."""
    metrics, as_json = defaultdict(list), SPELLED_NUMBERS.get
    for pk, key, value, timestamp, step in summaries.latest([row.info.id for row in rows]):
        metrics[pk].append(WireMetric(key, as_json(value, value), timestamp, step))
    inputs, outputs = _inputs_and_outputs([row.info.id for row in rows if row.has_inputs_or_outputs])
    return [
        {
            "info": render_info(info),
            "data": WireData(metrics.get(info.id), Raw(params) if params else None, Raw(tags) if tags else None),
            "inputs": inputs[info.id],
            "outputs": outputs[info.id],
        }
        for info, _, params, tags in rows
    ]


def render_new_run(candidate: Candidate, tags: Mapping[str, str]) -> Reply:
    """Return a candidate that has just been made with these tags, without reading it back."""
    own = candidate.pk, candidate.eid, candidate.iid, candidate.name, candidate.experiment.number, candidate.user_id
    info = sql.Info(*own, candidate.status, candidate.start_time, None, candidate.artifact_uri, False)
    pairs = [Pair(*tag) for tag in sorted({**tags, Candidate.NAME_TAG: candidate.name}.items())]
    return {"info": render_info(info), "data": {"tags": pairs}, "inputs": {}, "outputs": {}}


def render_info(info: sql.Info) -> Reply:
    shown = {
        "run_id": info.eid,
        "run_uuid": info.eid,
        "iid": info.iid,
        "run_name": info.name,
        "experiment_id": str(info.experiment_number),
        "user_id": info.user_id,
        "status": info.status,
        "start_time": info.start_time,
        "artifact_uri": info.artifact_uri,
        "lifecycle_stage": "deleted" if info.is_deleted else "active",
    }
    if info.end_time:
        shown["end_time"] = info.end_time
    return shown


def _inputs_and_outputs(ids: Sequence[int]) -> tuple[dict[int, Reply], dict[int, Reply]]:
    inputs: defaultdict[int, Reply] = defaultdict(dict)
    outputs: defaultdict[int, Reply] = defaultdict(dict)
    for batch in batches(ids):
        used = DatasetInput.objects.filter(candidate__in=batch).order_by("pk")
        columns = [f"dataset__{field}" for field in limits.DATASET_FIELDS]
        for pk, tags, *values in used.values_list("candidate", "tags", *columns):
            dataset = {field: value for field, value in zip(limits.DATASET_FIELDS, values, strict=True) if value}
            shown = reply(dataset=dataset, tags=[Pair(*tag) for tag in sorted(tags.items())])
            inputs[pk].setdefault("dataset_inputs", []).append(shown)
        links = ModelLink.objects.filter(candidate__in=batch).order_by("pk")
        for pk, is_output, model_id, step in links.values_list("candidate", "is_output", "model_id", "step"):
            if is_output:
                outputs[pk].setdefault("model_outputs", []).append({"model_id": model_id, "step": step})
            else:
                inputs[pk].setdefault("model_inputs", []).append({"model_id": model_id})
    return inputs, outputs
