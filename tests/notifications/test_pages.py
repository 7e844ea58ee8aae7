from django.urls import reverse

from notifications.models import Delivery, Webhook
from projects.models import Change, Role, User
from tests.support.factories import make_registered_version
from tests.support.pages import client_of, html_of, person, submit
from tests.support.webhooks import make_webhook
from web.admin import admin_url

FIELDS = {"name": "deploy", "url": " https://receiver.invalid/hook ", "events": ["prompt.created"]}


def url(actor, name, *keys):
    return reverse(f"notifications:{name}", args=[actor.project.path, *keys])


def test_a_form_keeps_replaces_or_removes_the_secret_and_never_shows_it(actor):
    client = client_of(person(actor, Role.MAINTAINER))
    refused = submit(client, url(actor, "new_webhook"), **FIELDS | {"url": "https://[::1]/", "secret": "hush"})
    assert "not a public address" in refused
    assert "Type it again" in refused
    pages = [refused, submit(client, url(actor, "new_webhook"), **FIELDS, secret="hush")]
    edit = url(actor, "edit_webhook", Webhook.objects.get().pk)
    pages.append(html_of(client.get(edit)))
    for fields, secret in (({}, "hush"), ({"secret": "hush2"}, "hush2"), ({"remove_secret": "on"}, "")):
        pages.append(submit(client, edit, **FIELDS, **fields))
        assert Webhook.objects.get().secret == secret
    assert "hush" not in "".join(pages) + str(list(Change.objects.values()))


def test_the_admin_shows_neither_the_secret_nor_the_password(actor):
    webhook = make_webhook(actor, url="https://me:hush@receiver.invalid/", secret="hush")
    client = client_of(User.objects.create_superuser("root"))
    for page in (admin_url(Webhook, "changelist"), admin_url(Webhook, "change", webhook.pk)):
        text = html_of(client.get(page))
        assert ("receiver.invalid" in text, "hush" in text) == (True, False)
    assert client.get(admin_url(Webhook, "changelist"), {"secret__startswith": "h"}).status_code == 400


def test_a_receivers_answer_stays_text_and_can_be_sent_again(actor, receiver):
    receiver.answers["/"] = lambda handler: handler.answer(500, b"<script>alert(1)</script>")
    client, webhook = client_of(person(actor, Role.MAINTAINER)), make_webhook(actor, url=receiver.url)

    page = submit(client, url(actor, "test_webhook", webhook.pk))

    assert "HTTP 500" in page
    assert "&lt;script&gt;alert(1)" in page
    delivery = Delivery.objects.get()
    assert "Retrying" in submit(client, url(actor, "send_again", webhook.pk, delivery.pk))
    assert client.get(url(actor, "delivery", make_webhook(actor).pk, delivery.pk)).status_code == 404


def test_the_list_of_deliveries_names_the_model_and_the_version(actor):
    webhook = make_webhook(actor, ["model_version_alias.created"])
    make_registered_version(actor)
    page = html_of(client_of(person(actor, Role.MAINTAINER)).get(url(actor, "webhook", webhook.pk)))
    assert "wine version 1, @champion" in page
