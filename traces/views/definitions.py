"""The pages that list a project's stored scorers and label schemas. Clients make and change them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound
from traces.definitions import selectors
from traces.definitions.label_inputs import input_of
from traces.definitions.scorers import summarize
from traces.models import Scorer
from tracking import selectors as tracking
from tracking.selectors import Scope
from web.pages import paginate, project_page


@project_page(Feature.TRACKING)
def scorers(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = paginate(request, selectors.latest_scorer_versions(tracking.experiments(actor.project, Scope.ACTIVE)))
    rows = [(version, summarize(version.definition)) for version in page]
    return render(request, "traces/datasets/scorers.html", {"section": "datasets", "page": page, "rows": rows})


@project_page(Feature.TRACKING)
def scorer(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    found = (
        Scorer.objects.filter(experiment__project=actor.project, pk=parse_id(pk)).select_related("experiment").first()
    )
    if found is None:
        raise NotFound("This project has no such scorer. It may have been deleted.")
    page = paginate(request, found.versions.order_by("-number"), size=10)
    context = {"scorer": found, "page": page, "rows": [(version, summarize(version.definition)) for version in page]}
    return render(request, "traces/datasets/scorer.html", {"section": "datasets", **context})


@project_page(Feature.TRACKING)
def label_schemas(request: HttpRequest, actor: Actor) -> HttpResponse:
    active = selectors.label_schemas_in(actor.project).filter(experiment__deleted_at=None)
    page = paginate(request, active.order_by("experiment__number", "name"))
    rows = [(schema, input_of(schema)) for schema in page]
    return render(request, "traces/datasets/label_schemas.html", {"section": "datasets", "page": page, "rows": rows})
