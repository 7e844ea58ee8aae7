"""Saving the view in an experiment's address by name, opening one, and deleting one."""

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import NotFound, shorten
from tracking import selectors
from tracking.models import Experiment, SavedView
from tracking.services import experiments
from tracking.services import saved_views as services
from tracking.workspace.view import View
from web.forms import confirm, done, form_page, post_data
from web.pages import project_page

AUDIENCES = {
    "own": "Only me",
    "shared": "Everyone in the project",
    "default": "Everyone, as the experiment's default view",
}


class SaveViewForm(forms.Form):
    name = forms.CharField()
    audience = forms.ChoiceField(label="For", choices=AUDIENCES, widget=forms.RadioSelect, initial="own")
    overwrite = forms.BooleanField(label="Replace a view of this name", required=False)


@project_page(Feature.TRACKING)
def open_view(request: HttpRequest, actor: Actor, number: int, pk: int) -> HttpResponse:
    return redirect(address_of(actor, _get_view(actor, number, pk)))


@project_page(Feature.TRACKING, post=Role.GUEST)
def save_view(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    if actor.user_id is None:
        return redirect_to_login(request.get_full_path())
    experiment, view = selectors.get_experiment(actor.project, number), View.parse(request.GET)
    tab = request.GET["tab"] if request.GET.get("tab") in SavedView.Tab.values else SavedView.Tab.LEADERBOARD
    opened = selectors.saved_views(actor, experiment).filter(pk=parse_id(request.GET.get("view"))).first()
    form = SaveViewForm(post_data(request))
    if not actor.can(Role.DEVELOPER):
        form.fields["audience"].choices = list(AUDIENCES.items())[:1]  # type: ignore[attr-defined]
    if opened and (opened.owner_id or actor.can(Role.DEVELOPER)):
        audience = "own" if opened.owner_id else "default" if opened.is_default else "shared"
        form.initial = {"name": opened.name, "audience": audience, "overwrite": True}

    def save(name: str, audience: str, overwrite: bool) -> HttpResponse:
        is_shared, is_default = audience != "own", audience == "default"
        saved = services.save_view(
            actor, experiment, name, view, tab=str(tab), is_shared=is_shared, is_default=is_default, overwrite=overwrite
        )
        return done(request, f"Saved the view {shorten(name, 80)}.", address_of(actor, saved))

    return form_page(
        request,
        form,
        save,
        check=lambda: experiments.check_active(experiment),
        title="Save this view",
        intro="It keeps the filter, the objective, the groups, the columns, the panels and the charts' settings.",
        submit="Save",
        cancel_url=f"{_tab_url(actor, experiment, str(tab))}?{view.query}&view={opened.pk if opened else 0}",
    )


@project_page(Feature.TRACKING, post=Role.GUEST)
def delete_view(request: HttpRequest, actor: Actor, number: int, pk: int) -> HttpResponse:
    if actor.user_id is None:
        return redirect_to_login(request.get_full_path())
    saved = _get_view(actor, number, pk)
    actor.require(Role.GUEST if saved.owner_id else Role.DEVELOPER)

    def save() -> HttpResponse:
        services.delete_view(actor, saved)
        return done(
            request, f"Deleted the view {shorten(saved.name, 80)}.", _tab_url(actor, saved.experiment, saved.tab)
        )

    return confirm(
        request,
        save,
        "Its name goes for good. Addresses that show it, and reports, stay as they are.",
        title=f"Delete the view {shorten(saved.name, 80)}?",
        submit="Delete the view",
        cancel_url=address_of(actor, saved),
    )


def address_of(actor: Actor, saved: SavedView, tab: str = "") -> str:
    return (
        f"{_tab_url(actor, saved.experiment, tab or saved.tab)}?{saved.query}{'&' * bool(saved.query)}view={saved.pk}"
    )


def _get_view(actor: Actor, number: int, pk: int) -> SavedView:
    experiment = selectors.get_experiment(actor.project, number)
    if (saved := selectors.saved_views(actor, experiment).filter(pk=parse_id(pk)).first()) is None:
        raise NotFound("This experiment has no such view, or it is someone's own.")
    return saved


def _tab_url(actor: Actor, experiment: Experiment, tab: str) -> str:
    return reverse(f"tracking:{tab}", args=[actor.project.path, experiment.number])
