"""An emergency rollback goes only to an approved holder, and nobody misses it."""

import json

import pytest

from notifications.models import Delivery, Message
from operations.verify import releases as verify
from projects.models import Role
from registry import prompts
from registry.models import Model, ReleaseRequest, Version
from tests.support.api import assert_invalid, pairs
from tests.support.pages import Tab, client_of, html_of, person, submit, text_of
from tests.support.releases import (
    aliases,
    api_as,
    approve,
    ask,
    assert_conflict,
    assert_denied,
    entries,
    protect,
    set_alias,
    set_policy,
    set_tag,
    status,
)
from tests.support.webhooks import make_webhook

ACKNOWLEDGE = "release-requests/acknowledge"
NOTICE = "Emergency rollback by maintainer"


def roll_back(api, reason="It is down.", **arguments):
    route = "registered-models/emergency-roll-back"
    return api.call("POST", route, name="m", alias="champion", reason=reason, **arguments)


def page(user, tab=""):
    return text_of(html_of(client_of(user).get(Model.objects.get().get_absolute_url() + tab)))


@pytest.fixture
def allowed(api, released, reviewer, maintainer):
    """Versions 2 and then 3 were approved. Only then came a check, which neither passes."""
    for number in (2, 3):
        approve(reviewer, ask(api, alias="champion", version=number))
    set_policy(maintainer, approvals=2, checks=[{"kind": "tag", "key": "a", "value": "b"}], emergency_rollback=True)


def test_it_is_off_unless_chosen(api, released, reviewer, maintainer):
    for number in (2, 3):
        approve(reviewer, ask(api, alias="champion", version=number))
    assert_denied(roll_back(maintainer), "allows no emergency rollback")
    assert aliases(api) == {"champion": 3}


def test_it_moves_the_alias_at_once_and_is_never_called_approved(api, actor, allowed, maintainer):
    make_webhook(actor, ["model_version_alias.created"])
    waiting = api.post("registered-models/roll-back", name="m", alias="champion")["release_request"]["request_id"]
    assert aliases(api) == {"champion": 3}
    assert "can make an emergency rollback" in page(maintainer.user, f"/requests/{waiting}")

    made = roll_back(maintainer, version=2).json()["release_request"]

    assert (aliases(api), status(api, waiting)) == ({"champion": 2}, "OUTDATED")
    assert (made["status"], made["checks"][0]["state"], "approvals" in made) == ("EMERGENCY", "cannot say", False)
    assert api.get("registered-models/as-of", name="m", at="2999-01-01")["aliases"][0]["emergency"] is True
    told = entries(api)[-2]
    assert (told["action"], told["details"]["comment"]) == ("request.emergency", "It is down.")
    about = {"request_id": made["request_id"], "author": "maintainer", "reason": "It is down."}
    data = {"name": "m", "alias": "champion", "version": "2", "emergency_rollback": about}
    assert json.loads(Delivery.objects.get().body)["data"] == data
    assert "in an emergency, by maintainer" in page(maintainer.user, "/releases")
    assert "back from version 3 to version 2 , in an emergency" in page(maintainer.user, "/history")
    assert [*verify.approvals(), *verify.histories()] == []


def test_the_approvers_are_notified_with_the_reason(allowed, reviewer, maintainer):
    made = roll_back(maintainer).json()["release_request"]
    told = Message.objects.filter(topic="release.emergency")
    assert list(told.values_list("user", "lines")) == [(reviewer.user.pk, ["It is down."])]
    reviewer.post(ACKNOWLEDGE, request_id=made["request_id"])
    assert told.get().is_read


def test_it_takes_a_maintainer_in_person_a_reason_and_the_expected_version(api, allowed, reviewer, maintainer):
    assert_denied(roll_back(api), "in person")
    assert_denied(roll_back(reviewer), "maintainer role")
    assert_invalid(roll_back(maintainer, " "), "needs a 'reason'")
    assert_invalid(roll_back(maintainer, "x" * 2001), "maximum length")
    assert_conflict(roll_back(maintainer, version=1), "version 2, not 1")
    assert aliases(api) == {"champion": 3}


def test_a_second_one_does_not_roll_forward(api, allowed, reviewer, maintainer):
    made = roll_back(maintainer).json()["release_request"]["request_id"]
    assert_conflict(roll_back(maintainer), "already rolled")
    assert_conflict(reviewer.call("POST", "release-requests/approve", request_id=made), "is an emergency rollback")
    assert aliases(api) == {"champion": 2}


def test_it_does_not_go_to_a_holder_that_nobody_approved(api, released, reviewer, maintainer):
    set_policy(maintainer, emergency_rollback=True)
    approve(reviewer, ask(api, alias="champion", version=2))
    assert_invalid(roll_back(maintainer), "Version 1 had @champion before, but nobody approved that")


def test_an_old_approval_does_not_cover_a_move_while_the_protection_was_lifted(api, allowed, maintainer):
    maintainer.delete("registered-models/protections", name="m", alias="champion")
    set_alias(api, 2)
    set_alias(api, 3)
    protect(api, alias="champion")
    set_policy(maintainer, emergency_rollback=True)
    assert_invalid(roll_back(maintainer), "nobody approved that")


def test_it_does_not_go_to_other_files(allowed, maintainer):
    Version.objects.get(number=2).package.files.update(path="other.txt")
    assert_conflict(roll_back(maintainer), "not those that were approved")


def test_it_does_not_go_to_a_deleted_version(api, released, reviewer, maintainer):
    set_policy(maintainer, emergency_rollback=True)
    for number in (3, 1):
        approve(reviewer, ask(api, alias="champion", version=number))
    api.delete("model-versions/delete", name="m", version=3)
    assert_invalid(roll_back(maintainer), "is in the trash")


def test_it_does_not_go_to_a_prompt_whose_config_changed(api, reviewer, maintainer):
    marked = {Model.PROMPT_TAG: "true"}
    api.post("registered-models/create", name="m", tags=pairs(marked))
    protect(api, alias="champion")
    set_policy(maintainer, emergency_rollback=True)
    for number in (1, 2):
        api.post("model-versions/create", name="m", source=prompts.SOURCE, tags=pairs(marked | {prompts.TEXT_TAG: "a"}))
        approve(reviewer, ask(api, alias="champion", version=number))
    assert "loads version 1 at once" in page(maintainer.user, "/aliases/emergency_roll_back?alias=champion")
    set_tag(api, 1, prompts.CONFIG_TAG, '{"temperature": 2}')
    assert_invalid(roll_back(maintainer), "has changed since it was approved")


def test_the_notice_stays_until_an_approver_acknowledges_it(api, actor, allowed, reviewer, maintainer):
    guest, other = person(actor, Role.GUEST), api_as(actor, "other")
    made = roll_back(maintainer, "<b>Down</b>").json()["release_request"]["request_id"]
    for tab in ("", "/versions", "/releases", "/history"):
        assert NOTICE in page(guest, tab)
    assert "<b>Down</b>" in page(reviewer.user)
    for caller in (api, maintainer):
        assert_denied(caller.call("POST", ACKNOWLEDGE, request_id=made), "An approver other than")
    assert_invalid(reviewer.call("POST", ACKNOWLEDGE, request_id=1), "no emergency rollback")

    url = ReleaseRequest.objects.get(number=made).get_absolute_url()
    assert "Acknowledged" in submit(client_of(reviewer.user), url, decision="acknowledge")
    reviewer.post(ACKNOWLEDGE, request_id=made)

    assert [each["action"] for each in entries(api)].count("request.acknowledged") == 1
    assert [NOTICE in page(user) for user in (guest, reviewer.user, other.user)] == [False, False, True]
    ReleaseRequest.objects.update(created_ms=1)
    assert NOTICE not in page(other.user)


def test_of_two_tabs_only_one_rolls_back(api, allowed, maintainer):
    url = f"{Model.objects.get().get_absolute_url()}/aliases/emergency_roll_back?alias=champion"
    client = client_of(maintainer.user)
    first, second = Tab(client, url), Tab(client, url)
    assert "This field is required" in html_of(first.send(reason=""))
    for _ in range(2):
        assert "Nobody approved this move" in html_of(first.send(reason="Down."))
    assert "already rolled" in html_of(second.send(reason="Down too."))
    assert "already rolled" in html_of(client.get(url))
    assert aliases(api) == {"champion": 2}
