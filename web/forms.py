"""The one way to take a POST from a page, and the fields that forms share.

A view defines `save`, which takes the cleaned fields as keywords, calls a service and returns a response. It hands
that to `form_page` (a page with a form), `confirm` (a question) or `post_button` (a button on another page).
In a template, the form is written with `{% post_form %}`.

Every form acts once (`web.submissions`). One that edits something also gives `form_page` a `stored` function, and then
saves only what its user changed (`web.edits`).
"""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol.errors import InvalidParameter, PermissionDenied, Refusal, shorten
from web import edits, submissions

Save = Callable[..., HttpResponse]
Stored = Callable[[], Mapping[str, Any]]

# The statuses of the refusals that other input could avoid. Any other refusal gets an error page.
_INPUT_STATUSES = (400, 404, 409)


class MarkdownField(forms.CharField):
    def __init__(self, label: str = "Description", rows: int = 8) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(label=label, required=False, strip=False, widget=widget, help_text="Markdown.")

    def to_python(self, value: Any) -> str:
        # Browsers send every line end as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class RoleField(forms.TypedChoiceField):
    """A choice among the roles that this actor may give."""

    MEANINGS = {
        Role.GUEST: "reads",
        Role.REPORTER: "reads",
        Role.DEVELOPER: "also logs, registers and deletes",
        Role.MAINTAINER: "also manages members and tokens, and purges",
        Role.OWNER: "also changes the path and visibility, and removes the project",
    }

    def __init__(self, actor: Actor) -> None:
        choices = [(role.value, f"{role.label}: {self.MEANINGS[role]}") for role in Role if actor.can(role)]
        super().__init__(
            choices=choices, coerce=lambda text: Role(int(text)), initial=Role.DEVELOPER.value, widget=forms.RadioSelect
        )


class RowsField(forms.MultipleChoiceField):
    """A checkbox for each of some rows, which are given with their labels. It cleans to the ticked rows."""

    def __init__(self, rows: Mapping[Any, str], *, label: str, help_text: str) -> None:
        self._rows = {str(row.pk): row for row in rows}
        choices = [(key, rows[row]) for key, row in self._rows.items()]
        widget = forms.CheckboxSelectMultiple
        super().__init__(label=label, choices=choices, initial=[], required=False, widget=widget, help_text=help_text)

    def clean(self, value: Any) -> list[Any]:
        return [self._rows[key] for key in super().clean(value)]


class TagForm(forms.Form):
    key = forms.CharField(help_text="A tag with this key is replaced.")
    value = forms.CharField(required=False)


def explain_new_password(form: forms.BaseForm, first: str, second: str) -> None:
    """Put one short sentence in place of Django's list of rules, for a new password and its repeat."""
    form.fields[first].help_text = "At least 8 characters, and not a common password."
    form.fields[second].help_text = ""


def post_data(request: HttpRequest) -> Any:
    """Return the data to bind a form to: None on a GET, which leaves it unbound."""
    return request.POST if request.method == "POST" else None


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    save: Save,
    template: str = "form_page.html",
    *,
    stored: Stored | None = None,
    check: Callable[[], object] | None = None,
    **context: Any,
) -> HttpResponse:
    """Show the form, or save it. After a refusal it comes back with the reason, and with what was typed.

    A form among other content gives its own `template`. A form that edits something gives `stored`, which locks
    the row and returns its values by field. Of those fields, `save` gets only the ones that the user changed.

    `check` raises the refusal that `save` would meet whatever is typed. The page then says that in place of the form.
    """
    if check and request.method != "POST":
        try:
            check()
        except Refusal as refusal:
            return render(request, "refused_page.html", {"reason": refusal.page_text, **context})
    status = 200
    try:
        if response := _submit(request, form, save, stored):
            return response
    except PermissionDenied as refusal:
        # The page itself is allowed, so it is one of the choices that is not.
        form.add_error(None, refusal.page_text)
        status = refusal.status
    except Refusal as refusal:
        if refusal.status not in _INPUT_STATUSES:
            raise
        add_refusal(form, refusal)
    return render(request, template, {"form": form, "edited_form": stored and form, **context}, status=status)


def confirm(request: HttpRequest, save: Save, *consequences: str, **context: Any) -> HttpResponse:
    """Ask before calling `save`, on a page that lists the consequences."""
    context = {"consequences": consequences, "danger": True, **context}
    return form_page(request, forms.Form(post_data(request)), save, **context)


def post_button(
    request: HttpRequest, save: Save, form_class: type[forms.Form] = forms.Form, *, back: str = ""
) -> HttpResponse:
    """Take the POST of a button that has no page of its own. `form_class` reads the fields that it sends.

    A refusal of the input becomes a message on the page at `back` or, without that, an error page.
    """
    form = form_class(request.POST)
    try:
        if response := _submit(request, form, save):
            return response
        raise InvalidParameter(next(chain(form.non_field_errors(), *form.errors.values())))
    except Refusal as refusal:
        if not back or refusal.status not in _INPUT_STATUSES:
            raise
        messages.error(request, refusal.page_text)
        return redirect(back)


def _submit(
    request: HttpRequest, form: forms.BaseForm, save: Save, stored: Stored | None = None
) -> HttpResponse | None:
    """Call `save` if the form was posted and is valid. Every write that a page makes passes through here."""
    if not form.is_valid():
        return None
    if stored is None:
        response = save(**form.cleaned_data)
    else:
        with write_transaction():
            if (changed := edits.changes(form, stored())) is None:
                return None
            response = save(**changed)
    submissions.mark_acted(request)
    return response


def add_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    """Add a service's refusal to the form's errors: beside the field that it is about, or else above the form."""
    if refusal.field_error is None:
        form.add_error(None, refusal.page_text)
        return
    field, value, advice = refusal.field_error
    # A service may have its own name for a field (notes are a tag to it), so the refused text finds the field too.
    holders = [name for name, typed in form.cleaned_data.items() if value and typed == value]
    if field in form.fields or holders:
        form.add_error(field if field in form.fields else holders[0], advice)
    else:
        form.add_error(None, f"“{shorten(value, 80)}”: {advice}" if value else advice)


def done(request: HttpRequest, message: str, url: str) -> HttpResponse:
    """Redirect to `url`, and show the message there."""
    messages.success(request, message)
    return redirect(url)


def secret_page(request: HttpRequest, **context: Any) -> HttpResponse:
    """Show a new secret once, as the answer to the POST itself, so that no cookie, session or cache has it."""
    response = render(request, "projects/secret.html", context)
    response["Cache-Control"] = "no-store"
    return response
