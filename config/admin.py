"""The admin site. It shows every project, whoever its members are, so only superusers enter."""

from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

# The likeliest first.
SECTIONS = {
    "projects": "Projects and people",
    "registry": "Model Registry",
    "tracking": "Experiment tracking",
    "traces": "Traces",
    "packages_app": "Files",
    "notifications": "Notifications",
    "axes": "Failed sign-ins",
    "imports": "Imports",
    "operations": "The instance",
}


class Site(AdminSite):
    site_header = site_title = "Shortlist admin"
    index_title = "Everything on this server"

    enable_nav_sidebar = False

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        # It would go around the services.
        self.disable_action("delete_selected")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        found = {app["app_label"]: app for app in super().get_app_list(request, app_label)}
        named = [found.pop(label) | {"name": name} for label, name in SECTIONS.items() if label in found]
        return [*named, *found.values()]

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        """Send the visitor to the server's one sign-in page."""
        if self.has_permission(request):
            return redirect("admin:index")
        if request.user.is_authenticated:
            raise PermissionDenied("The admin is for superusers.")
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        """Send the visitor to the server's own form, which acts once and knows who may have a password."""
        return redirect("projects:change_password")
