"""The routes of projects and people. They come last, since a project's own address matches nearly anything."""

from django.contrib.auth.decorators import login_required
from django.shortcuts import redirect, render
from django.urls import path

from projects.models import Role
from projects.views.base import project_page

app_name = "projects"
urlpatterns = [
    path("", lambda request: render(request, "base.html"), name="list"),
    path("users/account", login_required(lambda request: render(request, "base.html")), name="account"),
    path(
        "<project:project>/-/settings",
        project_page(get=Role.MAINTAINER)(lambda request, actor: render(request, "project.html")),
        name="settings",
    ),
    path(
        "<project:project>",
        project_page()(lambda request, actor: redirect("tracking:experiments", actor.project.path)),
        name="home",
    ),
]
