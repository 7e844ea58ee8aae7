"""The pages, the admin and the probes. The API has its own table in api_urls."""

from django.contrib import admin
from django.urls import include, path

from operations.views import health

urlpatterns = [
    path("api/", include("config.api_urls")),
    path("health", health.alive),
    path("health/ready", health.ready),
    path("admin/", admin.site.urls),
]
