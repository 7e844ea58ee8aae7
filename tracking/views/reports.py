"""Reports: the list, one with its panels, and writing, freezing and deleting one."""

from functools import cached_property
from typing import Any

import msgspec
from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from database.fields import parse_id
from database.patterns import contains
from database.transactions import write_transaction
from packages_app.models import Blob, PackageFile
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound, Refusal, shorten
from tracking import selectors
from tracking.models import Candidate, Report
from tracking.services import reports as services
from tracking.views.forms import developer_form
from tracking.views.panel_rendering import body_response, is_message, message_of, render_body, rows_response
from tracking.views.panels import KINDS, parse_panel
from tracking.views.pulse import live_context
from tracking.views.source import Source
from tracking.views.workspace import Card, element_id, panel_query
from tracking.workspace import report_text
from tracking.workspace.report_text import Frozen
from web.forms import MarkdownField, confirm, done, form_page, post_data
from web.pages import paginate, project_page, search_text

FROZEN_PIXELS = 1000
PURGED = "What this panel showed has been purged."


class ReportForm(forms.Form):
    title = forms.CharField()
    text = MarkdownField("Text", rows=24)
    text.help_text = (
        "Markdown. To put a panel in, choose “Add to a report” in its menu. Its block can be moved or deleted here."
    )


class AddPanelForm(forms.Form):
    report = forms.ModelChoiceField(Report.objects.none(), required=False, empty_label="A new report")
    title = forms.CharField(
        label="Title of the new report", required=False, widget=forms.TextInput({"placeholder": " "})
    )
    comment = MarkdownField("Words to go before it", rows=4)


class _FreezingSource(Source):
    """Has the panel take its files from the report, and notes which those are."""

    files_address = ""
    """Where the report serves this panel's files."""

    @cached_property
    def files(self) -> dict[str, Blob]:
        return {}

    def file_address(self, candidate: Candidate, file: PackageFile) -> str:
        suffix = file.name.rpartition(".")[2]
        name = f"{file.pk}.{suffix[:8] if suffix.isalnum() else 'bin'}"
        self.files[name] = file.blob
        return f"{self.files_address}/{name}"


@project_page(Feature.TRACKING)
def report_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = search_text(request)
    found = (
        selectors.reports(actor.project).filter(contains("title", query)).defer("text").order_by("-updated_at", "-pk")
    )
    return render(
        request, "tracking/reports.html", {"page": paginate(request, found), "query": query, "section": "reports"}
    )


@project_page(Feature.TRACKING)
def report(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    found = selectors.get_report(actor.project, pk)
    parts = report_text.parts(found.text)
    context: dict[str, Any] = {
        "report": found,
        "section": "reports",
        "may_discard": actor.can(services.role_to_discard(actor, found)),
    }
    if found.frozen_at:
        stored = dict(found.frozen_panels.values_list("position", "data"))
        cards = [_frozen_card(actor, found, at, stored.get(at)) for at in range(len(parts) - 1)]
    else:
        cards = [_live_card(actor, at, query) for at, (_, query) in enumerate(parts) if query is not None]
        queries = [QueryDict(card.url.partition("?")[2]) for card in cards]
        numbers, iids = ({parse_id(v) for each in queries for v in each.getlist(name)} for name in ("experiment", "c"))
        context["live"] = live_context(actor, sorted(numbers)[:100], sorted(iids)[:500])
    context["parts"] = zip((text for text, _ in parts), [*cards, None], strict=True)
    return render(request, "tracking/report.html", context)


@project_page(Feature.TRACKING)
def frozen_panel(request: HttpRequest, actor: Actor, pk: int, position: int) -> HttpResponseBase:
    found = selectors.get_report(actor.project, pk)
    stored = found.frozen_panels.filter(position=min(position, report_text.MAX_PANELS)).first()
    if stored is None:
        raise NotFound("This report has no such frozen panel.")
    frozen = msgspec.json.decode(stored.data, type=Frozen)
    kind = KINDS[frozen.kind]
    if request.GET.get("as") == "csv":
        return rows_response([] if is_message(frozen.data) else kind.rows(frozen.data), frozen.heading)
    if "as" in request.GET:
        return body_response(actor, kind, frozen.data)
    return redirect(f"{_url(actor, found)}#{element_id('frozen', str(position))}")


@developer_form
def new_report(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(title: str, text: str) -> HttpResponse:
        return redirect(_url(actor, services.create_report(actor, title, text)))

    back = reverse("tracking:reports", args=[actor.project.path])
    return _form_page(
        request, ReportForm(post_data(request)), save, title="New report", submit="Create", cancel_url=back
    )


@developer_form
def edit_report(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    found = selectors.get_report(actor.project, pk)

    def stored() -> dict[str, str]:
        current = services.get_for_update(actor, found)
        return {"title": current.title, "text": current.text}

    return _form_page(
        request,
        ReportForm(post_data(request), initial={"title": found.title, "text": found.text}),
        lambda **changes: redirect(_url(actor, services.edit_report(actor, found, **changes))),
        stored=stored,
        check=lambda: services.check_live(found),
        title="Edit the report",
        submit="Save",
        cancel_url=_url(actor, found),
    )


@developer_form
def add_to_report(request: HttpRequest, actor: Actor) -> HttpResponse:
    source, panel = Source.parse(actor, request.GET), parse_panel(request.GET.get("show", ""))
    query = panel_query(source, panel)
    live = selectors.reports(actor.project).filter(frozen_at=None).defer("text").order_by("-updated_at")
    form = AddPanelForm(post_data(request), initial={"report": live.filter(creator=actor.user_id or 0).first()})
    form.fields["report"].queryset = live  # type: ignore[attr-defined]

    def save(report: Report | None, title: str, comment: str) -> HttpResponse:
        with write_transaction():
            report = services.add_panel(actor, report or services.create_report(actor, title), query, comment)
        return done(request, f"Added {shorten(panel.heading, 80)}.", _url(actor, report))

    back = reverse("tracking:charts", args=[actor.project.path, source.experiment.number])
    return form_page(
        request,
        form,
        save,
        title=f"Add {shorten(panel.heading, 60)} to a report",
        intro="It keeps this view's filter, groups and settings, and is live until the report is frozen.",
        submit="Add",
        cancel_url=f"{back}?{source.view.query}",
        section="reports",
    )


@developer_form
def freeze_report(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    found = selectors.get_report(actor.project, pk)

    def save() -> HttpResponse:
        queries = report_text.panel_queries(services.check_live(found).text)
        services.freeze(actor, found, [_snapshot(actor, found, at, query) for at, query in enumerate(queries)])
        return done(request, "The report is frozen.", _url(actor, found))

    return confirm(
        request,
        save,
        "Each panel keeps what it shows now, with its images, whatever is logged or deleted later.",
        "A panel goes only when its experiment is purged.",
        "The text cannot be changed while the report is frozen.",
        check=lambda: services.check_live(found),
        danger=False,
        title=f"Freeze {shorten(found.title, 80)}?",
        submit="Freeze",
        cancel_url=_url(actor, found),
        section="reports",
    )


@developer_form
def thaw_report(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    found = services.check_may_discard(actor, selectors.get_report(actor.project, pk))

    def save() -> HttpResponse:
        services.thaw(actor, found)
        return done(request, "The report is live again.", _url(actor, found))

    consequence = "What its panels showed when it was frozen is gone for good."
    title = f"Make {shorten(found.title, 80)} live again?"
    return confirm(
        request, save, consequence, title=title, submit="Make it live", cancel_url=_url(actor, found), section="reports"
    )


@developer_form
def delete_report(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    found = services.check_may_discard(actor, selectors.get_report(actor.project, pk))
    title = shorten(found.title, 80)

    def save() -> HttpResponse:
        services.delete_report(actor, found)
        return done(request, f"Deleted {title}.", reverse("tracking:reports", args=[actor.project.path]))

    consequence = "It goes for good, and not to the trash. The candidates stay."
    return confirm(
        request,
        save,
        consequence,
        title=f"Delete {title}?",
        submit="Delete the report",
        cancel_url=_url(actor, found),
        section="reports",
    )


def _form_page(request: HttpRequest, form: forms.Form, save: Any, **context: Any) -> HttpResponse:
    return form_page(request, form, save, "tracking/edit_report.html", section="reports", **context)


def _live_card(actor: Actor, position: int, query: str) -> Card:
    identity = element_id(f"panel{position}", query)
    try:
        fields = report_text.parse_query(query)
        panel = parse_panel(fields.get("show", ""))
    except Refusal as refusal:
        return Card(identity, "Panel", problem=refusal.page_text)
    return Card(
        identity, panel.heading, panel, f"{reverse('tracking:panel', args=[actor.project.path])}?{fields.urlencode()}"
    )


def _frozen_card(actor: Actor, found: Report, position: int, stored: str | None) -> Card:
    identity = element_id("frozen", str(position))
    if stored is None:
        return Card(identity, "Panel", problem=PURGED)
    frozen = msgspec.json.decode(stored, type=Frozen)
    kind = KINDS[frozen.kind]
    url = reverse("tracking:frozen_panel", args=[actor.project.path, found.pk, position])
    body = "" if kind.draws_itself else render_body(actor, kind, frozen.data)
    return Card(identity, frozen.heading, kind(), url, body=body)


def _snapshot(actor: Actor, found: Report, position: int, query: str) -> services.Snapshot:
    """Work out a panel now. One that the storage or the server cannot give just now refuses the freeze."""
    frozen, experiments, files = Frozen("lines", "Panel", {}), [], {}
    try:
        fields = report_text.parse_query(query)
        panel = parse_panel(fields.get("show", ""))
        frozen = Frozen(panel.kind(), panel.heading, {})
        source = _FreezingSource.parse(actor, fields)
        source.files_address = f"reports/{found.pk}/panels/{position}"
        files, experiments = source.files, [each.pk for each in source.experiments]
        frozen.data = panel.data(source, FROZEN_PIXELS)
    except Refusal as refusal:
        if refusal.status in (429, 503):
            raise
        frozen.data = message_of(refusal)
    return services.Snapshot(msgspec.json.encode(frozen).decode(), experiments, files)


def _url(actor: Actor, found: Report) -> str:
    return reverse("tracking:report", args=[actor.project.path, found.pk])
