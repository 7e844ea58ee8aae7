"""An approval comes from a second person, or the request shows why it may not have."""

from datetime import timedelta
from importlib import import_module

from django.apps import apps
from django.db import connection
from django.utils import timezone

from operations.projects import create_project
from projects.models import Role, User
from projects.selectors import actor_for_user
from projects.services import invitations, tokens
from registry.models import ReleaseRequest
from tests.support.api import Api
from tests.support.pages import client_of, html_of, person, text_of
from tests.support.releases import api_as, ask, assert_denied, status

APPROVE = "release-requests/approve"


def api_of(project, user, by=None):
    return Api.in_process(project.pk, tokens.create_personal_token(user, name="own", by=by)[1])


def page_of(user):
    return text_of(html_of(client_of(user).get(ReleaseRequest.objects.get().get_absolute_url())))


def test_no_superuser_approves_a_request_from_a_token_whose_maker_is_unknown(api, project, released, reviewer):
    root = User.objects.create_superuser("root")
    made = ask(api, alias="champion", version=2)

    for caller in (api_of(project, root), api_of(project, reviewer.user, by=root)):
        assert_denied(caller.call("POST", APPROVE, request_id=made), "any superuser may be behind it")
    assert "any superuser may be behind it" in page_of(root)
    reviewer.post(APPROVE, request_id=made)
    assert status(api, made) == "APPROVED"
    assert "Invited" not in page_of(root)


def test_a_superuser_approves_for_a_known_maker_unless_they_took_the_token_over(actor, project, released):
    root, maker = User.objects.create_superuser("root"), person(actor, Role.MAINTAINER, "maker")
    token, secret = tokens.create_project_token(actor_for_user(maker, project), name="ci")
    made = ask(Api.in_process(project.pk, secret), alias="champion", version=2)
    tokens.take_over_token(actor_for_user(root, project), token)

    assert_denied(api_of(project, root).call("POST", APPROVE, request_id=made), "You took over the token")
    assert_denied(api_of(project, maker).call("POST", APPROVE, request_id=made), "You made the token")
    api_of(project, User.objects.create_superuser("second")).post(APPROVE, request_id=made)


def test_the_request_shows_who_invited_its_approver_even_by_way_of_another_project(actor, project, released):
    asker, host, approver = api_as(actor, "asker"), person(actor, Role.MAINTAINER, "host"), User(username="new")
    for inviter, place in ((asker.user, create_project("asker/own", owner=asker.user)), (host, project)):
        secret = invitations.create_invitation(actor_for_user(inviter, place), name="x", role=Role.DEVELOPER)[1]
        invitations.accept_invitation(secret, approver)

    api_of(project, approver).post(APPROVE, request_id=ask(asker, alias="champion", version=2))

    shown = page_of(host)
    assert "Invited to this server by asker, and joined just now Invited by whoever asked" in shown
    assert "Invited to this project by host, and joined just now For the digest" in shown


def test_an_upgrade_finds_who_invited_each_account(actor, project):
    host = actor_for_user(person(actor, Role.MAINTAINER, "host"), project)
    older = User.objects.create_user("older", date_joined=timezone.now() - timedelta(days=1))
    for user in (User(username="new"), older):
        invitations.accept_invitation(invitations.create_invitation(host, name="x", role=Role.GUEST)[1], user)
    User.objects.update(invited_by=None)

    migration = import_module("projects.migrations.0003_data_0_2")
    migration.note_inviters(apps, connection.schema_editor())

    found = dict(User.objects.values_list("username", "invited_by__username"))
    assert found == {"host": None, "older": None, "new": "host"}
