"""MLflow's routes for evaluation datasets. Tags and records travel as JSON inside text."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from django.db.models import prefetch_related_objects
from msgspec import Meta, Struct

from projects.actors import Actor
from protocol import limits
from protocol.body_limits import FieldBudget
from protocol.errors import InvalidParameter
from protocol.messages import Ids, Reply, Required, reply
from traces import values
from traces.datasets import contents, selectors
from traces.models import DatasetExperiment, DatasetRecord, EvaluationDataset
from traces.services import dataset_evaluations, dataset_records, datasets
from tracking import selectors as tracking
from tracking.models import Experiment
from web.api import paging
from web.api.routing import Routes

routes = Routes()


class CreateDataset(Struct, kw_only=True):
    name: Required
    experiment_ids: Ids = []
    tags: str = ""


class SearchDatasets(Struct, kw_only=True):
    experiment_ids: Ids = []
    filter_string: str = ""
    order_by: list[str] = []
    max_results: int | None = None
    page_token: str = ""


class DatasetRequest(Struct, kw_only=True):
    dataset_id: Required


class SetTags(DatasetRequest):
    tags: Required


class DeleteTag(DatasetRequest):
    key: Required


class ChangeExperiments(DatasetRequest):
    experiment_ids: Ids = []


class MergeRecords(DatasetRequest):
    records: Required


class GetRecords(DatasetRequest):
    max_results: int | None = None
    page_token: str = ""
    version: int | None = None


class DeleteRecords(DatasetRequest):
    dataset_record_ids: Annotated[list[str], Meta(max_length=limits.DATASET_RECORDS)] = []


@routes.post("datasets/create")
def create_dataset(actor: Actor, request: CreateDataset) -> Reply:
    experiments = _experiments(actor, request.experiment_ids)
    return _reply(datasets.create_dataset(actor, request.name, tags=_tags(request.tags), experiments=experiments))


@routes.search("datasets/search")
def search_datasets(actor: Actor, request: SearchDatasets) -> Reply:
    rows = selectors.datasets(actor.project)
    if request.experiment_ids:
        experiments = tracking.experiments_numbered(actor.project, request.experiment_ids)
        rows = rows.filter(pk__in=DatasetExperiment.objects.filter(experiment__in=experiments).values("dataset"))
    matching = selectors.DATASETS.search(rows, request.filter_string, request.order_by)
    found, token = paging.page(actor, matching, _page_size(request.max_results), request)
    return reply(datasets=_wire_datasets(found), next_page_token=token)


@routes.get("datasets/<dataset_id>")
def get_dataset(actor: Actor, request: DatasetRequest) -> Reply:
    return _reply(selectors.get_dataset(actor.project, request.dataset_id))


@routes.delete("datasets/<dataset_id>")
def delete_dataset(actor: Actor, request: DatasetRequest) -> None:
    datasets.delete_dataset(actor, request.dataset_id)


@routes.patch("datasets/<dataset_id>/tags")
def set_dataset_tags(actor: Actor, request: SetTags) -> None:
    datasets.set_dataset_tags(actor, request.dataset_id, _tags(request.tags))


@routes.delete("datasets/<dataset_id>/tags/<path:key>")
def delete_dataset_tag(actor: Actor, request: DeleteTag) -> None:
    datasets.delete_dataset_tag(actor, request.dataset_id, request.key)


@routes.get("datasets/<dataset_id>/experiment-ids")
def get_dataset_experiment_ids(actor: Actor, request: DatasetRequest) -> Reply:
    dataset = selectors.get_dataset(actor.project, request.dataset_id)
    return reply(experiment_ids=list(map(str, selectors.experiment_numbers([dataset])[dataset.pk])))


@routes.post("datasets/<dataset_id>/add-experiments")
def add_dataset_to_experiments(actor: Actor, request: ChangeExperiments) -> Reply:
    return _reply(datasets.link_experiments(actor, request.dataset_id, _experiments(actor, request.experiment_ids)))


@routes.post("datasets/<dataset_id>/remove-experiments")
def remove_dataset_from_experiments(actor: Actor, request: ChangeExperiments) -> Reply:
    experiments = tracking.experiments_numbered(actor.project, request.experiment_ids)
    return _reply(datasets.unlink_experiments(actor, request.dataset_id, experiments))


@routes.post("datasets/<dataset_id>/records")
def merge_records(actor: Actor, request: MergeRecords) -> Reply:
    inserted, updated = dataset_records.merge_records(
        actor, request.dataset_id, _json("records", request.records, list)
    )
    return {"inserted_count": inserted, "updated_count": updated}


@routes.get("datasets/<dataset_id>/records")
def get_records(actor: Actor, request: GetRecords) -> Reply:
    """Return a page of records. The later pages are of the same version, whatever is changed in between."""
    scope, number, after = [actor.project.pk, request.dataset_id], request.version, -1
    if request.page_token:
        number, after = paging.read_token(scope, request.page_token, tuple[int, int])
    dataset = selectors.get_dataset(actor.project, request.dataset_id, deleted_too=number is not None)
    version = selectors.get_version(dataset, number)
    rows = selectors.records_of(version)
    found = selectors.record_batch(rows, after, _page_size(request.max_results))
    if number is None:
        dataset_evaluations.note_read(actor, version)
    has_more = found and rows.filter(position__gt=found[-1].position).exists()
    return reply(
        records=json.dumps([_wire_record(dataset, row) for row in found]),
        next_page_token=paging.make_token(scope, (version.number, found[-1].position)) if has_more else None,
    )


@routes.delete("datasets/<dataset_id>/records")
def delete_records(actor: Actor, request: DeleteRecords) -> Reply:
    return {"deleted_count": dataset_records.delete_records(actor, request.dataset_id, request.dataset_record_ids)}


def _page_size(max_results: int | None) -> int:
    return paging.page_size(max_results or None, default=1000, maximum=limits.DATASET_PAGE)


def _json(field: str, text: str, kind: type) -> Any:
    FieldBudget().spend(text)
    if not isinstance(found := values.from_json(f"'{field}'", text), kind):
        raise InvalidParameter(f"'{field}' must be the JSON of {'a list' if kind is list else 'an object'}.")
    return found


def _tags(text: str) -> dict[str, str]:
    """Return the tags in this JSON. As in MLflow, any value becomes text, and null is passed over."""
    tags = _json("tags", text or "{}", dict)
    if len(tags) > limits.LIST_ITEMS:
        raise InvalidParameter(f"A call sets at most {limits.LIST_ITEMS} tags.")
    values.check_depth("tags", tags)
    return {key: str(value) for key, value in tags.items() if value is not None}


def _experiments(actor: Actor, numbers: Sequence[int | str]) -> list[Experiment]:
    return [tracking.get_experiment(actor.project, number) for number in dict.fromkeys(numbers)]


def _reply(dataset: EvaluationDataset) -> Reply:
    return {"dataset": _wire_datasets([dataset])[0]}


def _wire_datasets(found: Sequence[EvaluationDataset]) -> list[Reply]:
    prefetch_related_objects(found, "tags")
    experiments = selectors.experiment_numbers(found)
    return [
        reply(
            dataset_id=each.eid,
            name=each.name,
            tags=json.dumps({tag.key: tag.value for tag in each.tags.all()}),
            schema=each.schema or None,
            profile=dataset_evaluations.profile_of(each.last_number, each.record_count) if each.last_number else None,
            digest=each.digest,
            created_time=each.created_ms,
            last_update_time=each.updated_ms,
            created_by=each.created_by or None,
            last_updated_by=each.updated_by or None,
            experiment_ids=list(map(str, experiments[each.pk])),
        )
        for each in found
    ]


def _wire_record(dataset: EvaluationDataset, row: DatasetRecord) -> Reply:
    content = contents.decode(row)
    source = content["source"]
    fields = {
        "dataset_record_id": row.eid,
        "dataset_id": dataset.eid,
        **content,
        "source_type": source and source["source_type"],
        "source_id": contents.source_id(source),
        "created_time": row.created_ms,
        "last_update_time": row.updated_ms,
        "created_by": row.created_by or None,
        "last_updated_by": row.updated_by or None,
    }
    # Unlike `reply`, this keeps outputs that are an empty list.
    return {name: value for name, value in fields.items() if value is not None}
