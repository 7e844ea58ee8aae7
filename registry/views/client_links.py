"""Takes the links that the MLflow client prints, `<tracking URI>/#/experiments/1/runs/<run id>`, to their page.

A browser keeps what follows the `#` to itself. So the tracking URI answers with a script that sends it on.
"""

from urllib.parse import parse_qsl, unquote

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import NoReverseMatch, reverse

from projects.actors import Actor
from projects.models import Feature
from protocol import limits
from protocol.errors import NotFound, shorten
from registry import selectors as registry
from traces import selectors as trace_selectors
from tracking import selectors
from web.api.base import UnknownProjectRoute, unknown_route
from web.middleware import CONTENT_SECURITY_POLICY
from web.pages import project_page

MAX_FRAMED = 50


def tracking_uri_page(request: HttpRequest, project: str) -> HttpResponseBase:
    """Answer a browser that opens the tracking URI. There is no session under /api/, so this reads nothing."""
    if request.method not in ("GET", "HEAD"):
        return UnknownProjectRoute.as_view()(request, project=project)
    try:
        target = reverse("registry:client_link", args=[project])
    except NoReverseMatch:
        return unknown_route(request)
    page = render_to_string("registry/client_link.html", {"target": target})
    return HttpResponse(
        page, headers={"Content-Security-Policy": CONTENT_SECURITY_POLICY, "X-Content-Type-Options": "nosniff"}
    )


def notebook_frame(request: HttpRequest, project: str) -> HttpResponseBase:
    """Serve the frame that the client puts under a notebook's cell. Any site may embed it, so it only links."""
    if request.method not in ("GET", "HEAD"):
        return UnknownProjectRoute.as_view()(request, project=project)
    try:
        eids = request.GET.getlist("trace_id")[:MAX_FRAMED]
        context = {
            "traces": [(eid, reverse("traces:trace", args=[project, eid])) for eid in eids],
            "experiments_url": reverse("tracking:experiments", args=[project]),
        }
    except NoReverseMatch:
        return unknown_route(request)
    headers = {
        "Content-Security-Policy": CONTENT_SECURITY_POLICY.replace("; frame-ancestors 'none'", ""),
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(render_to_string("traces/notebook.html", context), headers=headers)


@project_page()
def follow_link(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Redirect to our page for the address in MLflow's UI that `?to=` holds."""
    project = actor.project
    path, _, query_string = request.GET.get("to", "").partition("?")
    segments, query = [unquote(each) for each in path.strip("#/").split("/")], dict(parse_qsl(query_string))
    if segments[0] == "experiments" and segments[2:3] == ["prompts"]:
        del segments[:2]
    actor.require_feature(Feature.REGISTRY if segments[0] in ("models", "prompts") else Feature.TRACKING)
    for segment in (*segments, *query.values()):
        limits.check_text("link", segment, limits.URI)
    if segments[0] == "experiments" and (eid := query.get("selectedEvaluationId") or query.get("selectedTraceId")):
        segments = ["traces", eid]
    match segments:
        case ["traces", eid] | ["experiments", _, "traces", eid]:
            return redirect("traces:trace", project.path, trace_selectors.get_trace(project, eid).eid)
        case ["experiments", number, "traces"]:
            return redirect("traces:traces", project.path, selectors.get_experiment(project, number).number)
        case ["experiments", _, "evaluation-runs"] if run_id := query.get("selectedRunUuid"):
            return redirect("traces:candidate_traces", project.path, selectors.get_candidate(project, run_id).iid)
        case ["experiments", _, "runs", run_id, "traces" | "evaluations"]:
            return redirect("traces:candidate_traces", project.path, selectors.get_candidate(project, run_id).iid)
        case ["prompts"]:
            return redirect("registry:prompts", project.path)
        case ["prompts", name]:
            if (prompt := registry.models(project).filter(name=name, is_prompt=True).first()) is None:
                raise NotFound(f"This project has no prompt {shorten(name)}. It may be in the trash.")
            asked = query.get("promptVersion")
            return redirect(registry.get_version(project, name, asked) if asked else prompt)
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
            return redirect(registry.get_version(project, "/".join(name), number))
        case ["models"]:
            return redirect("registry:models", project.path)
        case ["models", *name]:
            return redirect(registry.get_model(project, "/".join(name)))
    return redirect("tracking:experiments", project.path)
