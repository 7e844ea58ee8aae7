"""Stores and deletes scorers. Their experiment's lock guards them."""

from uuid import uuid4

from database.fields import now_ms
from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter
from traces.definitions import selectors
from traces.definitions.scorers import check_definition
from traces.models import Scorer, ScorerVersion
from tracking.models import Experiment
from tracking.services.experiments import check_active, get_for_update


@write_transaction()
def register_scorer(actor: Actor, experiment: Experiment, name: str, definition: str) -> ScorerVersion:
    """Store the next version of the experiment's scorer with this name."""
    scorer = get_or_create_scorer(check_active(get_for_update(actor, experiment)), name)
    return add_version(scorer, scorer.last_number + 1, definition, author=actor.name, created_ms=now_ms())


@write_transaction()
def delete_scorer(actor: Actor, experiment: Experiment, name: str, number: int | None = None) -> None:
    """Delete one version for good, or without a number the whole scorer."""
    experiment = check_active(get_for_update(actor, experiment))
    if number is None:
        selectors.get_scorer(experiment, name).delete()
    else:
        selectors.get_scorer_version(experiment, name, number).delete()


def get_or_create_scorer(experiment: Experiment, name: str, eid: str = "") -> Scorer:
    """Return the experiment's scorer with this name. The caller holds the experiment's lock."""
    if not limits.check_name("name", name, limits.MODEL_NAME).strip():
        raise InvalidParameter("Scorer name cannot be empty or contain only whitespace.")
    return experiment.scorers.get_or_create(name=name, defaults={"eid": eid or str(uuid4())})[0]


def add_version(scorer: Scorer, number: int, definition: str, *, author: str, created_ms: int) -> ScorerVersion:
    """Store a version, if it is safe to load. The caller holds the experiment's lock."""
    check_definition(definition)
    scorer.last_number = max(scorer.last_number, number)
    scorer.save()
    return scorer.versions.create(number=number, definition=definition, author=author, created_ms=created_ms)
