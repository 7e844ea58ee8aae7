"""The routes of the Model Registry's pages."""

from django.shortcuts import render
from django.urls import path

from projects.models import Feature
from projects.views.base import project_page

app_name = "registry"
urlpatterns = [
    path(
        "<project:project>/-/ml/models",
        project_page(Feature.REGISTRY)(lambda request, actor: render(request, "project.html")),
        name="models",
    ),
]
