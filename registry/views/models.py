"""The list of models, and a model with its card, versions and candidates."""

from typing import Any

from django.db.models import Count, Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound
from registry import selectors
from registry.models import Model
from registry.services import guards, models
from registry.views import snippets
from registry.views.base import (
    client_uri,
    developer_form,
    get_model,
    guest_page,
    list_page,
    listed_models,
    model_context,
    model_page_url,
    search_filter,
    versions_of,
)
from registry.views.figures import score_columns
from registry.views.forms import ModelCardForm
from registry.views.mlmodel import read_mlmodel
from tracking import selectors as tracking
from tracking.leaderboard.objectives import goals_for
from tracking.selectors import Scope
from tracking.views.board import Board
from tracking.views.export import board_rows
from tracking.workspace.view import View
from web.csv_files import csv_response
from web.forms import confirm, done, form_page, post_data
from web.numbers import format_count
from web.pages import paginate, project_page, search_text


@guest_page
def model_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = listed_models(actor.project)
    if query := search_text(request):
        found = found.filter(search_filter(query))
    found = found.annotate(version_count=Count("versions", filter=Q(versions__deleted_at=None))).prefetch_related(
        Prefetch("versions", selectors.versions(actor.project).order_by("-number")[:1], to_attr="latest")
    )
    label = "Search by name, description or alias"
    return list_page(request, actor, found, is_prompt=False, title="Model Registry", search_label=label)


@guest_page
def card(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    model = get_model(actor, pk)
    aliases = list(model.aliases.select_related("version"))
    context: dict[str, Any] = {"aliases": aliases, "latest": versions_of(actor, model).first()}
    if release := snippets.released(model):
        mlmodel = read_mlmodel(selectors.version_tree(release.version))
        context |= {"release": release, "code": snippets.model_code(release, mlmodel)}
    return _render_tab(request, actor, model, "card", tags=model.tags.values_list("key", "value"), **context)


@guest_page
def version_list(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    model = get_model(actor, pk)
    found = versions_of(actor, model).select_related("candidate").prefetch_related("aliases")
    page = paginate(request, found)
    keys, scores = score_columns(list(page))
    return _render_tab(
        request, actor, model, "versions", page=page, keys=keys, rows=list(zip(page, scores, strict=True))
    )


@project_page(Feature.TRACKING, Feature.REGISTRY)
def candidate_list(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    model = get_model(actor, pk)
    board = _board(request, actor, model)
    context = {"board": board, "has_rows": board.candidates.exists(), "quoted_experiment": repr(board.experiment.name)}
    return _render_tab(request, actor, model, "candidates", **context)


@project_page(Feature.TRACKING, Feature.REGISTRY)
def export_candidates(request: HttpRequest, actor: Actor, pk: int) -> HttpResponseBase:
    model = get_model(actor, pk)
    return csv_response(board_rows(_board(request, actor, model)), model.name)


@developer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(name: str, description: str) -> HttpResponse:
        model = models.create_model(actor, name, description=description)
        return done(request, f"Created {model}.", model.get_absolute_url())

    back = reverse("registry:models", args=[actor.project.path])
    return form_page(
        request, ModelCardForm(post_data(request)), save, title="New model", submit="Create", cancel_url=back
    )


@developer_form
def edit(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    model = get_model(actor, pk)
    back = model.get_absolute_url()

    def stored() -> dict[str, str]:
        current = models.get_for_update(actor, model)
        return {"name": current.name, "description": current.description}

    def save(name: str | None = None, description: str | None = None) -> HttpResponse:
        if name is not None:
            models.rename_model(actor, model, name)
        if description is not None:
            models.update_model(actor, model, description=description)
        return done(request, "Saved.", back)

    form = ModelCardForm(post_data(request), initial={"name": model.name, "description": model.description})
    form.fields["name"].help_text = "After a rename, code that loads the model by its old name stops working."
    if model.protections.exists():
        form.fields["name"].help_text = "It cannot be renamed while it has protections. See its Releases tab."
        form.fields["name"].widget.attrs["readonly"] = True
    return form_page(request, form, save, stored=stored, title=f"Edit {model}", submit="Save", cancel_url=back)


@developer_form
def delete(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)

    def save() -> HttpResponse:
        models.delete_model(actor, model)
        back = reverse(f"registry:{model.subject_type}s", args=[actor.project.path])
        return done(request, f"Moved {model} to the trash.", back)

    also = " and its aliases"
    if model.default_experiment:
        own = tracking.candidates(actor.project, Scope.ACTIVE).filter(experiment=model.default_experiment)
        also = f", its aliases, and {format_count(own.count(), 'candidate')} in its own experiment"
    return confirm(
        request,
        save,
        f"It goes to the trash with {format_count(versions_of(actor, model).count(), 'version')}{also}.",
        f"Code that loads {client_uri(model)} stops working.",
        "It can be restored from the trash until a maintainer purges it.",
        check=lambda: guards.check_unprotected(model, "delete"),
        releases_url=model_page_url(model, "releases"),
        title=f"Delete {model}?",
        submit=f"Delete {model.subject_type}",
        cancel_url=model.get_absolute_url(),
    )


def _render_tab(request: HttpRequest, actor: Actor, model: Model, tab: str, **context: Any) -> HttpResponse:
    return render(request, f"registry/model_{tab}.html", context | model_context(actor, model, tab))


def _board(request: HttpRequest, actor: Actor, model: Model) -> Board:
    """Return the leaderboard of the model's own experiment, with the candidates elsewhere that a version came from."""
    if (experiment := model.default_experiment) is None:
        raise NotFound(f"{model} has no experiment of its own.")
    versions = versions_of(actor, model).exclude(candidate=None)
    own = Q(experiment=experiment) | Q(pk__in=versions.values("candidate"))
    board = Board(View.parse(request.GET), experiment, tracking.candidates(actor.project, Scope.ACTIVE).filter(own))
    if board.saved_objective is None:
        # The model's own experiment is often empty, so rank as the experiment of its newest version does.
        elsewhere = versions.exclude(candidate__experiment=experiment).values("candidate__experiment")
        fed_by = tracking.experiments(actor.project).filter(pk__in=elsewhere[:1]).first()
        board.goals = goals_for(fed_by or experiment)
    return board
