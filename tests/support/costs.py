"""Calls to models, and what their traces add up to."""

import json

from tests.support.traces import export, new_id, span
from traces import jobs, records
from traces.models import TraceMetadata


def call(model="gpt-4o-mini", provider=None, *, input=1000, output=100, **more):
    """Return the attributes of a call, as MLflow's client sets them."""
    usage = {"input_tokens": input, "output_tokens": output, "total_tokens": input + output} | more
    names = {records.MODEL: model, records.PROVIDER: provider}
    return {records.USAGE: usage} | {key: name for key, name in names.items() if name}


def log_call(api, attributes, **options):
    """Log a trace of one span, and return its id."""
    export(api, span(trace_id := new_id(), attributes=attributes, **options))
    return trace_id


def cost_of(trace_id):
    """Return the trace's cost, and the number of its calls without a price."""
    metadata = dict(TraceMetadata.objects.filter(owner__eid=trace_id).values_list("key", "value"))
    total = json.loads(metadata.get(records.TRACE_COST, "{}")).get("total_cost")
    return total, metadata.get(records.UNPRICED_CALLS)


def finish_repricing():
    while jobs.reprice_traces.run() is not None:
        pass
