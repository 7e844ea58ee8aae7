"""A person's own routes for their notifications, and what their history says of their choices."""

import pytest

from notifications.models import Topic
from projects.models import Role
from projects.selectors import account_history
from tests.support.pages import client_of, html_of, text_of
from tests.support.people import gitlab_as
from tests.support.releases import api_as

READ, SETTINGS = "user/notifications/read", "user/notifications/settings"


@pytest.fixture
def ada(actor):
    return api_as(actor, "ada", Role.GUEST)


def test_only_ones_own_messages_are_marked_as_read(actor, ada):
    other = api_as(actor, "bo").user
    first, second, others = (
        user.inbox.create(project=actor.project, topic=Topic.RUN_FAILED, title="a", page="x").pk
        for user in (ada.user, ada.user, other)
    )
    call = gitlab_as(ada.user)
    assert [call("POST", READ, ids=[first, others, 999]).json() for _ in range(2)] == [{"marked": 1}, {"marked": 0}]
    listed = ada.get("notifications/list")["notifications"]
    assert {each["id"]: each["is_read"] for each in listed} == {first: True, second: False}
    assert not other.inbox.get().is_read


def test_choices_change_as_far_as_they_are_named_and_the_history_says_how(ada):
    call = gitlab_as(ada.user)
    usual = dict.fromkeys(Topic.values, "mail") | {"run.finished": "inbox"}
    assert call("GET", SETTINGS).json() == {"topics": usual, "watched": []}
    call("PUT", SETTINGS, watched=["Team/Vision"])
    for _ in range(2):
        changed = call("PUT", SETTINGS, topics={"run.failed": "none", "run.nan": "mail"}).json()
    assert changed == {"topics": usual | {"run.failed": "none"}, "watched": ["team/vision"]}
    assert call("PUT", SETTINGS, watched=[]).json()["watched"] == []
    assert [each.details["changes"] for each in account_history(ada.user).filter(action="notifications.changed")] == [
        ["stopped watching team/vision"],
        ["set “A run failed” to nothing"],
        ["started to watch team/vision"],
    ]
    assert "Started to watch team/vision." in text_of(html_of(client_of(ada.user).get("/users/account")))


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"topics": {"run.exploded": "mail"}}, 400, "run.failed, run.died"),
        ({"topics": {"run.failed": "pigeon"}}, 400, "pigeon"),
        ({"run.failed": "none"}, 400, "Give topics"),
        ({"topics": {"run.failed": "none"}, "watched": ["no/such"]}, 404, "no project 'no/such'"),
    ],
)
def test_wrong_choices_are_refused_whole(ada, body, status, words):
    response = gitlab_as(ada.user)("PUT", SETTINGS, **body)
    assert (response.status_code, words in response.json()["message"]) == (status, True), response.content
    assert not ada.user.preferences.exists()
