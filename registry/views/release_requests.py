"""Asking for a release, and the page on which a second person reviews it."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import NotFound
from registry import selectors
from registry.models import Kind, Model, ReleaseRequest, Status
from registry.services import guards, release_requests
from registry.views.base import developer_form, get_model, model_context, model_page_url, versions_of
from registry.views.comparison import comparison, template_comparison
from registry.views.forms import RequestForm, ReviewForm
from web.forms import Save, done, form_page, post_data
from web.pages import project_page

MAX_CHOICES = 200


@developer_form
def new(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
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
        return done(request, "Send this page to a second person, who can approve it.", made.get_absolute_url())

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


@project_page(Feature.REGISTRY, post=Role.DEVELOPER)
def review(request: HttpRequest, actor: Actor, number: int, **address: Any) -> HttpResponse:
    """Show a request with both versions side by side, and approve, reject or withdraw it."""
    model = get_model(actor, **address)
    if (asked := model.requests.filter(number=number).first()) is None:
        raise NotFound(f"{model} has no such request.")

    def save(decision: str, comment: str) -> HttpResponse:
        services: dict[str, Callable[..., ReleaseRequest]] = {
            "approve": release_requests.approve,
            "reject": release_requests.reject,
            "withdraw": release_requests.withdraw,
        }
        services[decision](actor, asked, comment=comment)
        return redirect(request.path)

    numbers = _compared_numbers(asked)
    versions = [selectors.find_version(model, each) for each in numbers]
    context: dict[str, Any] = {
        **model_context(actor, model, "releases"),
        "asked": asked,
        "is_pending": asked.status == Status.PENDING,
        "sides": list(zip(("Before", "After"), numbers, versions, strict=True)),
        "is_comparable": all(version or not each for each, version in zip(numbers, versions, strict=True)),
        "outranked_by": _outranked_by(asked),
        "why_not_review": release_requests.why_not_review(actor, asked),
        "may_withdraw": release_requests.may_withdraw(actor, asked),
    }
    form = ReviewForm(post_data(request))
    context |= (template_comparison if model.is_prompt else comparison)(*versions)
    return form_page(request, form, save, "registry/request.html", **context)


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


def _compared_numbers(asked: ReleaseRequest) -> tuple[int | None, int | None]:
    """Return the version that is replaced and the one that replaces it. In a stage, the highest version counts."""
    if asked.name in asked.holders:
        return _highest_other(asked, asked.name), asked.version
    [left] = asked.holders
    return asked.version, _highest_other(asked, left)


def _highest_other(asked: ReleaseRequest, name: str) -> int | None:
    return max((each for each in asked.holders.get(name, []) if each != asked.version), default=None)


def _outranked_by(asked: ReleaseRequest) -> int | None:
    if asked.kind == Kind.ALIAS or asked.archive_existing:
        return None
    highest = _highest_other(asked, asked.name)
    return highest if highest and highest > (asked.version or 0) else None
