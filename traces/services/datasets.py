"""Creates, changes and deletes evaluation datasets. Their records have a module of their own."""

from collections.abc import Iterable, Mapping
from uuid import uuid4

from django.utils import timezone

from database.fields import now_ms
from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import in_trash
from traces.datasets import contents, selectors
from traces.models import DatasetExperiment, DatasetTag, EvaluationDataset
from tracking.models import Experiment
from tracking.records import Provenance
from tracking.services import pairs
from tracking.services.experiments import check_writable


@write_transaction()
def create_dataset(
    actor: Actor,
    name: str,
    *,
    tags: Mapping[str, str] | None = None,
    experiments: Iterable[Experiment] = (),
    eid: str = "",
    provenance: Provenance | None = None,
) -> EvaluationDataset:
    """Create an empty dataset. An import gives the id and the provenance that it had in the source."""
    actor.require(Role.DEVELOPER)
    provenance = provenance or Provenance.now(actor.name)
    login = contents.login_in(dict(tags or {})) or provenance.author
    dataset = EvaluationDataset.objects.create(
        project=actor.project,
        eid=eid or f"d-{uuid4().hex}",
        name=limits.check_name("name", name, limits.NAME),
        digest=contents.digest_of([]),
        created_by=login,
        updated_by=login,
        **provenance._asdict(),
    )
    dataset.versions.create(number=0, digest=dataset.digest, author=dataset.author, created_ms=dataset.created_ms)
    pairs.set_tags(DatasetTag, dataset.pk, tags)
    _link(actor, dataset, experiments)
    return dataset


@write_transaction()
def rename_dataset(actor: Actor, dataset_id: str, name: str) -> None:
    dataset = get_for_update(actor, dataset_id)
    dataset.name = limits.check_name("name", name, limits.NAME)
    _save_change(dataset)


@write_transaction()
def delete_dataset(actor: Actor, dataset_id: str) -> None:
    """Move a dataset to the trash. As in MLflow, one that is not there is no error."""
    actor.require(Role.DEVELOPER)
    selectors.datasets(actor.project).filter(eid=dataset_id).update(deleted_at=timezone.now(), deleted_by=actor.name)


@write_transaction()
def restore_dataset(actor: Actor, dataset_id: str) -> None:
    """Take a dataset out of the trash."""
    actor.require(Role.DEVELOPER)
    if not selectors.datasets(actor.project, deleted_too=True).filter(eid=dataset_id).update(deleted_at=None):
        raise selectors.dataset_not_found(dataset_id)


@write_transaction()
def set_dataset_tags(actor: Actor, dataset_id: str, tags: Mapping[str, str]) -> None:
    pairs.set_tags(DatasetTag, get_for_update(actor, dataset_id).pk, tags)


@write_transaction()
def delete_dataset_tag(actor: Actor, dataset_id: str, key: str) -> None:
    """Delete a tag. As in MLflow, a tag or a dataset that is not there is no error."""
    actor.require(Role.DEVELOPER)
    DatasetTag.objects.filter(owner__in=selectors.datasets(actor.project).filter(eid=dataset_id), key=key).delete()


@write_transaction()
def link_experiments(actor: Actor, dataset_id: str, experiments: Iterable[Experiment]) -> EvaluationDataset:
    """List the dataset under these active experiments too."""
    dataset = get_for_update(actor, dataset_id)
    _link(actor, dataset, experiments)
    return _save_change(dataset)


@write_transaction()
def unlink_experiments(actor: Actor, dataset_id: str, experiments: Iterable[Experiment]) -> EvaluationDataset:
    """Stop listing the dataset under these experiments."""
    dataset = get_for_update(actor, dataset_id)
    if dataset.experiment_links.filter(experiment__in=experiments).delete()[0]:
        _save_change(dataset)
    return dataset


@write_transaction()
def date_import(actor: Actor, dataset_id: str, updated_ms: int) -> None:
    """Give a dataset that was just imported the time of its last change in the source."""
    dataset = get_for_update(actor, dataset_id)
    dataset.updated_ms = updated_ms
    dataset.save()


def get_for_update(actor: Actor, dataset_id: str) -> EvaluationDataset:
    """Check the actor's role, lock the dataset, and return it as it is now. It must not be in the trash."""
    actor.require(Role.DEVELOPER)
    dataset = locked(selectors.datasets(actor.project, deleted_too=True)).filter(eid=dataset_id).first()
    if dataset is None:
        raise selectors.dataset_not_found(dataset_id)
    return check_active(dataset)


def check_active(dataset: EvaluationDataset) -> EvaluationDataset:
    """Return the dataset, unless it is in the trash."""
    if dataset.deleted_at:
        raise selectors.dataset_not_found(dataset.eid).on_pages(in_trash(f"The dataset {dataset}", dataset.deleted_by))
    return dataset


def _link(actor: Actor, dataset: EvaluationDataset, experiments: Iterable[Experiment]) -> None:
    links = []
    for experiment in experiments:
        # An import may bring an experiment as deleted.
        if not (actor.is_import and experiment.deleted_at):
            check_writable(actor, experiment)
        links.append(DatasetExperiment(dataset=dataset, experiment=experiment))
    DatasetExperiment.objects.bulk_create(links, ignore_conflicts=True)


def _save_change(dataset: EvaluationDataset) -> EvaluationDataset:
    dataset.updated_ms = now_ms()
    dataset.save()
    return dataset
