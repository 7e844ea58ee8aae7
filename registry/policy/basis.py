"""What a request is made or decided on: the evidence, the results of its checks, and which code made its versions.

Comparing large evaluations takes about a second, and on SQLite a write transaction holds up every other writer. So a
service calls `read_basis` before its transaction, and `refresh_basis` once it holds the model's lock.
"""

from dataclasses import dataclass

from registry import history
from registry.evidence import reviews
from registry.evidence.code import code_of
from registry.evidence.comparison import Evidence
from registry.models import ReleaseRequest
from registry.policy.checks import run_checks
from registry.policy.results import Result


@dataclass(frozen=True)
class Basis:
    evidence: Evidence
    results: list[Result]
    code: dict[str, dict[str, str]]
    model_state: tuple[object, ...]


def read_basis(request: ReleaseRequest) -> Basis:
    """Compare the request's versions as they are now, and run its checks."""
    # First, so that a change which lands during the reading is noticed.
    model_state = _model_state(request)
    evidence = reviews.present(request)
    return Basis(evidence, run_checks(request, evidence), code_of(request), model_state)


def refresh_basis(request: ReleaseRequest, basis: Basis) -> Basis:
    """Return the basis, or read it again if the model has changed since. The caller holds the model's lock.

    That lock does not cover metrics and scores. One that arrives meanwhile counts as logged just after this step.
    """
    return basis if _model_state(request) == basis.model_state else read_basis(request)


def _model_state(request: ReleaseRequest) -> tuple[object, ...]:
    """Return a value that changes with every write to the model, since each adds to its history."""
    last_entry = history.entries(request.model).values_list("pk", flat=True).first()
    return last_entry, request.version, request.holders, request.policies
