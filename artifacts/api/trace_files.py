"""A trace's `traces.json`. No such file is kept: its spans are stored like all others, and it is made up from them."""

import re

from django.http import HttpRequest, HttpResponse

from projects.actors import Actor
from protocol import census
from protocol.errors import NotFound
from protocol.traces import span_files
from traces import selectors
from traces.models import Trace
from traces.services import spans


def download(request: HttpRequest, trace: Trace) -> HttpResponse:
    if not (found := selectors.spans_of(trace)):
        raise NotFound(f"The trace {trace.eid} has no spans yet.")
    is_old = re.match(r"mlflow-python-client/[12]\.", request.headers.get("User-Agent", ""))
    content = span_files.write(trace.eid, found, for_mlflow_2=bool(is_old))
    headers = {"Content-Length": len(content), "X-Content-Type-Options": "nosniff", "Vary": "User-Agent"}
    return HttpResponse(content, "application/json", headers=headers)


def upload(actor: Actor, trace: Trace, content: bytes) -> None:
    """It adds to the spans that the trace has, since those may be another process's."""
    census.check_json(content)
    spans.add_spans(actor, trace.eid, span_files.read(content))
