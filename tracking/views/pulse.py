"""Tells an open page whether anything was logged to what it shows, so that it reloads only then."""

import hashlib
import time
from collections.abc import Collection
from urllib.parse import urlencode

from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from tracking import selectors
from tracking.models import Candidate
from tracking.nesting import SHOWN_GENERATIONS, descendants
from tracking.sql.candidates import ACTIVITY_PRECISION
from web.api.responses import json_response
from web.pages import project_page


@project_page(Feature.TRACKING)
def pulse(request: HttpRequest, actor: Actor) -> HttpResponse:
    numbers, iids = (list(map(parse_id, request.GET.getlist(name))) for name in ("experiment", "c"))
    return json_response(state_of(actor, numbers, iids))


def live_context(actor: Actor, numbers: Collection[int] = (), iids: Collection[int] = ()) -> dict[str, str]:
    """Return what tracking/parts/live.html takes to follow these. Call it before reading them."""
    query = urlencode({"experiment": sorted(numbers), "c": sorted(iids)}, doseq=True)
    return {
        "url": f"{reverse('tracking:pulse', args=[actor.project.path])}?{query}",
        "state": state_of(actor, numbers, iids),
    }


def state_of(actor: Actor, numbers: Collection[int], iids: Collection[int]) -> str:
    """Return a text that changes after every write. It reads one index, and no metric."""
    watched: list[QuerySet[Candidate]] = []
    if numbers:
        experiments = list(selectors.experiments_numbered(actor.project, numbers).values_list("pk", flat=True))
        watched.append(Candidate.objects.filter(experiment__in=experiments, deleted_at=None))
    if iids:
        own = list(selectors.candidates(actor.project).filter(iid__in=iids).values_list("pk", flat=True))
        watched.append(Candidate.objects.filter(pk__in=[*own, *descendants(own, generations=SHOWN_GENERATIONS)]))
    groups = [
        row
        for rows in watched
        for row in rows.values_list("experiment", "deleted_at", "status").annotate(
            count=Count("*"), last=Max("last_activity_at")
        )
    ]
    # A write that follows another so closely leaves no mark of its own.
    if any(abs(timezone.now() - last) < 1.2 * ACTIVITY_PRECISION for *_, last in groups):
        return f"busy {time.time()}"
    return hashlib.blake2b(repr(sorted(map(repr, groups))).encode(), digest_size=8).hexdigest()
