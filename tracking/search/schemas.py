"""What experiments, candidates and logged models can be searched by."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import Q, QuerySet

from tracking.models import CandidateTag, ExperimentTag, LoggedModelParam, LoggedModelTag, Param
from tracking.search.compiler import Row, Schema, SortKey
from tracking.search.fields import CandidateMetrics, Datasets, LoggedModelMetrics, Number, Pairs, Text

EXPERIMENTS = Schema(
    attributes={
        "name": Text("name"),
        "experiment_id": Number("number", is_id=True),
        "creation_time": Number("created_ms"),
        "last_update_time": Number("updated_ms"),
    },
    families={"tags": Pairs(ExperimentTag, "tags")},
    default_order=["-created_ms", "number"],
    tie_breakers=["-number"],
    # GitLab's names.
    aliases={
        "id": "experiment_id",
        "created_at": "creation_time",
        "updated_at": "last_update_time",
        "last_updated_timestamp": "last_update_time",
    },
)


class CandidateSchema(Schema):
    """Tells the metrics which candidates are searched, since those that are logging have points outside SQL's reach."""

    def search(self, rows: QuerySet[Row], filter: str = "", order_by: Sequence[SortKey] = ()) -> QuerySet[Row]:
        return Schema.search(self._among(rows), rows, filter, order_by)

    def filter(self, rows: QuerySet[Row], text: str) -> QuerySet[Row]:
        return Schema.filter(self._among(rows), rows, text)

    def order(self, rows: QuerySet[Row], order_by: Sequence[SortKey]) -> QuerySet[Row]:
        return Schema.order(self._among(rows), rows, order_by)

    def _among(self, rows: QuerySet[Row]) -> Schema:
        metrics = self.families["metrics"]
        assert isinstance(metrics, CandidateMetrics)
        return replace(Schema(**vars(self)), families={**self.families, "metrics": type(metrics)(rows)})


CANDIDATES = CandidateSchema(
    attributes={
        "run_id": Text("eid"),
        "run_name": Text("name"),
        "status": Text("status"),
        "user_id": Text("user_id"),
        "author": Text("author"),
        "artifact_uri": Text("artifact_uri"),
        "start_time": Number("start_time"),
        "end_time": Number("end_time"),
        "iid": Number("iid", is_id=True),
    },
    families={
        "metrics": CandidateMetrics(),
        "params": Pairs(Param, "params"),
        "tags": Pairs(CandidateTag, "tags"),
        "datasets": Datasets(),
    },
    default_order=["-start_time", "eid"],
    tie_breakers=["-start_time", "eid"],
    aliases={
        **dict.fromkeys(["created", "Created", "created_at"], "start_time"),
        **dict.fromkeys(["run name", "Run name", "Run Name", "name"], "run_name"),
        "id": "iid",
    },
)


def logged_models(datasets: Q) -> Schema:
    """Return the schema of logged models. `datasets` says which of a model's metric points count."""
    return Schema(
        attributes={
            "name": Text("name"),
            "model_id": Text("eid"),
            "model_type": Text("model_type"),
            "status": Text("status"),
            "source_run_id": Text("source_run_id"),
            "creation_timestamp": Number("created_ms"),
            "last_updated_timestamp": Number("updated_ms"),
        },
        families={
            "metrics": LoggedModelMetrics(datasets),
            "params": Pairs(LoggedModelParam, "params"),
            "tags": Pairs(LoggedModelTag, "tags"),
        },
        default_order=["-created_ms", "eid"],
        tie_breakers=["-created_ms", "eid"],
        aliases={
            **dict.fromkeys(["creation_time", "creation_timestamp_ms"], "creation_timestamp"),
            **dict.fromkeys(["last_updated_time", "last_updated_timestamp_ms"], "last_updated_timestamp"),
        },
    )
