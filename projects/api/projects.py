"""GitLab's description of a project, which python-gitlab fetches before anything else."""

from django.http import HttpResponse
from rest_framework.request import Request

from projects.models import Feature, Project, Role
from web import links
from web.api.base import ProjectAPIView
from web.api.responses import json_response


class ProjectDetail(ProjectAPIView):
    roles = {"GET": Role.GUEST}

    def get(self, request: Request, project: str) -> HttpResponse:
        found = Project.objects.get(pk=self.actor.project.pk)
        access = {feature: "disabled" if feature in self.actor.disabled_features else "enabled" for feature in Feature}
        return json_response(
            {
                "id": found.pk,
                "name": found.name,
                "path": found.name,
                "path_with_namespace": found.path,
                "name_with_namespace": found.path.replace("/", " / "),
                "description": found.description,
                "visibility": found.visibility,
                "created_at": found.created_at,
                "web_url": f"{links.site_url(links.request_origin(request._request))}/{found.path}",
                "packages_enabled": True,
                "model_experiments_access_level": access[Feature.TRACKING],
                "model_registry_access_level": access[Feature.REGISTRY],
            }
        )
