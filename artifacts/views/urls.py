"""The routes of the artifact browser."""

from collections.abc import Callable

from django.urls import URLPattern, path
from django.views.decorators.csrf import csrf_exempt

from artifacts.views import browser, downloads, file_changes, reports, versioned
from artifacts.views.artifact_roots import artifact_page, candidate_page, version_page
from projects.models import Role
from registry.views.urls import VERSION
from web.pages import View


def _browser(name: str, route: str, page: Callable[..., View]) -> list[URLPattern]:
    browse = page(browser.browse)
    report = reports.by_ticket(page(reports.report_file))
    return [
        path(f"{route}/artifacts", browse, name=f"{name}_files"),
        path(f"{route}/artifacts/<path:path>", browse, name=f"{name}_files"),
        path(f"{route}/report/<ticket>/", report),
        path(f"{route}/report/<ticket>/<path:path>", report),
    ]


def _writable_browser(name: str, route: str, page: Callable[..., View]) -> list[URLPattern]:
    roles = {"get": Role.DEVELOPER, "post": Role.DEVELOPER}
    return [
        *_browser(name, route, page),
        path(f"{route}/upload", csrf_exempt(page(file_changes.upload, **roles)), name=f"{name}_upload"),
        path(f"{route}/delete_files", page(file_changes.delete, **roles), name=f"{name}_delete_files"),
    ]


app_name = "artifacts"
urlpatterns = [
    *_writable_browser("candidate", "<project:project>/-/ml/candidates/<int:iid>", candidate_page),
    *_writable_browser("version", VERSION, version_page),
    *_browser("artifact", "<project:project>/-/ml/artifact_versions/<int:pk>", artifact_page),
    path("<project:project>/-/ml/artifact_versions/<int:pk>/delete", versioned.delete, name="delete_artifact"),
    path("<project:project>/-/ml/experiments/<int:number>/artifacts", versioned.artifact_list, name="list"),
    path("<project:project>/-/ml/reports/<int:pk>/panels/<int:position>/<name>", downloads.frozen_file),
]
