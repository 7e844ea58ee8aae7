"""The Releases tab of a model or a prompt: protecting an alias or a stage, asking for a release, and reviewing it."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Change
from protocol.errors import NotFound
from registry import history, labels, selectors
from registry.models import Kind, Model, Status, Version
from registry.services import guards, protections, release_requests
from registry.views.base import (
    check_alias_case,
    developer_form,
    get_model,
    get_protection,
    guest_page,
    maintainer_form,
    model_context,
    model_page_url,
    versions_of,
)
from registry.views.forms import LiftForm, ProtectForm, RequestForm
from registry.views.history import asked_message, roll_back_context
from web.forms import Save, done, form_page, post_data
from web.pages import paginate

MAX_CHOICES = 200
MAX_REMOVED = 10


@dataclass
class Release:
    """An alias or a stage, and what it loads."""

    kind: str
    name: str
    version: Version | None
    since: Change | None
    is_protected: bool
    roll_back_to: int | None
    why_no_roll_back: str


@guest_page
def overview(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    state, rollback = history.state_at(model), roll_back_context(model)
    protected = set(model.protections.values_list("kind", "name"))
    loads = {(Kind.ALIAS.value, alias.name): alias.version for alias in model.aliases.select_related("version")}
    loads |= {(Kind.STAGE.value, each.stage): each for each in selectors.latest_in_stages(model, labels.ACTIVE_STAGES)}
    since = {Kind.ALIAS.value: state.removed | state.aliases, Kind.STAGE.value: state.stages()}
    current = {*loads, *protected}
    removed = [name for name in reversed(state.removed) if (Kind.ALIAS.value, name) not in current]
    releases = [
        Release(
            kind,
            name,
            loads.get((kind, name)),
            since[kind].get(name),
            (kind, name) in protected,
            rollback["roll_back_to"].get(name) if kind == Kind.ALIAS else None,
            rollback["why_no_roll_back"].get(name, "") if kind == Kind.ALIAS else "",
        )
        for kind, name in [*sorted(current), *((Kind.ALIAS.value, name) for name in removed[:MAX_REMOVED])]
    ]
    requests = model.requests.order_by(Case(When(status=Status.PENDING, then=0), default=1), "-number")
    context = {"releases": releases, "more_removed": len(removed[MAX_REMOVED:]), "page": paginate(request, requests)}
    context["protections"] = model.protections.all()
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
    protection = get_protection(request, model)

    def save(comment: str) -> HttpResponse:
        protections.lift(actor, model, Kind(protection.kind), protection.name, comment=comment)
        return done(request, f"{protection.label} is no longer protected.", back)

    return form_page(
        request,
        LiftForm(post_data(request)),
        save,
        title=f"Lift the protection of {protection.label}?",
        consequences=[
            "Any developer or token can then move it, with no approval.",
            "The requests that wait for it are closed" + (", and its policy is lost." if protection.policy else "."),
            "The history names you, with your reason.",
        ],
        submit="Lift",
        danger=True,
        cancel_url=back,
    )


@developer_form
def new_request(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    """Ask to move the alias in `?alias=`, or else to change a stage. The API's other arguments fill in the form."""
    model, alias = get_model(actor, **address), request.GET.get("alias", "")
    if (alias or model.is_prompt) and not guards.is_protected(model, Kind.ALIAS, alias):
        raise NotFound(f"{model} protects no such alias, so it needs no request.")

    def save(version: str, comment: str, stage: str = "", archive_existing_versions: bool = False) -> HttpResponse:
        made = release_requests.create_request(
            actor,
            model,
            Kind.ALIAS if alias else Kind.STAGE,
            alias or stage,
            None if version == RequestForm.REMOVE else selectors.get_version(actor.project, model.name, version),
            archive_existing=archive_existing_versions,
            comment=comment,
        )
        return done(request, asked_message(actor, made, comment), made.get_absolute_url())

    initial = request.GET.dict() | ({"version": RequestForm.REMOVE} if "remove" in request.GET else {})
    versions = versions_of(actor, model)
    fixed = versions if model.is_prompt else versions.exclude(package=None)
    offered = {*fixed[:MAX_CHOICES], *versions.filter(number=parse_id(initial.get("version")))}
    return form_page(
        request,
        RequestForm(post_data(request), offered, alias, initial=initial),
        save,
        title=f"Ask to move @{alias} of {model}" if alias else f"Ask to change a stage of {model}",
        intro="Nothing changes until a second person approves."
        + ("" if model.is_prompt else " Only a locked version can be released."),
        submit="Ask",
        cancel_url=model_page_url(model, "releases"),
    )


def redirect_if_protected(request: HttpRequest, actor: Actor, model: Model, save: Save) -> Save:
    """Wrap a form's `save`, so that a change to something protected leads to the request for it, filled in."""

    def attempt(**fields: Any) -> HttpResponse:
        try:
            return save(**fields)
        except guards.Protected as refusal:
            messages.warning(request, refusal.cause)
            return redirect(
                reverse(model.route_name("new_request"), args=[actor.project.path, model.pk], query=refusal.arguments)
            )

    return attempt
