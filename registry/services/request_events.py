"""Stores each step of a release request, with what its author had before them."""

import msgspec

from projects.actors import Actor
from registry.evidence import reviews
from registry.evidence.code import code_of
from registry.evidence.comparison import Evidence
from registry.models import EventKind, ReleaseRequest
from registry.policy import checks


def add_event(actor: Actor, request: ReleaseRequest, kind: EventKind, comment: str, evidence: Evidence | None) -> None:
    """Add an event. With evidence, the checks' results and the versions' code are stored too."""
    request.events.create(
        kind=kind,
        author=actor.name,
        user_id=actor.user_id,
        token_id=actor.token_id,
        comment=comment,
        evidence=reviews.to_json(evidence) if evidence else None,
        checks=msgspec.to_builtins(checks.run_checks(request, evidence)) if evidence else [],
        code=code_of(request) if evidence else None,
    )
