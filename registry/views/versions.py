"""A version's card, performance and comparison, and the changes to one. Files are in artifacts.views."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound
from registry import labels, selectors
from registry.api.downloads import manifest_response
from registry.evidence import comparison
from registry.evidence.figures import curves_of, figures_of, params_of
from registry.models import Kind, Stage, Version
from registry.services import guards, promotions, versions
from registry.views import snippets
from registry.views.base import developer_form, get_model, get_version, guest_page, model_page_url, versions_of
from registry.views.comparison import evidence_context, files_context
from registry.views.evaluations import evaluations_context
from registry.views.forms import NewVersionForm, VersionCardForm
from registry.views.mlmodel import read_mlmodel
from registry.views.releases import redirect_if_protected
from tracking.series.summaries import exact_series
from tracking.views.source import Source
from tracking.views.workspace import Workspace
from tracking.workspace.view import View
from web.forms import confirm, done, form_page, post_data
from web.numbers import format_count

MAX_CHOICES = 200


@guest_page
def card(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    tree = selectors.version_tree(version)
    mlmodel = read_mlmodel(tree)
    release = snippets.Release(version, f"/{version.number}")
    owner, path = selectors.source_owner(version)
    context = {
        "has_files": tree.files().exists(),
        "source_has_changed": selectors.source_has_changed(version),
        "mlmodel": mlmodel,
        "code": snippets.model_code(release, mlmodel) if selectors.has_files(version) else "",
        "figures": figures_of([version])[0],
        "source_path": path if owner else "",
        "tags": version.tags.exclude(key=Version.SEMVER_TAG).values_list("key", "value"),
        "protected": selectors.protected_aliases(version.model),
        "stage_is_protected": guards.is_protected(version.model, Kind.STAGE, version.stage),
        "waiting": selectors.waiting_requests(version.model).filter(version=version.number),
    }
    return _render_tab(request, version, "card", context)


@guest_page
def performance(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    [found] = figures_of([version])
    keys = {figure.key for figure in found.metrics if figure.origin == "run"}
    own = exact_series([version.candidate_id]) if version.candidate_id else []
    series = {each.key: each for each in own if each.key in keys}
    context: dict[str, Any] = {
        "figures": found,
        "own": [figure for figure in found.metrics if figure.origin == "model"],
        "final": [(figure, series[figure.key]) for figure in found.metrics if figure.key in series],
        "params": params_of(version).items(),
    }
    if version.candidate and Feature.TRACKING not in actor.disabled_features:
        if curves := curves_of(version):
            source = Source.of(actor, View.parse(request.GET), [version.candidate])
            context["workspace"] = Workspace(request, source, None, only=curves)
        context["candidate"] = version.candidate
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
    evidence = comparison.compare(other, version)
    context = (
        evidence_context(evidence) | files_context(other, version) | evaluations_context(actor, evidence.evaluations)
    )
    context["direction_keeper"] = version.model.default_experiment
    return _render_tab(request, version, "compare", {"other": other, "choices": choices, **context})


@guest_page
def manifest(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    return manifest_response(get_version(actor, pk, public_id))


@developer_form
def new(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    model = get_model(actor, pk)

    def save(semver: str, description: str) -> HttpResponse:
        tags = {Version.SEMVER_TAG: semver} if semver else {}
        version = versions.create_version(actor, model, description=description, tags=tags)
        upload = reverse("artifacts:version_upload", args=[actor.project.path, model.pk, version.public_id])
        return done(request, f"Created {version}.", upload)

    form = NewVersionForm(post_data(request))
    form.fields["semver"].widget.attrs["placeholder"] = labels.next_semver(selectors.taken_semvers(model))
    return form_page(
        request,
        form,
        save,
        title=f"New version of {model}",
        intro="You upload its files next. To register what a training run made, promote that candidate instead.",
        submit="Create",
        cancel_url=model.get_absolute_url(),
    )


@developer_form
def edit(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    back = version.get_absolute_url()

    def stored() -> dict[str, str]:
        return {"description": versions.get_for_update(actor, version).description}

    def save(**changed: str) -> HttpResponse:
        if changed:
            versions.update_version(actor, version, description=changed["description"])
        return done(request, "Saved.", back)

    form = VersionCardForm(post_data(request), initial={"description": version.description})
    return form_page(request, form, save, stored=stored, title=f"Edit {version}", submit="Save", cancel_url=back)


@developer_form
def lock(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    back = version.get_absolute_url()
    files = format_count(selectors.version_tree(version).files().count(), "file")
    return confirm(
        request,
        lambda: done(request, f"Locked {versions.lock_version(actor, version)}.", back),
        f"It keeps its {files} as they are now, for good.",
        "After that, other files need a new version.",
        title=f"Lock {version}?",
        submit="Lock",
        danger=False,
        cancel_url=back,
    )


@developer_form
def register_again(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)

    def save() -> HttpResponse:
        successor = promotions.register_again(actor, version)
        return done(request, f"Registered {successor}.", successor.get_absolute_url())

    files = format_count(selectors.source_tree(version).files().count(), "file")
    return confirm(
        request,
        save,
        f"A new version gets the {files} at the source now.",
        f"Version {version.number} keeps its files, aliases and stage.",
        title=f"Register the source of {version} again?",
        submit="Register",
        danger=False,
        cancel_url=version.get_absolute_url(),
    )


@developer_form
def delete(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    version = get_version(actor, **address)

    def save() -> HttpResponse:
        versions.delete_version(actor, version)
        model = version.model
        back = model.get_absolute_url() if model.is_prompt else model_page_url(model, "model_versions")
        return done(request, f"Moved {version} to the trash.", back)

    lost = [*map(str, version.aliases.all()), *([f"the stage {version.stage}"] if version.stage != Stage.NONE else [])]
    return confirm(
        request,
        redirect_if_protected(request, actor, version.model, save),
        "It goes to the trash, and code that loads it stops working.",
        *(["Its candidate stays."] if version.candidate else []),
        *([f"It loses {', '.join(lost)}, even if it is restored."] if lost else []),
        "It can be restored from the trash until a maintainer purges it.",
        check=lambda: guards.check_deletable(version),
        releases_url=model_page_url(version.model, "releases"),
        title=f"Delete {version}?",
        submit="Delete version",
        cancel_url=version.get_absolute_url(),
    )


def _render_tab(request: HttpRequest, version: Version, tab: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, f"registry/version_{tab}.html", {"version": version, "tab": tab, **context})
