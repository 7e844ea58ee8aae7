"""Finds evaluation datasets, their versions and their records, always within one project."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db.models import Q, QuerySet

from database.fields import parse_id
from projects.models import Project
from protocol.errors import NotFound, shorten
from traces.models import (
    DatasetEvaluation,
    DatasetExperiment,
    DatasetRecord,
    DatasetTag,
    DatasetVersion,
    EvaluationDataset,
)
from tracking.models import Candidate
from tracking.search.compiler import Schema
from tracking.search.fields import Number, Pairs, Text

BATCH_CHARACTERS = 8 * 1024**2
MAX_EVALUATED = 50

DATASETS = Schema(
    attributes={
        "name": Text("name"),
        "created_time": Number("created_ms"),
        "last_update_time": Number("updated_ms"),
        "created_by": Text("created_by"),
        "last_updated_by": Text("updated_by"),
    },
    families={"tags": Pairs(DatasetTag, "tags")},
    default_order=["-created_ms", "-eid"],
    tie_breakers=["-eid"],
)


def datasets(project: Project, *, deleted_too: bool = False) -> QuerySet[EvaluationDataset]:
    found = project.evaluation_datasets.all()
    return found if deleted_too else found.filter(deleted_at=None)


def get_dataset(project: Project, dataset_id: str, *, deleted_too: bool = False) -> EvaluationDataset:
    if found := datasets(project, deleted_too=deleted_too).filter(eid=dataset_id).first():
        return found
    raise dataset_not_found(dataset_id)


def dataset_not_found(dataset_id: str) -> NotFound:
    refusal = NotFound(f"Evaluation dataset with id '{shorten(dataset_id)}' not found")
    return refusal.on_pages("This project has no such dataset. It may have been purged.")


def experiment_numbers(found: Iterable[EvaluationDataset]) -> defaultdict[int, list[int]]:
    """Return the ids of each dataset's experiments, by its primary key."""
    numbers = defaultdict(list)
    links = DatasetExperiment.objects.filter(dataset__in=[each.pk for each in found]).order_by("experiment__number")
    for pk, number in links.values_list("dataset", "experiment__number"):
        numbers[pk].append(number)
    return numbers


def get_version(dataset: EvaluationDataset, number: int | str | None = None) -> DatasetVersion:
    """Return a version whose records are there to read: the one with this number, or else the latest."""
    version = dataset.versions.filter(number=dataset.last_number if number is None else parse_id(number)).first()
    if version is None:
        raise NotFound(f"The dataset {shorten(dataset)} has no version {shorten(number)}.")
    if version.is_pruned:
        raise NotFound(
            f"Version {version.number} of the dataset {shorten(dataset)} is no longer kept: "
            "gc removed it while no evaluation had used it."
        )
    return version


def records_of(version: DatasetVersion) -> QuerySet[DatasetRecord]:
    """Return the records that the dataset had in this version, in the order in which they were first added."""
    is_still_there = Q(removed_in=None) | Q(removed_in__gt=version.number)
    rows = DatasetRecord.objects.filter(is_still_there, dataset=version.dataset_id, added_in__lte=version.number)
    return rows.order_by("position")


def record_batch(rows: QuerySet[DatasetRecord], after: int, size: int) -> list[DatasetRecord]:
    """Return up to `size` of these records from after a position, and fewer if they are long."""
    batch, characters = [], 0
    for row in rows.filter(position__gt=after)[:size].iterator(20):
        batch.append(row)
        characters += sum(map(len, (row.inputs, row.outputs, row.expectations, row.tags, row.source)))
        if characters > BATCH_CHARACTERS:
            break
    return batch


def each_record(rows: QuerySet[DatasetRecord]) -> Iterator[list[DatasetRecord]]:
    """Yield all these records in batches. No cursor stays open in between."""
    after = -1
    while batch := record_batch(rows, after, 500):
        after = batch[-1].position
        yield batch


def evaluations_of(dataset: EvaluationDataset) -> QuerySet[DatasetEvaluation]:
    """Return the uses of a dataset, newest first, also those by candidates in the trash."""
    uses = DatasetEvaluation.objects.filter(version__dataset=dataset).select_related("version", "candidate__experiment")
    return uses.order_by("-candidate__iid", "version__number")


def evaluated_versions(candidate: Candidate) -> QuerySet[DatasetEvaluation]:
    """Return the versions that a candidate ran on, or may have, with their datasets."""
    uses = candidate.dataset_evaluations.select_related("version__dataset").defer("version__dataset__schema")
    return uses.order_by("version__dataset", "version__number")[:MAX_EVALUATED]
