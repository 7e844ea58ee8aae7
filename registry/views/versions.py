"""A version's card and performance, and its comparison with another. Its files are in artifacts.views."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound
from registry import selectors
from registry.api.releases import manifest_response
from registry.models import Kind, Version
from registry.services import guards
from registry.views.base import get_version, guest_page, versions_of
from registry.views.comparison import comparison
from registry.views.figures import figures, params
from registry.views.mlmodel import read_mlmodel
from tracking.views.charts import charts_context, lines_of

MAX_CHOICES = 200


@guest_page
def card(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    tree = selectors.version_tree(version)
    mlmodel = read_mlmodel(tree)
    owner, path = selectors.source_owner(version)
    context = {
        "has_files": tree.files().exists(),
        "source_has_changed": selectors.source_has_changed(version),
        "mlmodel": mlmodel,
        "uri": repr(f"models:/{version.model.name}/{version.number}"),
        "folder": repr(f"/{mlmodel.folder}") if mlmodel and mlmodel.folder else "",
        "figures": [figure for figure in figures(version) if figure.series],
        "source_path": path if owner else "",
        "datasets": version.candidate.dataset_inputs.select_related("dataset")[:20] if version.candidate else [],
        "tags": version.tags.exclude(key=Version.SEMVER_TAG).values_list("key", "value"),
        "protected": selectors.protected_aliases(version.model),
        "stage_is_protected": guards.is_protected(version.model, Kind.STAGE, version.stage),
        "waiting": selectors.waiting_requests(version.model).filter(version=version.number),
    }
    return _render_tab(request, version, "card", context)


@guest_page
def performance(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    found = figures(version)
    context: dict[str, Any] = {
        "final": [figure for figure in found if figure.series],
        "others": [figure for figure in found if not figure.series],
        "params": params(version).items(),
    }
    if version.candidate and Feature.TRACKING not in actor.disabled_features:
        curves = {figure.key for figure in found if figure.series and figure.series.count > 1}
        context |= charts_context(lines_of([version.candidate]), None)
        sections = [(prefix, [key for key in keys if key in curves]) for prefix, keys in context["sections"]]
        context |= {"sections": [section for section in sections if section[1]], "candidate": version.candidate}
    return _render_tab(request, version, "performance", context)


@guest_page
def compare(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    """Compare with the version whose number is in `?with=`, or else with the one before."""
    version = get_version(actor, pk, public_id)
    others = versions_of(actor, version.model).exclude(pk=version.pk)
    if not (number := request.GET.get("with")):
        other = others.filter(number__lt=version.number).first() or others.last()
    elif not (other := others.filter(number=parse_id(number.strip())).first()):
        raise NotFound(f"{version.model} has no other version with that number.")
    if other is None:
        return _render_tab(request, version, "compare", {})
    choices = sorted({other, *others[:MAX_CHOICES]}, key=lambda choice: -choice.number)
    return _render_tab(request, version, "compare", {"other": other, "choices": choices, **comparison(other, version)})


@guest_page
def manifest(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    return manifest_response(get_version(actor, pk, public_id))


def _render_tab(request: HttpRequest, version: Version, tab: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, f"registry/version_{tab}.html", {"version": version, "tab": tab, **context})
