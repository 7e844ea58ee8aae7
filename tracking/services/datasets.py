"""Records which datasets a candidate used. Each keeps the description that it logged."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from database.statements import batches, fetch, insert, placeholders
from protocol import limits
from tracking.models import Candidate, DatasetInput

_INSERT_DATASETS = f"""
    INSERT INTO tracking_dataset (experiment_id, fingerprint, {", ".join(f'"{f}"' for f in limits.DATASET_FIELDS)})
    VALUES {{rows}} ON CONFLICT DO NOTHING
"""
_INSERT_INPUTS = "INSERT INTO tracking_datasetinput (candidate_id, dataset_id, tags, context) VALUES {rows}"


class CheckedInput(NamedTuple):
    """A dataset and its input tags, ready to store."""

    fingerprint: str
    fields: tuple[str, ...]
    """In the order of `limits.DATASET_FIELDS`, which starts with the name and the digest."""
    tags_json: str
    context: str


def check_inputs(datasets: Sequence[tuple[Mapping[str, str], Mapping[str, str]]]) -> list[CheckedInput]:
    """Check and encode datasets, each its fields and its tags. It needs no lock, so call it before taking one."""
    checked = []
    for fields, tags in sorted(datasets, key=lambda dataset: (dataset[0]["name"], dataset[0]["digest"])):
        values = tuple(limits.check_text(field, fields[field], limit) for field, limit in limits.DATASET_FIELDS.items())
        limits.check_pairs("Tag", tags)
        fingerprint = hashlib.sha256("\0".join(values).encode()).hexdigest()
        context = tags.get(DatasetInput.CONTEXT_TAG, "")
        checked.append(CheckedInput(fingerprint, values, msgspec.json.encode(tags).decode(), context))
    return checked


def link_inputs(candidate: Candidate, inputs: Sequence[CheckedInput]) -> None:
    """Record the datasets as inputs of the candidate. The caller holds its lock.

    If it already has one with the same name and digest, that one stands.
    """
    if not inputs:
        return
    known = set(candidate.dataset_inputs.values_list("dataset__name", "dataset__digest"))
    new = []
    for each in inputs:
        if each.fields[:2] not in known:
            known.add((each.fields[0], each.fields[1]))
            new.append(each)
    ids = _store_datasets(candidate.experiment_id, new)
    insert(_INSERT_INPUTS, [(candidate.pk, ids[each.fingerprint], each.tags_json, each.context) for each in new])


def corrected_digests(project_id: int, run_id: str) -> dict[tuple[str, str], str]:
    """Return the stored digest of each of a run's datasets, by its name and the digest that the client gave."""
    inputs = DatasetInput.objects.filter(candidate__project=project_id, candidate__eid=run_id).order_by("pk")
    return {
        (name, tags.get(DatasetInput.LOGGED_DIGEST_TAG, digest)): digest
        for name, digest, tags in inputs.values_list("dataset__name", "dataset__digest", "tags")
    }


def move_inputs(candidate: Candidate) -> None:
    """Give the candidate's datasets rows in the experiment that it has moved to. The caller holds its lock."""
    columns = [f"dataset__{field}" for field in limits.DATASET_FIELDS]
    rows = candidate.dataset_inputs.order_by("pk").values_list("tags", *columns)
    inputs = [
        checked
        for tags, *values in rows
        for checked in check_inputs([(dict(zip(limits.DATASET_FIELDS, values, strict=True)), tags)])
    ]
    candidate.dataset_inputs.all().delete()
    link_inputs(candidate, inputs)


def _store_datasets(experiment_id: int, inputs: Sequence[CheckedInput]) -> dict[str, int]:
    """Store the descriptions that the experiment lacks, and return the id of each by its fingerprint."""
    # In one order, so that two candidates that log the same datasets do not deadlock on PostgreSQL.
    insert(_INSERT_DATASETS, [(experiment_id, each.fingerprint, *each.fields) for each in sorted(inputs)])
    sql = "SELECT fingerprint, id FROM tracking_dataset WHERE experiment_id = %s AND fingerprint IN ({})"
    return {
        fingerprint: pk
        for batch in batches([each.fingerprint for each in inputs])
        for fingerprint, pk in fetch(sql.format(placeholders(batch)), [experiment_id, *batch])
    }
