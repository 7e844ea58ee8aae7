"""A new password lets someone in who was locked out."""

import pytest
from django.test import Client
from django.urls import reverse

from projects.models import Role
from tests.support.commands import command
from tests.support.pages import Tab, person

NEW = "another long phrase"


def sign_in(username, password):
    return Client().post(reverse("sign_in"), {"username": username, "password": password}).status_code


@pytest.mark.parametrize("way", ["admin", "changepassword"])
def test_a_password_reset_lifts_the_lockout_of_that_account(actor, browse, settings, monkeypatch, way):
    settings.AXES_FAILURE_LIMIT = 2
    ann = person(actor, Role.GUEST, "ann")
    assert [sign_in(name, "wrong") for name in ("ann", "ann", "bob", "bob")] == [200, 429] * 2
    if way == "admin":
        Tab(browse, reverse("admin:auth_user_password_change", args=[ann.pk])).send(password1=NEW, password2=NEW)
    else:
        monkeypatch.setattr("getpass.getpass", lambda prompt: NEW)
        command("changepassword", "ann")
    assert (sign_in("ann", NEW), sign_in("bob", "wrong")) == (302, 429)
