"""Promote: from a candidate to a version. `?model=` and `?path=` pick files, as in the artifact browser."""

from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat
from django.urls import reverse

from database.fields import parse_id
from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import shorten
from protocol.paths import clean_path
from registry.models import Model
from registry.services import promotions
from registry.views.base import check_alias_case, listed_models
from registry.views.forms import PromoteForm
from tracking import selectors as tracking
from tracking.leaderboard.verdicts import UNFINISHED_STATUSES
from tracking.models import Candidate, LoggedModelStatus, Status
from web.forms import done, form_page, post_data
from web.numbers import format_count
from web.pages import project_page

MAX_OFFERED = 12
_WARNINGS = {
    Status.FAILED.value: "This candidate failed. ",
    Status.KILLED.value: "This candidate was killed. ",
    **dict.fromkeys(UNFINISHED_STATUSES, "This candidate has not finished. "),
}


@project_page(Feature.TRACKING, Feature.REGISTRY, get=Role.DEVELOPER, post=Role.DEVELOPER)
def promote(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    candidate = tracking.get_candidate_by_iid(actor.project, iid)

    def save(source: str, model: Model | None, name: str, semver: str, alias: str, description: str) -> HttpResponse:
        if model:
            check_alias_case(model, alias)
        model_id, _, path = source.partition(":")
        owner = tracking.get_logged_model(actor.project, model_id) if model_id else candidate
        version, asked = promotions.promote(
            actor, owner, path, model or name, semver=semver, alias=alias, description=description
        )
        if asked:
            return done(
                request,
                f"Registered {version}. @{alias} is protected, so it waits for approval.",
                asked.get_absolute_url(),
            )
        return done(request, f"Registered {version}.", version.get_absolute_url())

    sources = _sources(candidate, request.GET.get("model", ""), request.GET.get("path"))
    models = listed_models(actor.project).only("name").order_by("name")
    initial = {"source": next(iter(sources)), "model": _likely_model(actor, candidate, request.GET.get("into"))}
    return form_page(
        request,
        PromoteForm(post_data(request), sources, models, initial=initial),
        save,
        title=f"Promote {shorten(candidate.name, 80)}",
        intro=_WARNINGS.get(candidate.status, "")
        + "The version keeps these files as they are now. The candidate stays in its experiment.",
        submit="Promote",
        cancel_url=reverse("tracking:candidate", args=[actor.project.path, iid]),
    )


def _sources(candidate: Candidate, model_id: str, path: str | None) -> dict[str, str]:
    """Return what can be promoted, the likeliest first, as labels by `<logged model's id, if any>:<path>`."""
    sources = {}
    logged = candidate.logged_models.filter(deleted_at=None).order_by("-created_ms", "-pk")
    picked = logged.filter(eid=model_id).first() if model_id else None
    if path is not None and (picked or not model_id):
        path = clean_path(path)
        sources[f"{model_id}:{path}"] = f"{path} in the logged model “{picked.name}”" if picked else path
    offered = list(logged[:MAX_OFFERED])
    for model in [*([picked] if picked else []), *offered]:
        state = "" if model.status == "READY" else f", {model.status.lower()}"
        sources[f"{model.eid}:"] = f"The logged model “{model.name}” ({model.eid[:10]}{state})"
    tree = Tree(candidate.package_id)
    for file in tree.files().filter(path__endswith="/MLmodel")[:MAX_OFFERED]:
        folder = file.path.rpartition("/")[0]
        sources[f":{folder}"] = f"The MLflow model in {folder}/"
    entries = tree.entries()
    sources[":"] = "All of the candidate's own files" if entries else "No files yet: the version stays open for them"
    for entry in sorted(entries, key=lambda entry: -entry.size)[:MAX_OFFERED]:
        what = (
            f"folder {entry.name}/ ({format_count(entry.file_count, 'file')}, "
            if entry.is_dir
            else f"file {entry.name} ("
        )
        sources.setdefault(f":{entry.name}", f"The {what}{filesizeformat(entry.size)})")
    # An unfinished logged model would be refused, so it is not the first choice unless it was picked.
    for model in offered:
        if model.status != LoggedModelStatus.READY and model != picked:
            sources[f"{model.eid}:"] = sources.pop(f"{model.eid}:")
    return sources


def _likely_model(actor: Actor, candidate: Candidate, asked: str | None) -> Model | None:
    """Return the model to preselect: the one asked for, or this experiment's own, or the one that it last fed."""
    models = listed_models(actor.project)
    return (
        models.filter(pk=parse_id(asked)).first()
        or models.filter(default_experiment=candidate.experiment).first()
        or models.filter(versions__candidate__experiment=candidate.experiment).order_by("-versions__public_id").first()
    )
