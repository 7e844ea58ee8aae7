"""The pages that change a protection's policy, add a check to it, and roll back in an emergency."""

import re
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from msgspec.structs import replace

from projects.actors import Actor
from protocol.errors import NotFound
from registry import selectors
from registry.models import Kind, Protection
from registry.policy.emergencies import rollback_target
from registry.services import emergencies, policies
from registry.views.base import get_model, get_protection, maintainer_form, model_page_url
from registry.views.policy_forms import CHECK_FORMS, EmergencyForm, PolicyForm, policy_values
from web.forms import done, form_page, post_data


@maintainer_form
def edit(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    protection, back = get_protection(request, model), model_page_url(model, "releases")
    label = (Kind(protection.kind), protection.name)

    def save(comment: str, **changed: Any) -> HttpResponse:
        policy = policies.get_for_update(actor, model, *label).rules
        if "approvers" in changed:
            changed["approvers"] = policies.find_approvers(re.findall(r"[^\s,;]+", changed["approvers"]), policy)
        if "checks" in changed:
            changed["checks"] = tuple(each for each in policy.checks if each.id in changed["checks"])
        policies.set_policy(actor, model, *label, replace(policy, **changed), comment=comment)
        return done(request, f"The policy of {protection.label} is saved.", back)

    return form_page(
        request,
        PolicyForm(post_data(request), protection),
        save,
        stored=lambda: policy_values(policies.get_for_update(actor, model, *label)),
        title=f"The policy of {protection.label} of {model}",
        intro=_effect_on_requests(protection),
        submit="Save",
        cancel_url=back,
    )


@maintainer_form
def add_check(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    """Add a check of the kind in `?check=`."""
    model = get_model(actor, **address)
    protection, back = get_protection(request, model), model_page_url(model, "releases")
    kinds = {kind: each for kind, each in CHECK_FORMS.items() if each.check.fits_prompts or not model.is_prompt}
    if (form_class := kinds.get(request.GET.get("check", "tag"))) is None:
        raise NotFound("There is no such kind of check.")

    def save(**fields: Any) -> HttpResponse:
        policies.add_check(actor, model, Kind(protection.kind), protection.name, form_class.check(**fields))
        return done(request, f"The policy of {protection.label} has that check.", back)

    return form_page(
        request,
        form_class(post_data(request)),
        save,
        "registry/add_check.html",
        kinds=[
            (f"?{urlencode({protection.kind: protection.name, 'check': kind})}", each.title, each is form_class)
            for kind, each in kinds.items()
        ],
        title=f"Add a check to {protection.label} of {model}",
        intro=_effect_on_requests(protection),
        submit="Add",
        cancel_url=back,
    )


@maintainer_form
def emergency_rollback(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    alias = get_protection(request, model).name
    form = EmergencyForm(post_data(request))
    consequences = [
        "Nobody approves this, and the policy's checks do not apply.",
        "The history, the webhooks and a notice on these pages name you, with your reason.",
        "The requests that wait for it are closed. To move it again takes a request.",
    ]

    def show_target() -> None:
        form.initial["version"] = number = rollback_target(model, alias).number
        consequences.insert(0, f"@{alias} loads version {number} at once. It was approved for it before.")

    def save(version: str, reason: str) -> HttpResponse:
        expected = selectors.get_version(actor.project, model.name, version)
        made = emergencies.roll_back(actor, model, alias, reason=reason, to=expected)
        return done(request, f"@{alias} loads version {made.version} again.", made.get_absolute_url())

    return form_page(
        request,
        form,
        save,
        check=show_target,
        title=f"Roll @{alias} of {model} back in an emergency?",
        consequences=consequences,
        submit="Roll back now",
        danger=True,
        cancel_url=model_page_url(model, "releases"),
    )


def _effect_on_requests(protection: Protection) -> str:
    waiting = selectors.waiting_requests(protection.model).filter(kind=protection.kind)
    if numbers := [f"request {each.number}" for each in waiting.order_by("number") if protection.name in each.holders]:
        return f"A change closes {', '.join(numbers)}, made under this policy. Approvals so far are lost."
    return "It holds for each request from now on."
