"""The routes of the pages that span apps: the artifact browser and the trash."""

from collections.abc import Callable

from django.urls import URLPattern, path
from django.views.decorators.csrf import csrf_exempt

from operations.views import browser, file_changes, trash
from operations.views.places import of_candidate, of_version
from projects.models import Role
from projects.views.base import View
from registry.views.urls import VERSION

TRASH = "<project:project>/-/settings/trash"


def _browser(name: str, route: str, of: Callable[..., View]) -> list[URLPattern]:
    browse = of(browser.browse)
    roles = {"get": Role.DEVELOPER, "post": Role.DEVELOPER}
    return [
        path(f"{route}/artifacts", browse, name=f"{name}_files"),
        path(f"{route}/artifacts/<path:path>", browse, name=f"{name}_files"),
        path(f"{route}/upload", csrf_exempt(of(file_changes.upload, **roles)), name=f"{name}_upload"),
        path(f"{route}/delete_files", of(file_changes.delete, **roles), name=f"{name}_delete_files"),
    ]


app_name = "operations"
urlpatterns = [
    *_browser("candidate", "<project:project>/-/ml/candidates/<int:iid>", of_candidate),
    *_browser("version", VERSION, of_version),
    path(TRASH, trash.contents, name="trash"),
    path(f"{TRASH}/<slug:kind>/<int:pk>/restore", trash.restore, name="restore"),
    path(f"{TRASH}/<slug:kind>/<int:pk>/purge", trash.purge_one, name="purge"),
    path(f"{TRASH}/empty", trash.empty, name="empty_trash"),
]
