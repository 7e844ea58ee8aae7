"""What is queued, who may send it, and what becomes of it."""

import json
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from database.fields import now_ms
from notifications.models import Delivery, Webhook
from notifications.services import deliveries, webhooks
from notifications.webhooks import events
from notifications.webhooks.attempts import Outcome
from operations.projects import create_project, remove_project
from operations.verify import references
from projects.actors import Actor
from protocol.errors import Conflict
from registry.services import aliases, models, versions
from tests.support.commands import command
from tests.support.factories import make_registered_version
from tests.support.webhooks import make_webhook

CREATED = ["registered_model.created"]


@pytest.fixture
def webhook(actor):
    made = make_webhook(actor, CREATED)
    models.create_model(actor, "first")
    return made


def attempt(webhook, outcome):
    webhook.deliveries.filter(state="pending").update(due_ms=1)
    return deliveries.finish_attempt(deliveries.lease_next(webhook.pk)[0], outcome)


def test_a_change_is_queued_for_the_active_webhooks_of_its_project_that_want_it(actor):
    everything, some = make_webhook(actor, events.FIELDS), make_webhook(actor, CREATED)
    make_webhook(actor, events.FIELDS, is_active=False)
    make_webhook(Actor.operator(create_project("other")), events.FIELDS)

    versions.delete_version(actor, make_registered_version(actor))

    assert list(Delivery.objects.order_by("pk").values_list("webhook", "event")) == [
        (everything.pk, "registered_model.created"),
        (some.pk, "registered_model.created"),
        (everything.pk, "model_version.created"),
        (everything.pk, "model_version_alias.created"),
        (everything.pk, "model_version_alias.deleted"),
    ]


def test_a_change_that_is_undone_takes_its_delivery_with_it(actor, webhook):
    with transaction.atomic():
        models.create_model(actor, "second")
        assert webhook.deliveries.count() == 2
        transaction.set_rollback(True)
    assert webhook.deliveries.count() == 1


def test_a_lease_keeps_others_out_until_it_runs_out_and_then_its_holder_has_no_say(actor, webhook):
    models.create_model(actor, "second")
    dead, _ = deliveries.lease_next(webhook.pk)
    assert (deliveries.lease_next(webhook.pk), deliveries.next_due_times()) == (None, [])

    dead.webhook.leased_until = timezone.now() - timedelta(seconds=1)
    dead.webhook.save()
    heir, _ = deliveries.lease_next(webhook.pk)

    assert heir.eid == dead.eid
    assert deliveries.finish_attempt(dead, Outcome(404, is_final=True)) is None
    assert deliveries.finish_attempt(heir, Outcome(204)).state == "delivered"
    assert '"second"' in deliveries.lease_next(webhook.pk)[0].body


def test_the_pauses_grow_until_a_delivery_is_given_up_and_a_person_can_start_again(actor, webhook):
    tried = [attempt(webhook, Outcome(500, "down")) for _ in range(10)]

    pauses = [(each.due_ms - each.attempted_ms) // 1000 for each in tried[:-1]]
    assert pauses == [2, 10, 60, 300, 900, 3600, 10_800, 21_600, 43_200]
    assert (tried[-1].state, tried[-1].response_body, deliveries.next_due_times()) == ("failed", "down", [])
    deliveries.send_again(actor, tried[-1])
    again = attempt(webhook, Outcome(429, retry_after=10**6))
    assert (again.eid, again.due_ms - again.attempted_ms) == (tried[0].eid, 3_600_000)
    assert deliveries.lease_next(webhook.pk) is None


def test_disabling_stops_what_is_pending_and_enabling_does_not_send_it(actor, webhook):
    webhooks.update_webhook(actor, webhook, is_active=False)
    with pytest.raises(Conflict, match="Enable it first"):
        deliveries.send_again(actor, Delivery.objects.get())
    webhooks.update_webhook(actor, webhook, is_active=True)
    assert (Delivery.objects.get().state, deliveries.next_due_times()) == ("stopped", [])


def test_removing_a_project_takes_its_webhooks_even_in_the_middle_of_an_attempt(actor, webhook):
    leased, _ = deliveries.lease_next(webhook.pk)
    remove_project(actor, confirmation=actor.project.path)
    assert deliveries.finish_attempt(leased, Outcome(200)) is None
    assert (Webhook.objects.count(), Delivery.objects.count()) == (0, 0)


def test_gc_removes_deliveries_that_ended_a_month_ago(actor, webhook):
    old = now_ms() - 31 * 86_400_000
    webhook.deliveries.update(created_ms=old)
    for eid, created_ms, attempted_ms in (("old", old, old), ("stopped", old, None), ("again", old, now_ms())):
        webhook.deliveries.create(eid=eid, state="failed", created_ms=created_ms, attempted_ms=attempted_ms)
    webhook.deliveries.create(eid="new", state="stopped")

    assert command("gc", "--dry-run")["old webhook deliveries"] == 2
    assert command("gc", "--older-than", "0")["old webhook deliveries"] == 2
    assert {"again", "new"} < set(webhook.deliveries.values_list("eid", flat=True))


def test_verify_names_a_delivery_that_would_wait_for_ever(webhook):
    assert list(references.rules()) == []
    Webhook.objects.update(is_active=False)
    assert [line.rpartition(": ")[2] for line in references.rules()] == ["it waits for a disabled webhook."]


def test_sending_again_keeps_every_attempt_and_starts_a_new_round_of_retries(actor, webhook):
    for _ in range(len(deliveries.RETRY_SECONDS) + 1):
        failed = attempt(webhook, Outcome(500, "busy"))
    assert failed.state == "failed"
    deliveries.send_again(actor, failed)
    assert attempt(webhook, Outcome(error="No route.")).due_ms <= now_ms() + deliveries.RETRY_SECONDS[0] * 1000
    delivered = attempt(webhook, Outcome(200))
    assert (delivered.state, delivered.attempts) == ("delivered", 12)
    log = delivered.log.order_by("number").values_list("response_status", "response_body", "error")
    assert list(log) == [(500, "busy", "")] * 10 + [(None, "", "No route."), (200, "", "")]


def test_deleting_and_restoring_a_model_announces_its_aliases(actor):
    model = make_registered_version(actor).model
    hook = make_webhook(actor, events.FIELDS)

    models.delete_model(actor, model)
    models.restore_model(actor, model)

    assert [(each.event, json.loads(each.body)["data"]) for each in hook.deliveries.order_by("pk")] == [
        ("model_version_alias.deleted", {"name": "wine", "alias": "champion"}),
        ("model_version_alias.created", {"name": "wine", "alias": "champion", "version": "1"}),
    ]


def test_an_alias_move_that_a_later_one_has_overtaken_is_not_retried(actor):
    first = make_registered_version(actor)
    second = versions.create_version(actor, first.model, source="models:/wine/1")
    webhook = make_webhook(actor, ["model_version_alias.created"])
    for name, version in (("champion", second), ("other", first), ("champion", first)):
        aliases.set_alias(actor, version, name)

    for status in (503, 503, 200):
        deliveries.finish_attempt(deliveries.lease_next(webhook.pk)[0], Outcome(status=status))

    assert list(webhook.deliveries.order_by("pk").values_list("state", flat=True)) == [
        "stopped",
        "pending",
        "delivered",
    ]


def test_after_a_restore_deliveries_wait_until_an_operator_resumes_them(actor, webhook):
    deliveries.pause_after_restore()
    models.create_model(actor, "second")

    assert (deliveries.next_due_times(), deliveries.lease_next(webhook.pk)) == ([], None)

    assert command("resume_webhooks") == {"webhooks resumed": 1}
    assert deliveries.lease_next(webhook.pk)[0].subject == "second"
