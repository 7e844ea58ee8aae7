"""The list of prompts, a prompt at one of its versions, what changed between two, and writing the next."""

from collections.abc import Mapping
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Q, Subquery
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.fields import parse_id
from database.patterns import contains_in_json
from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter, NotFound
from registry import prompts, selectors
from registry.evidence import comparison
from registry.models import Model, Version, VersionTag
from registry.prompts import Template
from registry.services.models import create_model
from registry.services.versions import create_version
from registry.views import snippets
from registry.views.base import (
    developer_form,
    get_model,
    get_version,
    guest_page,
    list_page,
    listed_models,
    model_context,
    search_filter,
    versions_of,
)
from registry.views.comparison import template_comparison
from registry.views.evaluations import evaluations_context
from registry.views.forms import NewPromptForm, TemplateForm
from tracking import selectors as tracking
from tracking.selectors import Scope
from web.forms import done, form_page, post_data
from web.pages import search_text

VERSIONS_PER_PAGE = 20
MAX_LISTED = 20
PREVIEW_CHARS = 300


@guest_page
def prompt_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = search_text(request)
    newest = Version.objects.filter(model=OuterRef("pk"), deleted_at=None).order_by("-number")
    texts = VersionTag.objects.filter(owner=OuterRef("latest"), key=prompts.TEXT_TAG)
    found = listed_models(actor.project, is_prompt=True).annotate(latest=Subquery(newest.values("pk")[:1]))
    if query:
        has_text = Q(latest__in=texts.filter(contains_in_json("value", query)).values("owner"))
        found = found.filter(search_filter(query) | has_text)
    found = found.annotate(
        version_count=Subquery(newest.order_by().values("model").annotate(count=Count("pk")).values("count")),
        latest_number=Subquery(newest.values("number")[:1]),
        message=Subquery(newest.values(start=Left("description", PREVIEW_CHARS))[:1]),
    )
    label = "Search by name, alias or latest text"
    return list_page(request, actor, found, is_prompt=True, title="Prompts", search_label=label)


@guest_page
def prompt(request: HttpRequest, actor: Actor, pk: int, number: int | None = None) -> HttpResponse:
    """Show a prompt at the version with this number, or at its latest."""
    found = get_model(actor, pk, is_prompt=True)
    versions = versions_of(actor, found)
    version = versions.first() if number is None else get_version(actor, pk, number=number)
    tags = dict(found.tags.values_list("key", "value"))
    numbers = map(parse_id, tags.get(prompts.EXPERIMENTS_TAG, "").split(",")[: limits.FILTER_VALUES])
    experiments = tracking.experiments(actor.project, Scope.ACTIVE).filter(number__in=numbers)
    context: dict[str, Any] = {"tags": _users_tags(tags), "experiments": experiments.order_by("name")[:MAX_LISTED]}
    if version:
        template = Template.of(version)
        aliases = list(version.aliases.all())
        # The list opens on the page that has this version.
        page_number = (
            request.GET.get("page") or versions.filter(number__gt=version.number).count() // VERSIONS_PER_PAGE + 1
        )
        context |= {
            "version": version,
            "previous": versions.filter(number__lt=version.number).first(),
            "aliases": aliases,
            "protected": selectors.protected_aliases(found),
            "waiting": selectors.waiting_requests(found).filter(version=version.number),
            "template": template,
            "parts": [(part.heading, _split_variables(template, part.text)) for part in template.messages],
            "version_tags": _users_tags(template.tags),
            "code": snippets.prompt_code(version, template),
            "page": Paginator(versions.prefetch_related("aliases"), VERSIONS_PER_PAGE).get_page(page_number),
        }
    return render(request, "registry/prompt.html", context | model_context(actor, found, "versions"))


@guest_page
def compare(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    """Show what changed between `?from=` and `?to=`. By default, these are the latest version and the one before."""
    found = get_model(actor, pk, is_prompt=True)
    versions = versions_of(actor, found)
    new = get_version(actor, pk, number=asked) if (asked := request.GET.get("to", "").strip()) else versions.first()
    if new is None:
        raise NotFound(f"{found} has no versions to compare.")
    before = versions.filter(number__lt=new.number).first() or new
    old = get_version(actor, pk, number=asked) if (asked := request.GET.get("from", "").strip()) else before
    numbers = sorted({*versions.values_list("number", flat=True)[:1000], old.number, new.number}, reverse=True)
    compared = template_comparison(Template.of(old), Template.of(new))
    compared |= evaluations_context(actor, comparison.compare(old, new).evaluations if old != new else [])
    compared |= {
        "names": [f"Version {each.number}" for each in (old, new)],
        "direction_keeper": found.default_experiment,
    }
    context = {"old": old, "new": new, "pair": [old, new], "numbers": numbers, **compared}
    return render(request, "registry/prompt_compare.html", context | model_context(actor, found, "compare"))


@developer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(name: str, text: str, message: str) -> HttpResponse:
        with write_transaction():
            prompt = create_model(actor, name, tags={Model.PROMPT_TAG: "true"})
            _register(actor, prompt, Template({}), text, message)
        return done(request, f"Created {prompt}.", prompt.get_absolute_url())

    back = reverse("registry:prompts", args=[actor.project.path])
    form = NewPromptForm(post_data(request), Template({}))
    return form_page(request, form, save, title="New prompt", submit="Create", cancel_url=back)


@developer_form
def new_version(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    """Register a prompt's next version, starting from the one in `?from=` or from the latest."""
    prompt = get_model(actor, pk, is_prompt=True)
    asked = request.GET.get("from")
    start = get_version(actor, pk, number=asked) if asked else versions_of(actor, prompt).first()
    basis = Template.of(start) if start else Template({})

    def save(text: str, message: str) -> HttpResponse:
        version = _register(actor, prompt, basis, text, message)
        return done(request, f"Registered {version}.", version.get_absolute_url())

    return form_page(
        request,
        TemplateForm(post_data(request), basis),
        save,
        title=f"New version of {prompt}",
        intro=f"It starts from version {start.number}, and keeps any model config and response format."
        if start
        else "",
        submit="Register",
        cancel_url=(start or prompt).get_absolute_url(),
    )


def _users_tags(tags: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(key, value) for key, value in sorted(tags.items()) if prompts.is_users_tag(key)]


def _split_variables(template: Template, text: str) -> list[tuple[bool, str]]:
    """Split the text of one of the template's messages into pieces, each with whether it is a variable."""
    pieces, at = [], 0
    for start, end in template.variable_spans(text):
        pieces += [(False, text[at:start]), (True, text[start:end])]
        at = end
    return [*pieces, (False, text[at:])]


def _register(actor: Actor, prompt: Model, basis: Template, text: str, message: str) -> Version:
    tags = basis.tags_for_next_version(text)
    # The API takes it, since a program may keep another engine's template and never call `format`.
    if error := Template(tags).jinja_error:
        raise InvalidParameter(f"With {{% and %}}, a template is Jinja, and this one is not valid. {error}").about(
            "text"
        )
    return create_version(actor, prompt, source=prompts.SOURCE, description=message, tags=tags)
