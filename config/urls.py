"""The pages, the admin and the probes. The API has its own table in api_urls."""

from django.contrib import admin
from django.urls import include, path

from operations.views import health, monitoring
from projects.views import account
from web import errors

urlpatterns = [
    path("api/", include("config.api_urls")),
    path("health", health.alive),
    path("health/ready", health.ready),
    # No project's path starts with a dash.
    path("-/metrics", monitoring.metrics),
    path("admin/", admin.site.urls),
    path("users/sign_in", account.sign_in, name="sign_in"),
    path("users/sign_out", account.sign_out, name="sign_out"),
    path("", include("tracking.views.urls")),
    path("", include("traces.views.urls")),
    path("", include("registry.views.urls")),
    path("", include("artifacts.views.urls")),
    path("", include("wandb_api.views.urls")),
    path("", include("notifications.views.urls")),
    path("", include("projects.views.urls")),
    path("", include("operations.views.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
