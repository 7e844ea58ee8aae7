"""Checks evaluation datasets against their digests, and that scorers and label schemas are fit to load."""

from collections.abc import Iterator

from django.db.models import Exists, F, Max, OuterRef

from operations.verify.references import finding
from protocol.errors import Refusal
from traces.datasets import contents, selectors
from traces.definitions.label_inputs import input_of
from traces.definitions.scorers import check_definition
from traces.models import DatasetRecord, DatasetVersion, EvaluationDataset, LabelSchema, Scorer, ScorerVersion


def records() -> Iterator[str]:
    for row in DatasetRecord.objects.iterator(20):
        try:
            content = contents.decode(row)
            hashes = contents.hash_of(content["inputs"]), contents.content_hash(content)
        except (ValueError, AttributeError):
            yield finding(row, "its values cannot be read")
            continue
        if hashes != (row.inputs_hash, row.content_hash):
            yield finding(row, "its values are not the ones that were stored")


def versions() -> Iterator[str]:
    """Check the latest version of each dataset, and each that an evaluation used, against its records."""
    latest = DatasetVersion.objects.filter(dataset=OuterRef("pk"), number=OuterRef("last_number"), is_pruned=False)
    matching = latest.filter(digest=OuterRef("digest"), record_count=OuterRef("record_count"))
    for dataset in EvaluationDataset.objects.filter(~Exists(matching)).iterator(100):
        yield finding(dataset, f"its digest or count is not that of its version {dataset.last_number}")
    kept = DatasetVersion.objects.filter(is_pruned=False)
    for version in kept.exclude(evaluations=None, number__lt=F("dataset__last_number")).iterator():
        hashes = list(selectors.records_of(version).values_list("content_hash", flat=True))
        if (contents.digest_of(hashes), len(hashes)) != (version.digest, version.record_count):
            yield finding(version, f"the dataset {version.dataset.eid} no longer has the records of this version")


def definitions() -> Iterator[str]:
    for scorer in Scorer.objects.annotate(highest=Max("versions__number")).filter(highest__gt=F("last_number")):
        yield finding(scorer, f"its version counter stands at {scorer.last_number}, but it has {scorer.highest}")
    for version in ScorerVersion.objects.iterator(20):
        try:
            check_definition(version.definition)
        except Refusal as refusal:
            yield finding(version, str(refusal).removesuffix("."))
    for schema in LabelSchema.objects.iterator():
        try:
            input_of(schema).check()
        except Refusal as refusal:
            yield finding(schema, str(refusal).removesuffix("."))
