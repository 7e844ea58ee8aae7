"""A project's whole history, under its settings."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from database.patterns import contains
from projects import selectors
from projects.actors import Actor
from projects.models import Role, Subject
from web.history import PAGE_SIZE, history_rows
from web.pages import project_page, search_text

_VIEWS = {
    "access": ("Members and tokens", [Subject.MEMBER, Subject.TOKEN, Subject.INVITATION]),
    "registry": ("Models and prompts", [Subject.MODEL, Subject.PROMPT]),
}


@project_page(get=Role.MAINTAINER)
def project_history(request: HttpRequest, actor: Actor) -> HttpResponse:
    view = asked if (asked := request.GET.get("of")) in _VIEWS else "access"
    found = selectors.history(actor).filter(subject_type__in=_VIEWS[view][1])
    if query := search_text(request):
        found = found.filter(contains("subject", query) | contains("author", query))
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("history_page"))
    views = [(name, label) for name, (label, _) in _VIEWS.items()]
    context = {"tab": "history", "view": view, "views": views, "query": query, "page": page, "rows": history_rows(page)}
    return render(request, "projects/history.html", context)
