import re

import pytest
from django.test import Client
from django.utils import timezone

from projects.models import Invitation, Member, Role, User
from projects.services import members
from tests.support.pages import PASSWORD, client_of, html_of, person, signed_in, submit

SETTINGS = "/team/vision/-/settings"
NEW_PASSWORD = {"password1": "another long phrase", "password2": "another long phrase"}


@pytest.fixture
def maintainer(project):
    return signed_in(project, Role.MAINTAINER)


@pytest.fixture
def link(maintainer):
    page = submit(maintainer, f"{SETTINGS}/invitations/new", name="reviewer", days=7, role=30)
    return re.search(r"http://testserver(/users/invitation\?secret=[\w-]+)", page)[1]


def test_a_link_makes_one_account_and_its_secret_is_neither_stored_nor_logged(link, client, capsys):
    assert "invites you as developer" in html_of(client.get(link))
    assert "You are a member" in submit(client, link, username="reviewer", is_superuser="on", **NEW_PASSWORD)
    user = User.objects.get(username="reviewer", is_superuser=False, memberships__role=Role.DEVELOPER)
    assert user.check_password(NEW_PASSWORD["password1"])
    assert "has been used" in html_of(Client().post(link, {"username": "second", **NEW_PASSWORD}), 404)
    log = capsys.readouterr().err
    assert "/users/invitation" in log
    assert link.partition("=")[2] not in log + str(Invitation.objects.values().get())


@pytest.mark.parametrize("username", ["owner", "OWNER"])
def test_a_link_never_reaches_an_existing_account(actor, link, client, username):
    owner = person(actor, Role.OWNER)
    assert "already exists" in submit(client, link, username=username, **NEW_PASSWORD)
    assert User.objects.get(pk=owner.pk).check_password(PASSWORD)
    assert client.get("/users/account").status_code == 302
    assert Invitation.objects.get().is_active


def test_a_new_name_differs_in_more_than_letter_case_beyond_ascii_too(actor, link, client):
    person(actor, Role.OWNER, "rédacteur")
    # Django's form sees it on PostgreSQL, and the model on SQLite.
    assert re.search("already exists|could be taken", submit(client, link, username="RÉDACTEUR", **NEW_PASSWORD))
    assert not User.objects.filter(username="RÉDACTEUR").exists()


@pytest.mark.parametrize(("before", "after"), [(None, 30), (Role.GUEST, 30), (Role.OWNER, 50)])
def test_someone_signed_in_joins_and_keeps_their_password_and_a_higher_role(actor, link, before, after):
    user = person(actor, before)
    submit(client_of(user), link, username="other", **NEW_PASSWORD)
    assert user.memberships.get().role == after
    assert Invitation.objects.get().accepted_by.check_password(PASSWORD)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda client: Invitation.objects.update(expires_at=timezone.now()), "expired"),
        (lambda client: client.post(f"{SETTINGS}/invitations/{Invitation.objects.get().pk}/revoke"), "withdrawn"),
        (lambda client: Member.objects.update(role=Role.DEVELOPER), "withdrawn"),
        (lambda client: Member.objects.all().delete(), "withdrawn"),
        (lambda client: User.objects.update(is_active=False), "withdrawn"),
        (lambda client: Invitation.objects.update(digest="other"), "whole link"),
    ],
)
def test_a_link_that_has_ended_says_why_and_makes_no_account(maintainer, link, client, change, words):
    change(maintainer)
    assert words in html_of(client.post(link, {"username": "reviewer", **NEW_PASSWORD}), 404)
    assert User.objects.count() == 1


def test_nobody_invites_above_their_own_role(maintainer):
    assert "valid choice" in submit(maintainer, f"{SETTINGS}/invitations/new", name="x", days=7, role=50)
    assert not Invitation.objects.exists()


def test_a_used_link_leads_the_one_who_joined_to_the_project_until_they_are_removed(actor, link, maintainer):
    user = person(actor, None)
    client = client_of(user)
    submit(client, link)

    assert client.get(link).url == "/team/vision"
    assert "has been used" in html_of(maintainer.get(link), 404)
    members.remove_member(actor, user)
    assert "has been used" in html_of(client.post(link), 404)
