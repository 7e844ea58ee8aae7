"""Builds absolute URLs, for people to copy."""

from urllib.parse import urljoin

from django.conf import settings
from django.http import HttpRequest

from projects.models import Project


def site_url(origin: str) -> str:
    """Return the server's address, with no final slash. `origin` (scheme and host) stands in for a public URL."""
    return settings.PUBLIC_URL or origin


def request_origin(request: HttpRequest) -> str:
    return f"{request.scheme}://{request.get_host()}"


def absolute_url(request: HttpRequest) -> str:
    """Return the request's own address, as the client knows it."""
    return site_url(request_origin(request)) + request.get_full_path_info()


def absolute_page_url(request: HttpRequest, path: str) -> str:
    """Return a page's full address. `path` is from `reverse`, so it has the prefix already."""
    return urljoin(site_url(request_origin(request)), path)


def project_api(origin: str, project: Project) -> str:
    return f"{site_url(origin)}/api/v4/projects/{project.pk}"


def tracking_uri(origin: str, project: Project) -> str:
    return f"{project_api(origin, project)}/ml/mlflow"


def export_lines(origin: str, project: Project, secret: str) -> str:
    """Return the shell lines that point the MLflow client and the wandb client at the project with this token."""
    variables = {
        "MLFLOW_TRACKING_URI": tracking_uri(origin, project),
        "MLFLOW_TRACKING_TOKEN": secret,
        "WANDB_BASE_URL": f"{project_api(origin, project)}/ml/wandb",
        "WANDB_API_KEY": secret,
    }
    return "\n".join(f"export {name}={value}" for name, value in variables.items())
