"""The list of projects, a project's home, and making and removing one."""

from django import forms
from django.contrib.auth.decorators import login_required
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from database.patterns import contains
from operations.projects import create_project, remove_project
from projects import roles, selectors
from projects.actors import Actor
from projects.models import Role, User
from projects.views.settings import ProjectForm
from registry import selectors as registry
from tracking import selectors as tracking
from tracking.models import Candidate
from tracking.selectors import Scope
from web.forms import done, form_page, post_data
from web.numbers import format_count
from web.pages import paginate, project_page, search_text, signed_in_user

MAX_RECENT = 8


@require_safe
def project_list(request: HttpRequest) -> HttpResponse:
    found = selectors.visible_projects(request.user)
    if query := search_text(request):
        found = found.filter(contains("path", query) | contains("description", query))
    newest = Candidate.objects.filter(project=OuterRef("pk")).order_by("-iid").values("created_at")[:1]
    page = paginate(request, found.annotate(newest=Subquery(newest)))
    held = roles.roles_of(request.user) if isinstance(request.user, User) else {}
    rows = [(project, held[project.pk].label if project.pk in held else "") for project in page]
    return render(request, "operations/list.html", {"page": page, "rows": rows, "query": query})


@login_required
def new(request: HttpRequest) -> HttpResponse:
    def save(path: str, description: str, visibility: str) -> HttpResponse:
        project = create_project(path, owner=signed_in_user(request), description=description, visibility=visibility)
        return done(request, f"Created {project}.", reverse("operations:project", args=[project.path]))

    return form_page(
        request,
        ProjectForm(post_data(request)),
        save,
        title="New project",
        intro="A project has experiments, models, members and tokens of its own. You become its owner.",
        submit="Create project",
        cancel_url=reverse("operations:projects"),
    )


@project_page()
def home(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = actor.project
    candidates = tracking.candidates(project, Scope.ACTIVE).select_related("experiment")
    versions = registry.versions(project).filter(model__is_prompt=False).prefetch_related("aliases")
    context = {
        "section": "home",
        "candidates": candidates.order_by("-iid")[:MAX_RECENT],
        "versions": versions.order_by("-public_id")[:MAX_RECENT],
    }
    return render(request, "operations/home.html", context)


class RemovalForm(forms.Form):
    path = forms.CharField(label="Type the project's path to confirm", widget=forms.TextInput({"autocomplete": "off"}))


@project_page(get=Role.OWNER, post=Role.OWNER)
def remove(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = actor.project

    def save(path: str) -> HttpResponse:
        remove_project(actor, confirmation=path)
        return done(request, f"Removed {project}.", reverse("operations:projects"))

    return form_page(
        request,
        RemovalForm(post_data(request)),
        save,
        title=f"Remove {project}?",
        consequences=[
            f"This removes {format_count(project.experiments.count(), 'experiment')}, "
            f"{format_count(project.candidates.count(), 'candidate')}, {format_count(project.models.count(), 'model')} "
            "and all their files, with the project's members and tokens.",
            "Nothing goes to the trash. Only a backup of the server brings it back.",
        ],
        submit="Remove project",
        danger=True,
        cancel_url=reverse("projects:settings", args=[project.path]),
    )
