"""A trace's `traces.json`. No such file is kept: its spans are stored like all others, and it is made up from them."""

import re
from dataclasses import dataclass

from projects.actors import Actor
from protocol import body_limits
from protocol.errors import InvalidParameter, NotFound
from traces import selectors
from traces.models import Trace
from traces.services import spans
from traces.wire import span_files


@dataclass(frozen=True)
class SpanFile:
    PATH = span_files.NAME

    trace: Trace

    def exists(self) -> bool:
        return self.trace.span_count > 0

    def read(self, user_agent: str) -> bytes:
        """Return the JSON in the form that this client reads."""
        if not (found := selectors.spans_of(self.trace)):
            raise NotFound(f"The trace {self.trace.eid} has no spans yet.")
        is_old = re.match(r"mlflow-python-client/[12]\.", user_agent)
        return span_files.write(self.trace.eid, found, for_mlflow_2=bool(is_old))

    def write(self, actor: Actor, content: bytes) -> None:
        """Add to the spans that the trace has, since those may be another process's."""
        body_limits.check_json(content)
        spans.add_spans(actor, self.trace.eid, span_files.read(content, body_limits.FieldBudget()))

    def delete(self) -> None:
        raise InvalidParameter("A trace's spans go only with the trace. Use traces/delete-traces.")
