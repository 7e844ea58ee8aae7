"""A form acts once."""

import copy
import re
from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.test import Client
from django.urls import reverse

from projects.models import Role, Token, User
from projects.services.invitations import create_invitation
from registry.services import models
from tests.support.factories import add_candidate
from tests.support.pages import PASSWORD, Tab, client_of, html_of, person, signed_in, text_of
from web.admin import admin_url
from web.models import Submission


@pytest.fixture
def owner(project):
    return signed_in(project, Role.OWNER)


@pytest.fixture
def new_token(project, owner):
    return Tab(owner, reverse("projects:new_token", args=[project.path]))


def double_click(tab, **typed):
    """Send the form twice, and return the second page. The browser never sees the first response."""
    cookies = copy.deepcopy(tab.client.cookies)
    tab.send(follow=False, **typed)
    tab.client.cookies = cookies
    return html_of(tab.send(**typed))


def age(**amount):
    Submission.objects.update(updated_at=F("updated_at") - timedelta(**amount))


def test_a_new_token_is_shown_again_but_stored_nowhere_in_readable_form(project, new_token):
    first, second = (new_token.send(name="ci") for _ in range(2))
    assert html_of(second) == html_of(first)
    assert second["Cache-Control"] == "no-store"
    assert project.tokens.count() == 1
    secret = re.search(r"MLFLOW_TRACKING_TOKEN=([\w-]{20,})", text_of(first.text))[1]
    stored = str([*Submission.objects.values(), *(each.get_decoded() for each in Session.objects.all())])
    assert secret not in stored
    assert new_token.fields["_submission"][0] not in stored


def test_a_secret_is_not_shown_again_much_later_or_in_another_session(project, new_token):
    new_token.send(name="ci")
    age(minutes=11)
    assert "nothing was done again" in html_of(new_token.send(name="ci"), 409)
    age(minutes=-11)
    new_token.client.post(reverse("sign_out"))
    assert "MLFLOW_TRACKING_TOKEN" not in html_of(new_token.send(name="ci"), 409)
    assert project.tokens.count() == 1


def test_back_and_a_changed_form_is_a_new_submission_and_old_ones_are_forgotten(project, owner, new_token):
    Tab(owner, new_token.url).send(name="old")
    age(days=8)
    for name in ("a", "b", "a"):
        new_token.send(name=name)
    assert (project.tokens.count(), Submission.objects.count()) == (4, 1)


def test_a_repeated_delete_and_restore_end_on_their_success_pages(actor, project, owner):
    model = models.create_model(actor, "m")
    delete = Tab(owner, reverse("registry:delete", args=[project.path, model.pk]))
    assert "Moved m to the trash." in double_click(delete)
    action = reverse("operations:restore", args=[project.path, "models", model.pk])
    restore, newer = (
        Tab(owner, reverse("operations:trash", args=[project.path]), action),
        models.create_model(actor, "m"),
    )
    assert "in use again" in html_of(restore.send())
    models.rename_model(actor, newer, "newer")
    assert "Restored m." in double_click(restore)
    age(minutes=1)
    page = html_of(delete.send())
    assert "nothing was done again" in page
    assert "to the trash." not in page
    assert project.models.filter(deleted_at=None).count() == 2


@pytest.mark.parametrize("saw_first_response", [False, True])
def test_joining_with_a_double_click_signs_the_new_member_in(actor, project, saw_first_response):
    inviter = replace(actor, user_id=person(actor, Role.OWNER).pk)
    secret = create_invitation(inviter, name="Ann", role=Role.GUEST)[1]
    tab = Tab(Client(enforce_csrf_checks=True), reverse("projects:invitation", query={"secret": secret}))
    tab.fields |= {"username": "ann", "password1": PASSWORD, "password2": PASSWORD}
    if saw_first_response:
        tab.send(follow=False)
    assert "You are a member of" in (html_of(tab.send()) if saw_first_response else double_click(tab))


def test_a_double_click_on_sign_in_is_no_expired_form(actor):
    tab = Tab(Client(enforce_csrf_checks=True), reverse("sign_in"))
    tab.fields |= {"username": person(actor, Role.GUEST).username, "password": PASSWORD}
    tab.send(follow=False)
    assert "Sign out" in html_of(tab.send())


def test_a_repeated_upload_is_not_refused_as_already_there(actor, project, owner):
    tab = Tab(owner, reverse("artifacts:candidate_upload", args=[project.path, add_candidate(actor, "run").iid]))
    for _ in range(2):
        assert "Uploaded 1 file." in html_of(tab.send(uploads=SimpleUploadedFile("new.txt", b"a")))


def test_the_admin_makes_one_token(project):
    root = User.objects.create_superuser("root")
    tab = Tab(client_of(root), admin_url(Token, "add"))
    assert "Copy it now" in double_click(tab, name="ci", user=root.pk)
    assert Token.objects.count() == 1


def test_a_form_whose_first_request_was_cut_off_is_not_done_again(project, new_token, monkeypatch):
    monkeypatch.setattr("web.submissions.MAX_WAIT_SECONDS", 0)
    new_token.send(name="ci")
    Submission.objects.update(answer="")
    assert "has not finished, or was cut off" in html_of(new_token.send(name="ci"), 409)
    assert project.tokens.count() == 1
