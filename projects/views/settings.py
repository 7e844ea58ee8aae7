"""A project's general settings (path, description, visibility and features), and its whole history."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.patterns import contains
from projects import selectors
from projects.actors import Actor
from projects.models import Feature, Project, Role, Subject, Visibility
from projects.services.features import set_project_feature
from projects.services.projects import get_for_update, update_project
from web.forms import MarkdownField, done, form_page, post_data
from web.history import history_rows
from web.pages import maintainer_form, paginate, project_page, search_text

_HISTORY_TABS = {
    "access": ("Members and tokens", [Subject.MEMBER, Subject.GROUP, Subject.TOKEN, Subject.INVITATION]),
    "settings": ("Settings and webhooks", [Subject.PROJECT, Subject.WEBHOOK]),
    "registry": ("Models and prompts", [Subject.MODEL, Subject.PROMPT]),
}


class ProjectForm(forms.Form):
    path = forms.CharField(help_text="Such as team/vision: letters, digits, '_', '-' and '.', with '/' between names.")
    description = MarkdownField(rows=4)
    visibility = forms.ChoiceField(
        choices=[
            (Visibility.PRIVATE.value, "Private: only members see it"),
            (Visibility.INTERNAL.value, "Internal: everyone who is signed in can read it"),
            (Visibility.PUBLIC.value, "Public: anyone who reaches this server can read it"),
        ],
        initial=Visibility.PRIVATE.value,
        widget=forms.RadioSelect,
    )


class SettingsForm(ProjectForm):
    features = forms.MultipleChoiceField(
        choices=Feature.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A feature that is off keeps its data, but its pages and routes answer 404. Without Model "
        "experiments, the MLflow client cannot reach this project at all.",
    )


@maintainer_form
def general(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(features: list[str] | None = None, **fields: Any) -> HttpResponse:
        saved = update_project(actor, **fields)
        for feature, is_on in selectors.features(saved).items():
            if features is not None and (feature in features) != is_on:
                set_project_feature(actor, feature, enabled=not is_on)
        return done(request, "Saved.", reverse("projects:settings", args=[saved.path]))

    def stored() -> dict[str, Any]:
        return _settings_of(get_for_update(actor))

    form = SettingsForm(post_data(request), initial=_settings_of(actor.project))
    form.fields["path"].help_text = "A new path breaks links to the pages. A tracking URI with the id keeps working."
    if not (is_owner := actor.can(Role.OWNER)):
        for name in ("path", "visibility"):
            form.fields[name].disabled, form.fields[name].help_text = True, "Only an owner changes this."
    return form_page(request, form, save, "projects/settings.html", stored=stored, tab="general", is_owner=is_owner)


def _settings_of(project: Project) -> dict[str, Any]:
    enabled = [feature.value for feature, is_on in selectors.features(project).items() if is_on]
    return {
        "path": project.path,
        "description": project.description,
        "visibility": project.visibility,
        "features": enabled,
    }


@project_page(get=Role.MAINTAINER)
def project_history(request: HttpRequest, actor: Actor) -> HttpResponse:
    view = asked if (asked := request.GET.get("of")) in _HISTORY_TABS else "access"
    found = selectors.history(actor).filter(subject_type__in=_HISTORY_TABS[view][1])
    if query := search_text(request):
        found = found.filter(contains("subject", query) | contains("author", query))
    page = paginate(request, found, "history_page")
    views = [(name, label) for name, (label, _) in _HISTORY_TABS.items()]
    context = {"tab": "history", "view": view, "views": views, "query": query, "page": page, "rows": history_rows(page)}
    return render(request, "projects/history.html", context)
