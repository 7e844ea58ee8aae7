"""What a project's files take, and its quota. Developers, whose uploads a quota refuses, may look."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from operations.storage import rules, usage
from packages_app import selectors
from packages_app.models import ProjectUsage
from packages_app.services import quotas
from packages_app.services.usage import lock_usage
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.sizes import format_size, parse_size, spell_size
from tracking.selectors import get_experiment
from web.forms import done, form_page, post_data
from web.pages import maintainer_form, paginate, project_page, signed_in_user


class SizeField(forms.CharField):
    """A number of bytes with its unit, or nothing."""

    def __init__(self, label: str, help_text: str) -> None:
        super().__init__(label=label, help_text=help_text, required=False)

    def to_python(self, value: Any) -> Any:
        try:
            return parse_size(text) if (text := super().to_python(value)) else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def prepare_value(self, value: Any) -> Any:
        return spell_size(value) if isinstance(value, int) else value


class QuotaForm(forms.Form):
    own_quota = SizeField("The project's own quota", "Such as 500 GB. Leave it empty for none.")
    operator_quota = SizeField(
        "The operator's quota", "Only superusers change this one. Leave it empty for the server's default."
    )


def storage_url(actor: Actor) -> str:
    return reverse("operations:storage", args=[actor.project.path])


@project_page(get=Role.DEVELOPER)
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    project, has_tracking = actor.project, Feature.TRACKING not in actor.disabled_features
    others = {"Generic packages": usage.of_generic_packages(project)}
    if Feature.REGISTRY not in actor.disabled_features:
        others["Locked versions"] = usage.of_versions(project)
    totals, limits = usage.of_project(project), selectors.usage_of(project)
    context = {
        "tab": "storage",
        "totals": totals,
        "limits": limits,
        "room": None if limits.quota is None else max(limits.quota - totals.stored_bytes, 0),
        "rules": rules.rules_of(project),
        "others": [(name, each) for name, each in others.items() if each.file_count],
        **_largest_first(request, project.experiments.all(), usage.by_experiment(project) if has_tracking else {}),
    }
    return render(request, "operations/storage.html", context)


@project_page(Feature.TRACKING, get=Role.DEVELOPER)
def experiment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    found = get_experiment(actor.project, number)
    context = {
        "tab": "storage",
        "experiment": found,
        "totals": usage.by_experiment(actor.project, [found.pk]).get(found.pk, usage.Usage()),
        **_largest_first(request, found.candidates.all(), usage.by_candidate(found)),
    }
    return render(request, "operations/storage_experiment.html", context)


@maintainer_form
def quota(request: HttpRequest, actor: Actor) -> HttpResponse:
    user, limits = signed_in_user(request), selectors.usage_of(actor.project)

    def save(**changed: int | None) -> HttpResponse:
        if "operator_quota" in changed:
            quotas.set_operator_quota(user, actor.project, changed["operator_quota"])
        if "own_quota" in changed:
            quotas.set_own_quota(actor, changed["own_quota"])
        return done(request, "Saved.", storage_url(actor))

    form = QuotaForm(post_data(request), initial=_quotas_of(limits))
    form.fields["operator_quota"].disabled = not user.is_superuser
    intro = "An upload that would take the stored size past a quota is refused. Metrics, params and releases never are."
    if limits.operator_limit is not None:
        intro += f" The server's operator allows {format_size(limits.operator_limit)}, and the lower quota holds."
    return form_page(
        request,
        form,
        save,
        stored=lambda: _quotas_of(lock_usage(actor.project.pk)),
        title="Storage quota",
        intro=intro,
        submit="Save",
        cancel_url=storage_url(actor),
    )


def _quotas_of(limits: ProjectUsage) -> dict[str, int | None]:
    return {"own_quota": limits.own_quota, "operator_quota": limits.operator_quota}


def _largest_first(request: HttpRequest, owners: QuerySet[Any], usages: Mapping[int, usage.Usage]) -> dict[str, Any]:
    page: Page[int] = paginate(request, sorted(usages, key=lambda pk: (-usages[pk].stored_bytes, pk)))
    found = owners.in_bulk(list(page))
    return {"page": page, "rows": [(found[pk], usages[pk]) for pk in page if pk in found]}
