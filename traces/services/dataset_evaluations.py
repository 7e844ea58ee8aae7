"""Ties an evaluation to the version of a dataset that it ran on.

The digest that MLflow's client logs is not enough. It fetches a dataset's description and its records at different
times, keeps both, and leaves the digest as it was after `delete_records`. So the profile, which it does fetch again,
names the version, and the server notes which versions each person has loaded.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from traces import values
from traces.datasets import contents, selectors
from traces.models import DatasetEvaluation, DatasetRead, DatasetVersion, EvaluationDataset
from tracking import selectors as tracking
from tracking.models import Candidate, DatasetInput
from tracking.services import logging

Input = tuple[Mapping[str, str], Mapping[str, str]]
"""A dataset's fields as a run logs them, and the tags of that use."""


def profile_of(number: int, record_count: int) -> str:
    """Return MLflow's profile of a dataset in one of its versions."""
    return json.dumps({"num_records": record_count, "version": number})


def note_read(actor: Actor, version: DatasetVersion) -> None:
    """Remember that the actor's client has these records, if it could log an evaluation on them."""
    if actor.can(Role.DEVELOPER) and not version.reads.filter(reader=actor.name).exists():
        with write_transaction():
            DatasetRead.objects.bulk_create([DatasetRead(version=version, reader=actor.name)], ignore_conflicts=True)


def log_inputs(actor: Actor, run_id: str, datasets: Sequence[Input], model_ids: Sequence[str]) -> None:
    """Record what a candidate used. An evaluation dataset gets the digest of the records that the client had."""
    named = [dataset_id_in(fields) for fields, _ in datasets]
    if not any(named):
        logging.log_inputs(actor, run_id, datasets=datasets, model_ids=model_ids)
        return
    actor.require(Role.DEVELOPER)
    with write_transaction():
        rows = selectors.datasets(actor.project, deleted_too=True).filter(eid__in=named).order_by("pk")
        stored = {each.eid: each for each in locked(rows)}
        held = [
            _versions_held(actor, stored[eid], fields) if eid in stored else ([], False)
            for eid, (fields, _) in zip(named, datasets, strict=True)
        ]
        corrected = [_corrected(run_id, each, *versions) for each, versions in zip(datasets, held, strict=True)]
        logging.log_inputs(actor, run_id, datasets=corrected, model_ids=model_ids)
        candidate = tracking.get_candidate(actor.project, run_id)
        for versions, is_certain in held:
            link_versions(candidate, versions, is_certain=is_certain)


def link_versions(candidate: Candidate, versions: Sequence[DatasetVersion], *, is_certain: bool) -> None:
    """Record that the candidate ran on these versions, or may have. The caller holds their dataset's lock."""
    links = [DatasetEvaluation(candidate=candidate, version=each, is_certain=is_certain) for each in versions]
    DatasetEvaluation.objects.bulk_create(links, ignore_conflicts=True)
    if is_certain:
        candidate.dataset_evaluations.filter(version__in=versions).update(is_certain=True)


def dataset_id_in(fields: Mapping[str, str]) -> str:
    """Return the id of the evaluation dataset that a run's input describes, if it describes one."""
    if fields["source_type"] != EvaluationDataset.SOURCE_TYPE:
        return ""
    found = _object_in(fields["source"]).get("dataset_id")
    return found if isinstance(found, str) and found.isprintable() else ""


def _versions_held(
    actor: Actor, dataset: EvaluationDataset, fields: Mapping[str, str]
) -> tuple[list[DatasetVersion], bool]:
    """Return the versions whose records the client may have, and whether that settles which records they are."""
    versions = dataset.versions.order_by("number")
    profile = values.numbers_in_json(fields["profile"])
    described = versions.filter(digest=fields["digest"]).first()
    if described is None:
        return [], False
    named = versions.filter(number=int(profile.get("version", -1)), record_count=int(profile.get("num_records", -1)))
    described = named.filter(number__gte=described.number).first() or described
    if described.number == dataset.last_number:
        return [described], True
    # A client loads the records after the description, never before.
    loaded = list(versions.filter(number__gte=described.number, reads__reader=actor.name))
    if len({each.digest for each in loaded}) == 1:
        return loaded[-1:], True
    return loaded or [described], False


def _corrected(run_id: str, logged: Input, versions: Sequence[DatasetVersion], is_certain: bool) -> Input:
    """Return the input with the true digest or, if that is not known, with one that no other run has."""
    if not versions:
        return logged
    fields, tags = logged
    if is_certain:
        truth = {"digest": versions[0].digest, "profile": profile_of(versions[0].number, versions[0].record_count)}
    else:
        truth = {"digest": f"unknown-{contents.hash_of([run_id, [each.pk for each in versions]])[:12]}", "profile": ""}
    if truth["digest"] != fields["digest"]:
        tags = {**tags, DatasetInput.LOGGED_DIGEST_TAG: fields["digest"]}
    return {**fields, **truth}, tags


def _object_in(text: str) -> dict[str, Any]:
    found = values.decode_if_json(text) if len(text) <= limits.VALUE else None
    return found if isinstance(found, dict) else {}
