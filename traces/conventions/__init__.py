"""What the attributes of OpenTelemetry, OpenInference, OpenLLMetry and other libraries mean in MLflow's terms.

In each table of keys, the first that a span has decides.
"""

from protocol.body_limits import FieldBudget
from traces import records
from traces.conventions import calls, contents, span_types
from traces.conventions.tags import resource_tags, trace_metadata, trace_tags

__all__ = ["resource_tags", "trace_metadata", "trace_tags", "translate"]


def translate(span: records.Span, budget: FieldBudget | None) -> records.Span:
    """Add the attributes of MLflow's that the span lacks, from those of other libraries, and return it."""
    attributes = span.attributes
    if span.type == "UNKNOWN" and (span_type := span_types.read(attributes)):
        attributes[records.TYPE] = span_type
    for key, value in contents.read(span, budget).items():
        attributes.setdefault(key, value)
    for key, value in calls.read(attributes).items():
        attributes.setdefault(key, value)
    return span
