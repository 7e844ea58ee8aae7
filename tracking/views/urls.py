"""The routes of the tracking pages."""

from django.shortcuts import render
from django.urls import path

from projects.models import Feature
from projects.views.base import project_page

layout = project_page(Feature.TRACKING)(lambda request, actor, **arguments: render(request, "project.html"))

app_name = "tracking"
urlpatterns = [
    path("<project:project>/-/ml/experiments", layout, name="experiments"),
    path("<project:project>/-/ml/experiments/<int:number>", layout, name="experiment"),
    path("<project:project>/-/ml/candidates/<int:iid>", layout, name="candidate"),
]
