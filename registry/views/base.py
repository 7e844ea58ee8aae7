"""What the registry's pages share: finding the model or version in the address, and the addresses of their pages.

A page that models and prompts both have is one view with two routes. The prompt's has `prompt_` before its name.
"""

from typing import Any

from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.fields import parse_id
from database.patterns import contains, equals_ignoring_case
from projects.actors import Actor
from projects.models import Feature, Project, Role
from protocol.errors import InvalidParameter, NotFound
from registry import selectors
from registry.models import Alias, Kind, Model, Protection, Status, Version
from registry.policy import emergencies
from web.pages import paginate, project_page, search_text

MAX_WAITING = 5

guest_page = project_page(Feature.REGISTRY)
developer_form = project_page(Feature.REGISTRY, get=Role.DEVELOPER, post=Role.DEVELOPER)
maintainer_form = project_page(Feature.REGISTRY, get=Role.MAINTAINER, post=Role.MAINTAINER)


def listed_models(project: Project, *, is_prompt: bool = False) -> QuerySet[Model]:
    return selectors.models(project).filter(is_prompt=is_prompt)


def get_model(actor: Actor, pk: int, is_prompt: bool = False) -> Model:
    found = listed_models(actor.project, is_prompt=is_prompt).select_related("default_experiment")
    if model := found.filter(pk=parse_id(pk)).first():
        model.project = actor.project  # Saves a query in each address.
        return model
    raise NotFound(f"This project has no such {'prompt' if is_prompt else 'model'}. It may be in the trash.")


def versions_of(actor: Actor, model: Model) -> QuerySet[Version]:
    return selectors.versions(actor.project).filter(model=model).order_by("-number")


def get_version(actor: Actor, pk: int, public_id: int = 0, *, number: int | str | None = None) -> Version:
    """Return the version in the address: a model's by its id, as in GitLab, and a prompt's by its number."""
    is_prompt = number is not None
    which = Q(number=parse_id(number)) if is_prompt else Q(public_id=public_id)
    versions = selectors.versions(actor.project).select_related("candidate__experiment", "logged_model")
    if version := versions.filter(which, model=pk, model__is_prompt=is_prompt).first():
        version.project = actor.project
        return version
    raise NotFound(f"This {'prompt' if is_prompt else 'model'} has no such version. It may be in the trash.")


def get_protection(request: HttpRequest, model: Model) -> Protection:
    """Return the protection that `?alias=` or `?stage=` names."""
    kind = Kind.STAGE if "stage" in request.GET else Kind.ALIAS
    if protection := model.protections.filter(kind=kind, name=request.GET.get(kind, "")).first():
        return protection
    raise NotFound(f"{model} has no such protection. It may have been lifted.")


def search_filter(query: str) -> Q:
    """Return the filter for a list's search box: part of a name or a description, or a whole alias."""
    has_alias = Q(pk__in=Alias.objects.filter(equals_ignoring_case("name", query.lstrip("@"))).values("model"))
    return has_alias | Q(contains("name", query) | contains("description", query))


def check_alias_case(model: Model, typed: str) -> None:
    """Refuse an alias that differs from a known one only in letter case.

    To clients, Champion is not champion. On a form it is a slip, which would move or protect the wrong alias.
    """
    known = {*model.aliases.values_list("name", flat=True), *selectors.protected_aliases(model)}
    if typed not in known and (alike := sorted(name for name in known if name.casefold() == typed.casefold())):
        advice = f"{model} has @{alike[0]}, and letter case counts. Type it that way, or choose another name."
        raise InvalidParameter(advice).about("alias")


def model_page_url(model: Model, page: str, *args: int) -> str:
    """Return the address of a page below the model or prompt, such as "history"."""
    return reverse(model.route_name(page), args=[model.project.path, model.pk, *args])


def client_uri(model: Model) -> str:
    """Return the URI that clients load, up to the version or the alias."""
    return f"{model.subject_type}s:/{model}"


def model_context(actor: Actor, model: Model, tab: str) -> dict[str, Any]:
    """Return the context of registry/model_base.html and registry/prompt_base.html."""
    shared: tuple[str, ...] = ("history", "roll_back", "releases", "protect", "lift", "new_request", "request")
    shared += ("policy", "add_check", "emergency_rollback", "release_record", "export_history")
    return {
        "model": model,
        "tab": tab,
        "routes": {name: model.route_name(name) for name in shared},
        "quoted_name": repr(model.name),
        "version_count": versions_of(actor, model).count(),
        "waiting_count": selectors.waiting_requests(model).count(),
        "emergencies": emergencies.notices(actor, model),
    }


def list_page(
    request: HttpRequest, actor: Actor, found: QuerySet[Model], *, is_prompt: bool, **context: str
) -> HttpResponse:
    """Render the list of models or of prompts, below the requests that wait."""
    by_name = request.GET.get("sort") == "name"
    found = found.order_by("name" if by_name else "-updated_ms", "pk")
    found = found.prefetch_related(Prefetch("aliases", Alias.objects.select_related("version")))
    waiting = selectors.requests(actor.project).filter(status=Status.PENDING, model__is_prompt=is_prompt)
    listed = {
        "is_prompt": is_prompt,
        "noun": "prompt" if is_prompt else "model",
        "page": paginate(request, found),
        "query": search_text(request),
        "by_name": by_name,
        "waiting": waiting[:MAX_WAITING],
        "more_waiting": waiting[MAX_WAITING:].count(),
    }
    return render(request, "registry/list.html", listed | context)
