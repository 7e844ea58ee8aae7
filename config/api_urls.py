"""Everything under /api/. Django tries the patterns in order, so the busiest come first."""

from django.urls import URLPattern, URLResolver, include, path, re_path

from artifacts.api import artifacts, package_files, packages
from notifications.api import account, inbox, webhooks
from operations.api import projects, storage
from projects.api import urls as people
from projects.models import Project
from registry.api import history, models, releases, versions
from registry.views import client_links
from traces.api import datasets, exports, inputs, label_schemas, scorers
from traces.api import urls as traces
from tracking.api import experiments, logged_models, logging, metrics, probes, runs
from wandb_api.api import urls as wandb
from web.api.base import UnknownProjectRoute, unknown_route

Patterns = list[URLPattern | URLResolver]

# A project from 0.1.0 may have a path that ends in ml/wandb.
_ROUTES = rf"(?:packages|ml/ml?flow)(?:/|$)|ml/wandb/(?!packages|ml/)|{Project.RESERVED_ENDS}$"
# An id, or a path such as team/vision. WSGI has already decoded the %2F, so the path ends where a route begins.
PROJECT = rf"(?P<project>[^/]+(?:/(?!{_ROUTES})[^/]+)*+)"

mlflow: Patterns = [
    *logging.routes.urls(),
    *runs.routes.urls(),
    *inputs.routes.urls(),
    *metrics.routes.urls(),
    *experiments.routes.urls(),
    *logged_models.routes.urls(),
    *artifacts.routes.urls(),
    *models.routes.urls(),
    *versions.routes.urls(),
    *webhooks.routes.urls(),
    *inbox.routes.urls(),
    *storage.routes.urls(),
    *traces.VERSION_2,
    *releases.urlpatterns,
    *history.routes.urls(),
    *history.project_routes.urls(),
]

tracking_uri: Patterns = [
    # MLflow 1.x and older Java clients put `preview/` before their routes.
    re_path(r"^api/2\.0/(?:preview/)?mlflow/", include(mlflow)),
    re_path(r"^api/2\.0/(?:preview/)?mlflow-artifacts/", include(artifacts.urlpatterns)),
    path("api/3.0/mlflow/", include([*traces.VERSION_3, *probes.routes.urls()])),
    path("api/3.0/mlflow/", include([*datasets.routes.urls(), *scorers.routes.urls(), *label_schemas.routes.urls()])),
    path("v1/traces", exports.Export.as_view()),
    path("version", probes.Version.as_view()),
]

project: Patterns = [
    # `mflow` is how GitLab first spelled it.
    re_path(r"^ml/ml?flow/+", include(tracking_uri)),
    re_path(r"^ml/ml?flow/*$", client_links.tracking_uri_page),
    re_path(r"^ml/ml?flow/+static-files/lib/notebook-trace-renderer/index\.html$", client_links.notebook_frame),
    *wandb.urlpatterns,
    re_path(r"^packages/ml_models/(?P<handle>[^/\x00]+)/files/(?P<path>[\s\S]*)", package_files.ModelFile.as_view()),
    re_path(
        r"^packages/generic/(?P<name>[^/]+)/(?P<version>[^/]+)/(?P<path>[\s\S]*)", package_files.GenericFile.as_view()
    ),
    path("packages", packages.PackageList.as_view()),
    path("packages/<package_id>", packages.PackageDetail.as_view()),
    path("packages/<package_id>/package_files", packages.FileList.as_view()),
    path("packages/<package_id>/package_files/<file_id>", packages.FileDetail.as_view()),
    *people.IN_PROJECT,
    path("", projects.ProjectDetail.as_view()),
    re_path(r"", UnknownProjectRoute.as_view()),
]

urlpatterns: Patterns = [
    re_path(rf"^v4/projects/{PROJECT}/?", include(project)),
    re_path(r"^v4/projects/?$", projects.ProjectList.as_view()),
    path("v4/", include(people.IN_SERVER)),
    path("v4/", include(account.urlpatterns)),
    re_path(r"", unknown_route),
]
