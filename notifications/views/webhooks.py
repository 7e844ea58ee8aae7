"""A project's webhooks and their deliveries, under Settings. No page ever holds a secret."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from notifications.models import Delivery, DeliveryState, Topic, Webhook
from notifications.services import deliveries, webhooks
from notifications.webhooks import events
from projects.actors import Actor
from projects.models import Role
from protocol.errors import NotFound
from web.forms import MarkdownField, confirm, done, form_page, post_button, post_data
from web.numbers import as_datetime, format_count
from web.pages import paginate, project_page

BODY_FIELDS = ("body", "response_body")

# They need no feature: with the registry off, a webhook still tells of runs.
maintainer_page = project_page(get=Role.MAINTAINER)
maintainer_form = project_page(get=Role.MAINTAINER, post=Role.MAINTAINER)
maintainer_button = project_page(get=None, post=Role.MAINTAINER)


class WebhookForm(forms.Form):
    name = forms.CharField(help_text="What it does, such as deploy-champion.")
    url = forms.CharField(
        label="URL",
        widget=forms.TextInput({"inputmode": "url", "placeholder": "https://", "autocomplete": "off"}),
        help_text="It gets a POST with JSON for each event.",
    )
    secret = forms.CharField(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Optional. It signs each delivery, so that the receiver can check the sender. It is never shown.",
    )
    remove_secret = forms.BooleanField(label="Remove the secret, and stop signing", required=False)
    is_chat = forms.BooleanField(
        label="It leads to a chat",
        required=False,
        help_text="Send text for people to read in Slack, Mattermost, Discord, Google Chat or Teams.",
    )
    topics = forms.MultipleChoiceField(
        label="Notifications", choices=Topic.choices, required=False, widget=forms.CheckboxSelectMultiple
    )
    events = forms.MultipleChoiceField(
        label="Events of the registry",
        choices=[(event, event) for event in events.FIELDS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    description = MarkdownField(rows=2)

    def __init__(self, request: HttpRequest, webhook: Webhook | None = None) -> None:
        super().__init__(post_data(request), initial=_settings_of(webhook) if webhook else {})
        if webhook and webhook.secret:
            self.fields["secret"].help_text = "One is set. Leave this empty to keep it."
        else:
            del self.fields["remove_secret"]
        if self.data.get("secret"):
            self.fields["secret"].help_text = "Type it again: a secret is never sent back to the browser."
            self.fields["secret"].required = True

    def clean(self) -> None:
        if not (self.data.get("events") or self.data.get("topics")):
            self.add_error("events", "Choose at least one event or notification.")


class EventForm(forms.Form):
    event = forms.CharField(required=False, strip=False)


@maintainer_page
def webhook_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    newest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    found = list(actor.project.webhooks.annotate(newest=Subquery(newest)).order_by("name", "pk"))
    last = Delivery.objects.defer(*BODY_FIELDS).in_bulk([webhook.newest for webhook in found if webhook.newest])
    rows = [(webhook, last.get(webhook.newest)) for webhook in found]
    return render(request, "notifications/webhooks.html", {"tab": "webhooks", "rows": rows})


@maintainer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(**fields: Any) -> HttpResponse:
        webhook = webhooks.create_webhook(actor, **fields)
        return done(request, f"Created {webhook}. Send a test to see that it works.", _url(actor, webhook))

    back = reverse("notifications:webhooks", args=[actor.project.path])
    return form_page(request, WebhookForm(request), save, title="New webhook", submit="Create webhook", cancel_url=back)


@maintainer_page
def detail(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    webhook = _get_webhook(actor, pk)
    counts = dict(webhook.deliveries.values_list("state").annotate(Count("pk")))
    listed = webhook.deliveries.defer(*BODY_FIELDS).order_by("-pk")
    state = request.GET.get("state", "")
    context = {
        "webhook": webhook,
        "page": paginate(request, listed.filter(state=state) if state in counts else listed),
        "states": [(each, counts[each]) for each in DeliveryState if each in counts],
        "state": state if state in counts else "",
    }
    return render(request, "notifications/webhook.html", context)


@maintainer_form
def edit(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    webhook = _get_webhook(actor, pk)

    def save(secret: str, remove_secret: bool = False, **fields: Any) -> HttpResponse:
        webhooks.update_webhook(actor, webhook, secret=secret or ("" if remove_secret else None), **fields)
        return done(request, "Saved.", _url(actor, webhook))

    def stored() -> dict[str, Any]:
        return _settings_of(webhooks.lock_webhook(actor, webhook))

    context: dict[str, Any] = {"title": f"Edit {webhook}", "cancel_url": _url(actor, webhook)}
    return form_page(request, WebhookForm(request, webhook), save, stored=stored, submit="Save", **context)


@maintainer_form
def disable(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    webhook = _get_webhook(actor, pk)

    def save() -> HttpResponse:
        webhooks.update_webhook(actor, webhook, is_active=False)
        return done(request, f"Disabled {webhook}.", _url(actor, webhook))

    return confirm(
        request,
        save,
        "It will not hear of the changes that are made while it is disabled.",
        "Pending deliveries stop. You can send them again once it is enabled.",
        title=f"Disable {webhook}?",
        submit="Disable",
        cancel_url=_url(actor, webhook),
    )


@maintainer_button
def enable(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    webhook = _get_webhook(actor, pk)

    def save() -> HttpResponse:
        webhooks.update_webhook(actor, webhook, is_active=True)
        return done(request, f"Enabled {webhook}.", _url(actor, webhook))

    return post_button(request, save)


@maintainer_form
def delete(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    webhook = _get_webhook(actor, pk)

    def save() -> HttpResponse:
        webhooks.delete_webhook(actor, webhook)
        return done(request, f"Deleted {webhook}.", reverse("notifications:webhooks", args=[actor.project.path]))

    pending = format_count(webhook.deliveries.filter(state=DeliveryState.PENDING).count(), "pending event")
    consequence = f"It goes for good, with the log of its deliveries and {pending}."
    context = {"title": f"Delete {webhook}?", "cancel_url": _url(actor, webhook)}
    return confirm(request, save, consequence, submit="Delete", **context)


@maintainer_button
def send_test(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    webhook = _get_webhook(actor, pk)

    def save(event: str) -> HttpResponse:
        delivery = deliveries.send_test(actor, webhook, event)
        if delivery.state == DeliveryState.DELIVERED:
            messages.success(request, "The test was delivered.")
        return redirect("notifications:delivery", actor.project.path, webhook.pk, delivery.pk)

    return post_button(request, save, EventForm)


@maintainer_page
def delivery_detail(request: HttpRequest, actor: Actor, pk: int, delivery_pk: int) -> HttpResponse:
    delivery = _get_delivery(actor, pk, delivery_pk)
    body = json.dumps(json.loads(delivery.body), indent=2, ensure_ascii=False)
    due_at = delivery.due_ms and as_datetime(delivery.due_ms)
    context = {"webhook": delivery.webhook, "delivery": delivery, "body": body, "due_at": due_at}
    context["attempts"] = paginate(request, delivery.log.order_by("-number"))
    return render(request, "notifications/delivery.html", context)


@maintainer_button
def send_again(request: HttpRequest, actor: Actor, pk: int, delivery_pk: int) -> HttpResponse:
    delivery = _get_delivery(actor, pk, delivery_pk)

    def save() -> HttpResponse:
        deliveries.send_again(actor, delivery)
        return done(request, f"{delivery.event} is on its way.", _url(actor, delivery.webhook))

    return post_button(request, save)


def _settings_of(webhook: Webhook) -> dict[str, Any]:
    return {name: getattr(webhook, name) for name in ("name", "url", "is_chat", "topics", "events", "description")}


def _get_webhook(actor: Actor, pk: int) -> Webhook:
    if webhook := actor.project.webhooks.filter(pk=pk).first():
        return webhook
    raise NotFound("There is no such webhook here.")


def _get_delivery(actor: Actor, pk: int, delivery_pk: int) -> Delivery:
    if delivery := _get_webhook(actor, pk).deliveries.filter(pk=delivery_pk).first():
        return delivery
    raise NotFound("There is no such delivery here.")


def _url(actor: Actor, webhook: Webhook) -> str:
    return reverse("notifications:webhook", args=[actor.project.path, webhook.pk])
