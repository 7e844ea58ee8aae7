"""Takes the links that the MLflow client prints, `<tracking URI>/#/experiments/1/runs/<run id>`, to their page.

A browser keeps what follows the `#` to itself. So the tracking URI answers with a script that sends it on.
"""

from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import NoReverseMatch, reverse

from projects.actors import Actor
from projects.api.base import UnknownProjectRoute, unknown_route
from projects.models import Feature
from projects.views.base import project_page
from projects.views.middleware import POLICY
from protocol import limits
from registry import selectors as registry
from tracking import selectors


def tracking_uri_page(request: HttpRequest, project: str) -> HttpResponseBase:
    """It lies under /api/, where there is no session. It reads nothing, so it is the same for any project."""
    if request.method not in ("GET", "HEAD"):
        return UnknownProjectRoute.as_view()(request, project=project)
    try:
        target = reverse("tracking:client_link", args=[project])
    except NoReverseMatch:
        return unknown_route(request)
    page = render_to_string("tracking/client_link.html", {"target": target})
    return HttpResponse(page, headers={"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"})


@project_page()
def follow_link(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = actor.project
    segments = [unquote(each) for each in request.GET.get("to", "").partition("?")[0].strip("#/").split("/")]
    actor.require_feature(Feature.REGISTRY if segments[0] == "models" else Feature.TRACKING)
    for segment in segments:
        limits.check_text("link", segment, limits.URI)
    match segments:
        case ["experiments", _, "runs", run_id, *_]:
            return redirect("tracking:candidate", project.path, selectors.get_candidate(project, run_id).iid)
        case ["experiments", _, "models", model_id, *_]:
            logged = selectors.get_logged_model(project, model_id)
            if logged.candidate:
                return redirect("tracking:candidate", project.path, logged.candidate.iid)
            return redirect("tracking:experiment", project.path, logged.experiment.number)
        case ["experiments", number, *_]:
            return redirect("tracking:experiment", project.path, selectors.get_experiment(project, number).number)
        case ["models", *name, "versions", number] if name:
            version = registry.get_version(project, "/".join(name), number)
            return redirect("registry:version", project.path, version.model_id, version.public_id)
        case ["models"]:
            return redirect("registry:models", project.path)
        case ["models", *name]:
            return redirect("registry:model", project.path, registry.get_model(project, "/".join(name)).pk)
    return redirect("tracking:experiments", project.path)
