"""The Releases tab of a model or a prompt, and protecting an alias or a stage."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from projects.actors import Actor
from projects.models import Change
from protocol.errors import NotFound
from registry import history, labels, selectors
from registry.models import Kind, Status, Version
from registry.services import protections
from registry.views.base import (
    check_alias_case,
    get_model,
    guest_page,
    maintainer_form,
    model_context,
    model_page_url,
)
from registry.views.forms import LiftForm, ProtectForm
from registry.views.history import roll_back_context
from web.forms import done, form_page, post_data
from web.pages import paginate


@dataclass
class Release:
    """An alias or a stage, and what it loads."""

    kind: str
    name: str
    version: Version | None
    since: Change | None
    is_protected: bool
    roll_back_to: int | None


@guest_page
def overview(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    state, rollback = history.state_at(model), roll_back_context(actor, model)
    protected = set(model.protections.values_list("kind", "name"))
    loads = {(Kind.ALIAS.value, alias.name): alias.version for alias in model.aliases.select_related("version")}
    loads |= {(Kind.STAGE.value, each.stage): each for each in selectors.latest_in_stages(model, labels.ACTIVE_STAGES)}
    since = {Kind.ALIAS.value: state.aliases, Kind.STAGE.value: state.stages()}
    releases = [
        Release(
            kind,
            name,
            loads.get((kind, name)),
            since[kind].get(name),
            (kind, name) in protected,
            rollback["roll_back_to"].get(name) if kind == Kind.ALIAS else None,
        )
        for kind, name in sorted({*loads, *protected})
    ]
    requests = model.requests.order_by(Case(When(status=Status.PENDING, then=0), default=1), "-number")
    context = {"releases": releases, "page": paginate(request, requests)}
    return render(request, "registry/model_releases.html", model_context(actor, model, "releases") | rollback | context)


@maintainer_form
def protect(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    back = model_page_url(model, "releases")

    def save(alias: str, stage: str = "") -> HttpResponse:
        check_alias_case(model, alias)
        protection = protections.protect(actor, model, Kind.STAGE if stage else Kind.ALIAS, stage or alias)
        return done(request, f"{protection.label} is protected.", back)

    return form_page(
        request,
        ProtectForm(post_data(request), model, initial=request.GET.dict()),
        save,
        title=f"Protect an alias{'' if model.is_prompt else ' or a stage'} of {model}",
        consequences=[
            "To move or remove it then takes a request, which a second person approves.",
            "The version that has it cannot be deleted, and keeps its model config."
            if model.is_prompt
            else "Only a locked version can have it, and that version cannot be deleted.",
            f"The {model.subject_type} cannot be renamed or deleted until a maintainer lifts the protection.",
        ],
        submit="Protect",
        cancel_url=back,
    )


@maintainer_form
def lift(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    back = model_page_url(model, "releases")
    kind = Kind.STAGE if "stage" in request.GET else Kind.ALIAS
    if (protection := model.protections.filter(kind=kind, name=request.GET.get(kind, "")).first()) is None:
        raise NotFound(f"{model} has no such protection. It may have been lifted.")

    def save(comment: str) -> HttpResponse:
        protections.lift(actor, model, kind, protection.name, comment=comment)
        return done(request, f"{protection.label} is no longer protected.", back)

    return form_page(
        request,
        LiftForm(post_data(request)),
        save,
        title=f"Lift the protection of {protection.label}?",
        consequences=[
            "Any developer or token can then move it, with no approval.",
            "The requests that wait for it are closed.",
            "The history names you, with your reason.",
        ],
        submit="Lift",
        danger=True,
        cancel_url=back,
    )
