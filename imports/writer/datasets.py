"""Evaluation datasets. What an import changes in one becomes a single version of it."""

from typing import Any

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import DatasetRecord, Example
from imports.writer import merge
from imports.writer.context import ImportContext
from traces import values
from traces.datasets import contents, selectors
from traces.models import EvaluationDataset
from traces.services import dataset_evaluations, dataset_records, datasets
from traces.services.dataset_records import Stamp, Write
from tracking import selectors as tracking
from tracking.models import DatasetInput
from tracking.records import Provenance


def write_dataset(context: ImportContext, record: DatasetRecord) -> None:
    """Create or update a dataset, with its tags, experiments and records."""
    actor, what = context.actor, f"the dataset '{record.name}'"
    origin = context.origin(Origin.Kind.DATASET, record.id)
    if context.was_purged(origin, what):
        return
    known = selectors.datasets(actor.project, deleted_too=True).filter(eid=record.id).first()
    if known and known.deleted_at:
        context.report.note(f"In the trash: {what} was deleted in this project, and is left as it is.")
        return
    examples = _read_examples(context, what, record)
    hashes = {key: contents.content_hash(each.content) for key, each in examples.items()}
    tags = merge.storable_pairs(context, what, "tag", record.tags)
    numbers = [context.experiment_numbers[id] for id in record.experiment_ids if id in context.experiment_numbers]
    theirs = {
        **merge.pair_values(origin, record, "tag", tags, record.tags),
        **merge.pair_values(origin, record, "experiment", dict.fromkeys(map(str, numbers), "linked")),
        **merge.pair_values(origin, record, "record", hashes),
    }
    changes = merge.changes_since_last(origin, theirs)
    with write_transaction():
        if not known:
            provenance = Provenance(record.author, record.created_ms, record.updated_ms)
            datasets.create_dataset(actor, record.name, eid=record.id, provenance=provenance)
        dataset = datasets.get_for_update(actor, record.id)
        ours = _values_here(dataset) if changes else {}
        _drop_conflicts(context, what, origin, changes, ours, examples)
        accepted = merge.accept_changes(context, what, origin, changes, ours)
        _store_examples(context, dataset, _of_kind(accepted, "record"), examples)
        _store_tags_and_experiments(context, dataset, _of_kind(accepted, "tag"), _of_kind(accepted, "experiment"))
        if not known:
            datasets.date_import(actor, dataset.eid, record.updated_ms)
        if record.is_complete and dataset.digest == contents.digest_of(hashes.values()):
            _link_evaluations(dataset, record)
        origin.dataset = dataset
        origin.save()
    context.report.count("datasets", "new" if not known else "updated" if accepted else "unchanged")


def _read_examples(context: ImportContext, what: str, record: DatasetRecord) -> dict[str, Example]:
    """Return the records that can be stored, by the hash of their inputs, and report the others."""
    found, count = {}, 0
    for example in record.examples():
        count += 1
        with context.report.guard(f"the record {example.id} of {what}"):
            example.content = contents.merged(None, contents.check_content(example.content, "It"))
            found[contents.encode(example.content).inputs_hash] = example
    record.is_complete = len(found) == count
    return found


def _values_here(dataset: EvaluationDataset) -> dict[str, str]:
    kinds = {
        "tag": dataset.tags.values_list("key", "value"),
        "experiment": [(number, "linked") for number in selectors.experiment_numbers([dataset])[dataset.pk]],
        "record": dataset_records.current(dataset).values_list("inputs_hash", "content_hash"),
    }
    return {f"{kind} {key}": value for kind, pairs in kinds.items() for key, value in pairs}


def _drop_conflicts(
    context: ImportContext,
    what: str,
    origin: Origin,
    changes: dict[str, Any],
    ours: dict[str, str],
    examples: dict[str, Example],
) -> None:
    """Take out of the changes each record that changed here too, and report it by its id rather than its hashes."""
    for key, theirs in _of_kind(changes, "record").items():
        name = f"record {key}"
        if ours.get(name) != theirs and merge.digest(ours.get(name)) != origin.digests.get(name):
            change = f"the change to the record {examples[key].id}" if theirs else "the deletion of a record"
            context.report.fail(f"{change} of {what}", "it was changed here too, and stays as it is.")
            del changes[name]


def _of_kind(accepted: dict[str, Any], kind: str) -> dict[str, Any]:
    return {key.removeprefix(f"{kind} "): value for key, value in accepted.items() if key.startswith(f"{kind} ")}


def _store_examples(
    context: ImportContext, dataset: EvaluationDataset, accepted: dict[str, Any], examples: dict[str, Example]
) -> None:
    rows = {row.inputs_hash: row for row in dataset_records.current(dataset).filter(inputs_hash__in=list(accepted))}
    going = [rows[key].pk for key, value in accepted.items() if value is None]
    taken = set(dataset_records.current(dataset).exclude(pk__in=going).values_list("eid", flat=True))
    writes = []
    for key, each in examples.items():
        if accepted.get(key):
            # A record here may have its id, and inputs that someone has edited.
            eid = rows[key].eid if key in rows else dataset_records.new_id() if each.id in taken else each.id
            stamp = Stamp(eid, each.created_by, each.updated_by, each.created_ms, each.updated_ms)
            writes.append(Write.of(each.content, rows.get(key), stamp))
    dataset_records.store_version(context.actor, dataset, writes, going)


def _store_tags_and_experiments(
    context: ImportContext, dataset: EvaluationDataset, tags: dict[str, Any], links: dict[str, Any]
) -> None:
    actor = context.actor
    datasets.set_dataset_tags(actor, dataset.eid, {key: value for key, value in tags.items() if value is not None})
    for key in (key for key, value in tags.items() if value is None):
        datasets.delete_dataset_tag(actor, dataset.eid, key)
    if links:
        linked, unlinked = ([number for number in links if bool(links[number]) is state] for state in (True, False))
        datasets.link_experiments(actor, dataset.eid, tracking.experiments_numbered(actor.project, linked))
        datasets.unlink_experiments(actor, dataset.eid, tracking.experiments_numbered(actor.project, unlinked))


def _link_evaluations(dataset: EvaluationDataset, record: DatasetRecord) -> None:
    """Tie to the latest version the runs that logged the source's dataset as it is now.

    MLflow keeps no earlier records, and deleting some changes the count but not the digest.
    """
    inputs = DatasetInput.objects.filter(
        candidate__project=dataset.project_id,
        dataset__source_type=EvaluationDataset.SOURCE_TYPE,
        dataset__digest=record.digest,
        dataset__source__contains=dataset.eid,
    ).exclude(candidate__dataset_evaluations__version__dataset=dataset)
    version = selectors.get_version(dataset)
    for used in inputs.select_related("dataset", "candidate"):
        if values.numbers_in_json(used.dataset.profile).get("num_records") == version.record_count:
            dataset_evaluations.link_versions(used.candidate, [version], is_certain=True)
