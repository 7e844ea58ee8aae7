"""Gives a trace the package for its attachments."""

from database.transactions import write_transaction
from packages_app.models import PackageType
from projects.actors import Actor
from traces.models import Trace
from traces.services import claims
from tracking.services.packages import generic_package_name, package_of


@write_transaction()
def ensure_trace_package(actor: Actor, trace_id: str) -> int:
    """The id of the package for its attachments: the images, sounds and documents that its spans refer to."""
    return trace_package(actor, claims.claim(actor, trace_id))


def trace_package(actor: Actor, trace: Trace) -> int:
    """For a trace whose lock the caller holds."""
    return package_of(actor, trace, PackageType.ML_MODEL, generic_package_name(trace.experiment), trace.eid)
