"""The admin of feature flags."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from projects.models import (
    Feature,
    FeatureFlag,
    Project,
)
from projects.services import (
    features,
)
from web.admin import Action, ProjectFilter, ServiceAdmin, actor_in, admin_url, service_action
from web.pages import signed_in_user


def set_feature(request: HttpRequest, project: Project | None, name: str, enabled: bool) -> None:
    """Switch a feature for the project or, with None, for the whole instance."""
    if project:
        features.set_project_feature(actor_in(request, project), Feature(name), enabled=enabled)
    else:
        features.set_instance_feature(Feature(name), enabled=enabled, by=signed_in_user(request))


def _switch_flags(state: str) -> Action:
    return service_action(
        f"switch_{state}",
        f"Switch {state}",
        lambda request, flag: set_feature(request, flag.project, flag.name, state == "on"),
        done=f"Switched {state}",
    )


class FeatureFlagForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        """Take a flag that exists for a change to it, which its unique constraint would refuse."""
        super().clean()
        same = FeatureFlag.objects.filter(name=self.cleaned_data.get("name"), project=self.cleaned_data.get("project"))
        self.instance = same.first() or self.instance


@admin.register(FeatureFlag)
class FeatureFlagAdmin(ServiceAdmin):
    form = FeatureFlagForm
    list_display = ["name", "project", "enabled"]
    list_filter = ["name", "enabled", ProjectFilter]
    search_fields = ["name", "project__path"]
    autocomplete_fields = ["project"]
    empty_value_display = "all projects"
    actions = [_switch_flags("on"), _switch_flags("off")]

    def save_model(self, request: HttpRequest, obj: FeatureFlag, form: Any, change: bool) -> None:
        set_feature(request, obj.project, obj.name, obj.enabled)

    def response_add(self, request: HttpRequest, obj: FeatureFlag, post_url_continue: Any = None) -> HttpResponse:
        """Go back to the list: a project that agrees with the instance needs no row, so there may be none to show."""
        state = "on" if obj.enabled else "off"
        messages.success(request, f"Switched {obj.get_name_display()} {state} for {obj.project or 'the server'}.")
        return redirect(admin_url(FeatureFlag, "changelist"))
