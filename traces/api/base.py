"""What the trace routes of MLflow 2 and 3 share."""

from collections.abc import Callable, Iterable, Sequence

from django.urls import register_converter
from django.urls.converters import StringConverter
from msgspec import Struct

from projects.actors import Actor
from protocol import limits
from protocol.messages import Reply, Required, Search, reply
from traces import records, selectors, values
from traces.models import Trace
from traces.search import schema_for
from tracking import selectors as tracking
from tracking.models import Experiment
from tracking.selectors import Scope
from web.api import paging
from web.api.routing import EndpointView

Render = Callable[[records.TraceInfo, int], Reply]


class TraceId(StringConverter):
    """Matches a trace's id, but not the names of the routes beside it, so that one that is not served says so."""

    regex = r"(?!(?:metrics|calculate-filter-correlation)$)[^/]+"


register_converter(TraceId, "trace")


class TraceRequest(Struct, kw_only=True):
    trace_id: Required


class LenientTextView(EndpointView):
    """Replaces text that cannot be stored, where a refusal would lose a trace or an evaluation's scores.

    Clients send these in the background. A preview or a scorer's error may hold a NUL, or half of a character.
    """

    def read_body(self) -> bytes:
        return values.replace_unstorable(super().read_body())


def render_infos(found: Sequence[Trace], render: Render, experiments: Iterable[Experiment] = ()) -> list[Reply]:
    """Render each trace's info. A caller that has all their `experiments` saves a query."""
    infos = selectors.trace_infos(found)
    experiments = experiments or Experiment.objects.filter(pk__in={trace.experiment_id for trace in found})
    numbers = {each.pk: each.number for each in experiments}
    return [render(info, numbers[trace.experiment_id]) for trace, info in zip(found, infos, strict=True)]


def search(actor: Actor, experiment_ids: Sequence[str | int], request: Search, render: Render) -> Reply:
    size = paging.page_size(request.max_results, default=100, maximum=limits.TRACE_PAGE)
    experiments = tracking.experiments_numbered(actor.project, experiment_ids, Scope.ACTIVE)
    traces = selectors.traces_in(experiments)
    matching = schema_for(actor.project, request.filter).search(traces, request.filter, request.order_by)
    found, token = paging.page(actor, matching, size, request)
    return reply(traces=render_infos(found, render, experiments), next_page_token=token)
