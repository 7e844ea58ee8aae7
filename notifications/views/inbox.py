"""A person's inbox, and what they want to hear of."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from notifications import selectors
from notifications.models import Channel, Topic
from notifications.services import inboxes
from projects import mail
from projects import selectors as projects
from projects.models import Project, User
from protocol.errors import NotFound
from web.forms import done, form_page, post_button, post_data
from web.pages import paginate, signed_in_user


class ChoicesForm(forms.Form):
    def __init__(self, request: HttpRequest, user: User) -> None:
        super().__init__(post_data(request), initial=_choices_of(user))
        offered = Channel.choices if mail.is_on() else Channel.choices[:-1]
        for topic in Topic:
            self.fields[topic.name] = forms.TypedChoiceField(label=topic.label, choices=offered, coerce=int)
        self.fields["watched"] = forms.TypedMultipleChoiceField(
            label="Projects to watch",
            choices=list(projects.visible_projects(user).values_list("pk", "path")),
            coerce=int,
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="In these you hear of everyone's runs and decided releases, and not only of your own.",
        )


class NewestForm(forms.Form):
    """Names the newest message that the page showed, so that one which came since stays unread."""

    newest = forms.IntegerField(min_value=0, max_value=2**62)


@login_required
@require_safe
def inbox(request: HttpRequest) -> HttpResponse:
    found = selectors.inbox(signed_in_user(request))
    newest = found.filter(is_read=False).values_list("pk", flat=True).first()
    return render(request, "notifications/inbox.html", {"page": paginate(request, found), "newest_unread": newest})


@login_required
@require_POST
def open_message(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in_user(request)
    found = selectors.inbox(user).filter(pk=pk)
    if (message := found.first()) is None:
        raise NotFound("Your inbox has no such message.")

    def save() -> HttpResponse:
        inboxes.mark_read(user, found)
        return redirect(message)

    return post_button(request, save)


@login_required
@require_POST
def mark_all_read(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)

    def save(newest: int) -> HttpResponse:
        inboxes.mark_read(user, selectors.inbox(user).filter(pk__lte=newest))
        return redirect("notifications:inbox")

    return post_button(request, save, NewestForm)


@login_required
def choices(request: HttpRequest) -> HttpResponse:
    user, back = signed_in_user(request), reverse("notifications:inbox")

    def save(watched: list[int] | None = None, **channels: int) -> HttpResponse:
        chosen = None if watched is None else list(Project.objects.filter(pk__in=watched))
        inboxes.choose(user, {Topic[name]: Channel(each) for name, each in channels.items()}, chosen)
        return done(request, "Saved.", back)

    def stored() -> dict[str, Any]:
        inboxes.lock_choices(user)
        return _choices_of(user)

    last = user.mails.filter(attempts__gt=0).order_by("-pk").first()
    context: dict[str, Any] = {"title": "Notifications", "submit": "Save", "cancel_url": back}
    context["mail_error"] = last and last.error
    return form_page(request, ChoicesForm(request, user), save, "notifications/choices.html", stored=stored, **context)


def _choices_of(user: User) -> dict[str, Any]:
    highest = Channel.MAIL if mail.is_on() else Channel.INBOX
    watched = selectors.watched(user).values_list("pk", flat=True)
    channels = {topic.name: min(channel, highest).value for topic, channel in selectors.channels(user).items()}
    return {**channels, "watched": list(watched)}
