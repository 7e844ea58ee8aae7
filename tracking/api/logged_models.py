"""MLflow's logged-models/* routes."""

from typing import Annotated

from django.db.models import Prefetch, Q, QuerySet
from msgspec import Meta, Struct

from projects.actors import Actor
from projects.models import Role
from protocol import limits, messages
from protocol.errors import InvalidParameter
from protocol.filters import Field, Sort
from protocol.messages import Id, Ids, Pairs, Reply, Required, as_params, as_tags, enum_name, reply, wire_pairs
from tracking import selectors
from tracking.models import LoggedModel, LoggedModelMetric, LoggedModelStatus
from tracking.search import schemas
from tracking.search.compiler import SortKey
from tracking.search.fields import LoggedModelMetrics
from tracking.services import logged_models
from web.api import paging
from web.api.routing import Routes

routes = Routes()

STATUSES = {
    "LOGGED_MODEL_PENDING": LoggedModelStatus.PENDING,
    "LOGGED_MODEL_READY": LoggedModelStatus.READY,
    "LOGGED_MODEL_UPLOAD_FAILED": LoggedModelStatus.FAILED,
}
WIRE_STATUSES = {status.value: name for name, status in STATUSES.items()}


class CreateLoggedModel(Struct):
    experiment_id: Id
    name: str = ""
    model_type: str = ""
    source_run_id: str = ""
    params: Pairs = []
    tags: Pairs = []


class LoggedModelRequest(Struct):
    model_id: Required


class GetLoggedModel(LoggedModelRequest):
    allow_deleted: bool = False


class FinalizeLoggedModel(LoggedModelRequest):
    status: Required | int


class LogParams(LoggedModelRequest):
    params: Pairs = []


class SetTags(LoggedModelRequest):
    tags: Pairs = []


class DeleteTag(LoggedModelRequest):
    tag_key: Required


class DatasetFilter(Struct, kw_only=True):
    dataset_name: str = ""
    dataset_digest: str = ""

    def points(self) -> Q:
        """Match the metrics that were measured on this dataset."""
        given = {"dataset_name": self.dataset_name, "dataset_digest": self.dataset_digest}
        return Q(**{field: value for field, value in given.items() if value})


class OrderBy(DatasetFilter):
    field_name: Required
    ascending: bool = True


class SearchLoggedModels(Struct):
    experiment_ids: Ids = []
    filter: str = ""
    datasets: Annotated[list[DatasetFilter], Meta(max_length=limits.FILTER_TERMS)] = []
    order_by: list[OrderBy] = []
    max_results: int | None = None
    page_token: str = ""


@routes.post("logged-models")
def create_logged_model(actor: Actor, request: CreateLoggedModel) -> Reply:
    model = logged_models.create_logged_model(
        actor,
        selectors.get_experiment(actor.project, request.experiment_id),
        name=request.name,
        model_type=request.model_type,
        source_run_id=request.source_run_id,
        params=as_params(request.params),
        tags=as_tags(request.tags),
    )
    return _model_reply(model)


@routes.add("logged-models/search", Role.GUEST, "POST")
def search_logged_models(actor: Actor, request: SearchLoggedModels) -> Reply:
    size = paging.page_size(request.max_results, default=50, maximum=50_000)
    models = selectors.logged_models(actor.project).filter(
        experiment__in=selectors.experiments_numbered(actor.project, request.experiment_ids)
    )
    on_datasets = Q()
    for dataset in request.datasets:
        if not dataset.dataset_name:
            raise InvalidParameter("`dataset_name` in the `datasets` clause must be specified.")
        on_datasets |= dataset.points()
    if request.datasets:
        models = models.filter(pk__in=LoggedModelMetric.objects.filter(on_datasets).values("logged_model"))
    sorts = [_sort_key(order, on_datasets) for order in request.order_by]
    found = schemas.logged_models(on_datasets).search(models, request.filter, sorts)
    page, token = paging.page(actor, _with_related(found), size, request)
    return reply(models=[_render(model) for model in page], next_page_token=token)


@routes.get("logged-models/<model_id>")
def get_logged_model(actor: Actor, request: GetLoggedModel) -> Reply:
    return _model_reply(selectors.get_logged_model(actor.project, request.model_id, deleted_too=request.allow_deleted))


@routes.patch("logged-models/<model_id>")
def finalize_logged_model(actor: Actor, request: FinalizeLoggedModel) -> Reply:
    status = STATUSES[enum_name("status", request.status, list(STATUSES))]
    return _model_reply(logged_models.finalize_logged_model(actor, request.model_id, status))


@routes.delete("logged-models/<model_id>")
def delete_logged_model(actor: Actor, request: LoggedModelRequest) -> None:
    logged_models.delete_logged_model(actor, request.model_id)


@routes.post("logged-models/<model_id>/params")
def log_logged_model_params(actor: Actor, request: LogParams) -> None:
    logged_models.log_logged_model_params(actor, request.model_id, as_params(request.params))


@routes.patch("logged-models/<model_id>/tags")
def set_logged_model_tags(actor: Actor, request: SetTags) -> None:
    logged_models.set_logged_model_tags(actor, request.model_id, as_tags(request.tags))


@routes.delete("logged-models/<model_id>/tags/<path:tag_key>")
def delete_logged_model_tag(actor: Actor, request: DeleteTag) -> None:
    logged_models.delete_logged_model_tag(actor, request.model_id, request.tag_key)


def _sort_key(order: OrderBy, on_datasets: Q) -> SortKey:
    """Translate an `order_by`. Here a field's name is not quoted, and each metric may name a dataset of its own."""
    family, dot, key = order.field_name.partition(".")
    sort = Sort(Field(family, key) if dot else Field("", family), descending=not order.ascending)
    return (sort, LoggedModelMetrics(on_datasets & order.points())) if sort.field.family == "metrics" else sort


def _with_related(models: QuerySet[LoggedModel]) -> QuerySet[LoggedModel]:
    metrics = Prefetch("metrics", LoggedModelMetric.objects.order_by("key", "timestamp", "step", "pk"))
    return models.select_related("experiment").prefetch_related("tags", "params", metrics)


def _model_reply(model: LoggedModel) -> Reply:
    return {"model": _render(_with_related(LoggedModel.objects.all()).get(pk=model.pk))}


def _render(model: LoggedModel) -> Reply:
    info = reply(
        model_id=model.eid,
        experiment_id=str(model.experiment.number),
        name=model.name,
        creation_timestamp_ms=model.created_ms,
        last_updated_timestamp_ms=model.updated_ms,
        artifact_uri=model.artifact_uri,
        status=WIRE_STATUSES[model.status],
        model_type=model.model_type or None,
        source_run_id=model.source_run_id or None,
        tags=wire_pairs(model.tags.all()),
    )
    metrics = [
        reply(
            key=metric.key,
            value=messages.SPELLED_NUMBERS.get(None if metric.is_nan else metric.value, metric.value),
            timestamp=metric.timestamp,
            step=metric.step,
            model_id=model.eid,
            run_id=metric.run_id,
            dataset_name=metric.dataset_name or None,
            dataset_digest=metric.dataset_digest or None,
        )
        for metric in model.metrics.all()
    ]
    return {"info": info, "data": reply(params=wire_pairs(model.params.all()), metrics=metrics)}
