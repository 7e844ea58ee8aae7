"""Takes the links that the client prints, `<base URL>/<entity>/<project>/runs/<id>`, to their page."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import NoReverseMatch, reverse

from projects.actors import Actor
from projects.models import Feature
from protocol import limits
from protocol.errors import NotFound, shorten
from tracking import artifacts
from tracking.models import Experiment
from wandb_api import runs
from web.pages import View, project_page


def to_pages(otherwise: View) -> View:
    """Make a view that sends a browser on to `follow_link`. There is no session under /api/, so it reads nothing."""

    def view(request: HttpRequest, project: str, rest: str) -> HttpResponseBase:
        try:
            if request.method in ("GET", "HEAD") and "HTTP_AUTHORIZATION" not in request.META:
                return redirect(reverse("wandb:link", args=[project], query={"to": rest}))
        except NoReverseMatch:
            pass
        return otherwise(request, project=project)

    return view


@project_page(Feature.TRACKING)
def follow_link(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Redirect to our page for the address that `?to=` holds."""
    project = actor.project
    match limits.check_text("link", request.GET.get("to", ""), limits.URI).strip("/").split("/"):
        case ["authorize" | "settings"]:
            return redirect("projects:account")
        case [_, name, "runs", run_id, *_]:
            return redirect("tracking:candidate", project.path, runs.get_candidate(project, name, run_id).iid)
        case [_, name, "artifacts", _, collection, label, *_] if not runs.is_registry(name):
            found = _experiment(actor, name).collections.filter(name=collection).first()
            if artifact := found and artifacts.find_version(found, label):
                return redirect(artifact)
            raise artifacts.artifact_not_found()
        case ["registry" | "orgs", *_]:
            return redirect("registry:models", project.path)
        case [_, name, *_]:
            if runs.is_registry(name) or name == "registry":
                return redirect("registry:models", project.path)
            return redirect("tracking:experiment", project.path, _experiment(actor, name).number)
    return redirect("tracking:experiments", project.path)


def _experiment(actor: Actor, name: str) -> Experiment:
    if found := runs.find_experiment(actor.project, name):
        return found
    raise NotFound(f"This project has no experiment {shorten(name)}. It may have been renamed or deleted.")
