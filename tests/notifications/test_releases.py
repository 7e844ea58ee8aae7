"""What people and chats are told of releases."""

import json

import pytest

from notifications.models import Delivery, Topic
from projects.models import Role
from tests.support.api import assert_refused
from tests.support.factories import make_registered_version
from tests.support.notifications import titles
from tests.support.pages import Tab, client_of, html_of, submit, text_of
from tests.support.releases import api_as, ask, protect, set_policy
from tests.support.webhooks import make_webhook

INBOX = "/users/notifications"
ASKS = "m: ada asks: Give @champion to version 1"


@pytest.fixture
def team(actor, api):
    make_registered_version(actor, "m").aliases.all().delete()
    protect(api, alias="champion")
    return api_as(actor, "ada"), api_as(actor, "bo"), api_as(actor, "cy"), api_as(actor, "di", Role.REPORTER)


def unread(api):
    return [each["title"] for each in api.get("notifications/list").get("notifications", []) if not each["is_read"]]


@pytest.mark.parametrize(("route", "verb"), [("approve", "approved"), ("reject", "rejected")])
def test_those_who_may_review_are_asked_and_whoever_asked_hears_the_outcome(api, team, route, verb):
    request = ask(team[0], alias="champion", version="1", comment="Please")
    assert [unread(each) for each in (*team, api)] == [[], [ASKS], [ASKS], [], []]
    team[1].post(f"release-requests/{route}", request_id=request, comment="Thanks")
    assert [unread(each) for each in team] == [[f"m: bo {verb}: Give @champion to version 1"], [], [], []]
    assert (team[0].user.inbox.get().lines, titles(team[1].user)) == (["Thanks"], [ASKS])


def test_an_approval_that_is_not_the_last_marks_only_its_authors_message_as_read(api, team):
    set_policy(api, approvals=2)
    team[1].post("release-requests/approve", request_id=ask(team[0], alias="champion", version="1"))
    assert [unread(each) for each in team] == [[], [], [ASKS], []]


def test_the_inbox_leads_to_the_request_and_forgets_a_project_that_one_has_left(actor, team):
    ask(team[0], alias="champion", version="1", comment="<b>now</b>")
    user = team[1].user
    client, message = client_of(user), user.inbox.get()
    assert "Inbox 1 " in text_of(html_of(client.get("/")))
    assert "&lt;b&gt;now" in html_of(client.get(INBOX))
    assert client_of(team[2].user).post(f"{INBOX}/{message.pk}/open").status_code == 404
    assert "Give @champion to version 1" in submit(client, f"{INBOX}/{message.pk}/open")
    assert "Inbox 1 " not in text_of(html_of(client.get("/")))
    user.memberships.all().delete()
    assert "Nothing yet" in html_of(client.get(INBOX))


def test_marking_all_as_read_spares_what_came_since_the_page_was_shown(team):
    ask(team[0], alias="champion", version="1")
    shown = team[1].user.inbox.get()
    team[1].user.inbox.create(project=shown.project, topic=shown.topic, title="later", page="x")
    submit(client_of(team[1].user), f"{INBOX}/read", newest=shown.pk)
    assert unread(team[1]) == ["later"]


def test_two_tabs_of_choices_each_keep_their_change(project, team):
    client = client_of(team[1].user)
    first, second = Tab(client, f"{INBOX}/settings"), Tab(client, f"{INBOX}/settings")
    first.send(RELEASE_WAITS=0)
    second.send(watched=project.pk)
    request = ask(team[0], alias="champion", version="1")
    team[2].post("release-requests/reject", request_id=request)
    assert titles(team[1].user) == ["m: cy rejected: Give @champion to version 1"]


def test_a_chat_gets_text_in_which_a_comment_mentions_and_links_nothing(actor, team, settings):
    settings.PUBLIC_URL = "https://example.com/ml"
    make_webhook(actor, events=[], topics=[Topic.RELEASE_WAITS], is_chat=True)
    request = ask(team[0], alias="champion", version="1", comment="<!channel> @all [a](b) & more")
    team[1].post("release-requests/reject", request_id=request)
    _, comment, link = json.loads(Delivery.objects.get().body)["text"].split("\n")
    assert comment == "&lt;!channel&gt; @\u2060all [a]\u2060(b) &amp; more"
    assert link.startswith("https://example.com/ml/team/vision/-/ml/models/")


def test_a_webhook_of_notifications_is_made_and_tested_but_kept_from_mlflows_list(api, receiver):
    made = api.post("webhooks", name="chat", url=receiver.url, topics=["run.failed"], is_chat=True)["webhook"]
    assert api.post(f"webhooks/{made['webhook_id']}/test")["result"]["success"]
    assert receiver.received[0].json["text"] == "team/vision: example: A test of “A run failed”"
    assert (made["topics"], api.get("webhooks")) == (["run.failed"], {})
    for wrong, words in (
        ({"topics": ["run.exploded"]}, "no topic 'run.exploded'"),
        ({"is_chat": True, "events": [{"entity": "PROMPT", "action": "CREATED"}]}, "notifications only"),
    ):
        response = api.call("POST", "webhooks", name="a", url=receiver.url, **wrong)
        assert_refused(response, 400, "INVALID_PARAMETER_VALUE", words)
