"""A page that is one form, or one question, in front of a service; and the fields that such forms share."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from projects.actors import Actor
from projects.models import Role
from protocol.errors import PermissionDenied
from web.pages import post_data, refusals_into


class MarkdownField(forms.CharField):
    def __init__(self, label: str = "Description", rows: int = 8) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(label=label, required=False, strip=False, widget=widget, help_text="Markdown.")

    def to_python(self, value: Any) -> str:
        # Browsers send every line end as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class RoleField(forms.TypedChoiceField):
    """The roles that this actor may give."""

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


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    save: Callable[..., HttpResponse],
    template: str = "form_page.html",
    **context: Any,
) -> HttpResponse:
    """`save` takes the cleaned fields as keywords. If it is refused, the form comes back with the reason."""
    if form.is_valid():
        try:
            with refusals_into(form):
                return save(**form.cleaned_data)
        except PermissionDenied as refusal:
            # The page itself is allowed, so it is one of the choices that is not.
            form.add_error(None, str(refusal))
            return render(request, template, {"form": form, **context}, status=refusal.status)
    return render(request, template, {"form": form, **context})


def confirm(request: HttpRequest, act: Callable[[], HttpResponse], *consequences: str, **context: Any) -> HttpResponse:
    return form_page(
        request, forms.Form(post_data(request)), act, consequences=consequences, **{"danger": True, **context}
    )


def done(request: HttpRequest, message: str, url: str) -> HttpResponse:
    messages.success(request, message)
    return redirect(url)


def secret_page(request: HttpRequest, **context: Any) -> HttpResponse:
    """The answer to the POST itself, so that the secret is in no cookie, session or cache."""
    response = render(request, "projects/secret.html", context)
    response["Cache-Control"] = "no-store"
    return response


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
