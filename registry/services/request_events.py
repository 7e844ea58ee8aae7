"""Stores each step of a release request, with what its author had before them."""

import msgspec

from projects.actors import Actor
from registry.evidence import reviews
from registry.models import EventKind, ReleaseRequest
from registry.policy.basis import Basis


def add_event(actor: Actor, request: ReleaseRequest, kind: EventKind, comment: str, basis: Basis | None = None) -> None:
    """Add an event. One that asks or decides also stores its basis."""
    request.events.create(
        kind=kind,
        author=actor.name,
        user_id=actor.user_id,
        token_id=actor.token_id,
        comment=comment,
        evidence=reviews.to_json(basis.evidence) if basis else None,
        checks=msgspec.to_builtins(basis.results) if basis else [],
        code=basis.code if basis else None,
    )
