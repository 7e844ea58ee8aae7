"""Adds, edits and deletes a dataset's records. Each call that changes something makes one version."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Self
from uuid import uuid4

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from database.fields import now_ms
from database.statements import batches, insert
from database.transactions import locked, write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, NotFound
from traces.datasets import contents
from traces.datasets.contents import Content, Encoded
from traces.models import DatasetRecord, DatasetVersion, EvaluationDataset
from traces.services.datasets import get_for_update


class Stamp(NamedTuple):
    """A record's id, and who wrote it when."""

    eid: str
    created_by: str
    updated_by: str
    created_ms: int
    updated_ms: int


class Write(NamedTuple):
    """A whole record to store, in place of the `old` row if it has one. Only an import gives a stamp."""

    content: Content
    columns: Encoded
    old: DatasetRecord | None
    stamp: Stamp | None

    @classmethod
    def of(cls, content: Content, old: DatasetRecord | None = None, stamp: Stamp | None = None) -> Self:
        return cls(content, contents.encode(content), old, stamp)

    @property
    def is_change(self) -> bool:
        return not self.old or any(getattr(self.old, part) != getattr(self.columns, part) for part in contents.PARTS)


_COLUMNS = ("dataset_id", "added_in", "position", *Stamp._fields, *Encoded._fields)
_INSERT = f"INSERT INTO traces_datasetrecord ({', '.join(_COLUMNS)}) VALUES {{rows}}"


def merge_records(actor: Actor, dataset_id: str, given: Sequence[object]) -> tuple[int, int]:
    """Add records, and merge each into any that has the same inputs. Return how many were new, and how many not."""
    checked = [contents.check_content(each, f"Record {at}") for at, each in enumerate(given, 1)]
    by_inputs = defaultdict(list)
    for each in checked:
        by_inputs[contents.hash_of(each["inputs"])].append(each)
    # Most are new, and encoding those needs no lock.
    writes = {
        key: Write.of(reduce(contents.merged, rest, contents.merged(None, first)))
        for key, (first, *rest) in by_inputs.items()
    }
    login = contents.login_in(checked[-1].get("tags")) if checked else ""
    with write_transaction():
        dataset = get_for_update(actor, dataset_id)
        rows = list(current(dataset).filter(inputs_hash__in=list(by_inputs)))
        for row in rows:
            writes[row.inputs_hash] = Write.of(
                reduce(contents.merged, by_inputs[row.inputs_hash], contents.decode(row)), row
            )
        store_version(actor, dataset, list(writes.values()), login=login)
    inserted = len(writes) - len(rows)
    return inserted, len(checked) - inserted


@write_transaction()
def add_record(actor: Actor, dataset_id: str, given: Content) -> None:
    """Add one record, unless another has its inputs."""
    dataset, content = get_for_update(actor, dataset_id), contents.merged(None, contents.check_content(given))
    _check_inputs_are_free(current(dataset), content)
    store_version(actor, dataset, [Write.of(content)])


@write_transaction()
def edit_record(actor: Actor, dataset_id: str, record_id: str, parts: Content) -> None:
    """Replace these parts of a record. It keeps its id and its place."""
    dataset = get_for_update(actor, dataset_id)
    row = get_current_record(dataset, record_id)
    content = contents.merged(None, contents.check_content(contents.decode(row) | parts))
    _check_inputs_are_free(current(dataset).exclude(pk=row.pk), content)
    store_version(actor, dataset, [Write.of(content, row)])


@write_transaction()
def delete_records(actor: Actor, dataset_id: str, record_ids: Sequence[str]) -> int:
    """Take records out of the dataset, and return how many of them it had. Earlier versions keep them."""
    dataset = get_for_update(actor, dataset_id)
    going = list(current(dataset).filter(eid__in=record_ids).values_list("pk", flat=True))
    store_version(actor, dataset, [], going)
    return len(going)


def current(dataset: EvaluationDataset) -> QuerySet[DatasetRecord]:
    """Return the records of the latest version."""
    return dataset.records.filter(removed_in=None)


def get_current_record(dataset: EvaluationDataset, record_id: str) -> DatasetRecord:
    if row := current(dataset).filter(eid=record_id).first():
        return row
    raise NotFound("This record has been deleted from the dataset, so nothing was changed.")


def store_version(
    actor: Actor, dataset: EvaluationDataset, writes: Sequence[Write], going: Sequence[int] = (), *, login: str = ""
) -> None:
    """Make the next version, unless it would equal the last. The caller holds the lock.

    `going` are the primary keys of the rows to leave out, and `login` is the client's name for the actor.
    """
    changes = [write for write in writes if write.is_change]
    if not (changes or going):
        return
    replaced = [write.old.pk for write in changes if write.old]
    added = len(changes) - len(replaced)
    if (count := dataset.record_count + added - len(going)) > limits.DATASET_RECORDS:
        raise InvalidParameter(
            f"A dataset holds at most {limits.DATASET_RECORDS} records. This one would have {count}."
        )
    number, now = dataset.last_number + 1, now_ms()
    for batch in batches([*replaced, *going]):
        DatasetRecord.objects.filter(pk__in=batch).update(removed_in=number)
    last = dataset.records.aggregate(last=Max("position", default=0))["last"]
    rows = []
    for position, write in enumerate(changes, last + 1):
        stamp = write.stamp or _stamp(write, login or actor.name, now)
        rows.append((dataset.pk, number, write.old.position if write.old else position, *stamp, *write.columns))
    insert(_INSERT, rows)

    dataset.schema = contents.widen_schema(dataset.schema, (write.content for write in changes))
    dataset.digest = contents.digest_of(current(dataset).values_list("content_hash", flat=True))
    dataset.last_number, dataset.record_count = number, count
    dataset.updated_ms, dataset.updated_by = now, login or actor.name
    dataset.save()
    counts = {"record_count": count, "added": added, "changed": len(replaced), "removed": len(going)}
    dataset.versions.create(number=number, digest=dataset.digest, author=actor.name, created_ms=now, **counts)


def new_id() -> str:
    return f"dr-{uuid4().hex}"


def prunable_versions(replaced_by_ms: int) -> QuerySet[DatasetVersion]:
    """Return the versions with records that no evaluation used, and that another had replaced by this time."""
    next_one = DatasetVersion.objects.filter(dataset=OuterRef("dataset"), number=OuterRef("number") + 1)
    old = DatasetVersion.objects.filter(Exists(next_one.filter(created_ms__lte=replaced_by_ms)))
    return old.filter(is_pruned=False, record_count__gt=0, evaluations=None)


@write_transaction()
def prune_versions(dataset_pk: int, replaced_by_ms: int) -> int:
    """Remove for good the records that only a dataset's prunable versions have, and count those versions."""
    locked(EvaluationDataset.objects.filter(pk=dataset_pk)).exists()
    count = prunable_versions(replaced_by_ms).filter(dataset=dataset_pk).update(is_pruned=True)
    in_range = Q(number__gte=OuterRef("added_in"), number__lt=OuterRef("removed_in"))
    keepers = DatasetVersion.objects.filter(in_range, dataset=dataset_pk, is_pruned=False)
    DatasetRecord.objects.filter(~Exists(keepers), dataset=dataset_pk, removed_in__isnull=False).delete()
    return count


def _stamp(write: Write, name: str, now: int) -> Stamp:
    if write.old:
        return Stamp(write.old.eid, write.old.created_by, name, write.old.created_ms, now)
    return Stamp(new_id(), name, name, now, now)


def _check_inputs_are_free(others: QuerySet[DatasetRecord], content: Content) -> None:
    if others.filter(inputs_hash=contents.hash_of(content["inputs"])).exists():
        raise AlreadyExists("Another record has these inputs. Change them, or edit that record.").about("inputs")
