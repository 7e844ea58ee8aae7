"""The page that shows all that a person has, and ends it."""

from types import SimpleNamespace

import pytest

from notifications.models import Webhook
from operations import leavers
from operations.projects import create_project
from projects import roles
from projects.models import Change, Role, User
from projects.selectors import actor_for_user
from projects.services import accounts, groups, invitations, tokens
from protocol.errors import PermissionDenied
from tests.support.database import nothing_stored
from tests.support.factories import make_registered_version, make_release_request
from tests.support.pages import Tab, client_of, column, html_of, person, submit, text_of
from tests.support.people import gitlab_with, in_group, is_active, project_token_of
from tests.support.webhooks import make_webhook


@pytest.fixture
def root(project):
    return User.objects.create_superuser("root")


@pytest.fixture
def bob(actor, project, root):
    """Bob, with one of everything."""
    user = in_group(actor, groups.create_group(root, "research"), Role.MAINTAINER, "bob")
    as_bob, elsewhere = actor_for_user(user, project), actor_for_user(root, create_project("team/elsewhere"))
    return SimpleNamespace(
        user=user,
        url=f"/users/people/{user.pk}",
        own_project=create_project("bob/notes", owner=user),
        browser=client_of(user),
        secret=tokens.create_personal_token(user, name="laptop")[1],
        token=project_token_of(project, user, "nightly", Role.DEVELOPER),
        sent=invitations.create_invitation(as_bob, name="friend", role=Role.GUEST)[0],
        received=invitations.create_invitation(elsewhere, name="Bob", role=Role.GUEST)[0],
        request=make_release_request(as_bob, make_registered_version(actor)),
        webhook=make_webhook(as_bob, name="to-bobs-server"),
    )


def status_of(request):
    request.refresh_from_db()
    return request.status


def test_the_page_lists_all_that_a_person_has(root, bob):
    page = text_of(html_of(client_of(root).get(bob.url)))

    expected = [
        *("Open sessions 1", "bob/notes Owner", "team/vision Maintainer through research", "laptop This person"),
        *("nightly Developer in team/vision", "For friend, from bob", "For Bob, from root", bob.request.summary),
        *("to-bobs-server in team/vision", "bob is the last active owner of bob/notes"),
    ]
    assert [text for text in expected if text not in page] == []


def test_one_click_ends_all_of_it_and_nothing_comes_back(actor, root, bob):
    ada = person(actor, Role.MAINTAINER, "ada")
    others = [project_token_of(actor.project, ada, "ci", Role.GUEST), make_webhook(actor_for_user(ada, actor.project))]
    tab = Tab(client_of(root), bob.url)
    tab.send(successor="ada")
    page = text_of(html_of(tab.send(successor="ada")))

    assert "End all access" not in page
    assert Change.objects.filter(action="account.ended").count() == 1
    assert not is_active(bob.user)
    accounts.set_active(root, bob.user, is_active=True)
    assert (roles.roles_of(bob.user), bob.user.group_memberships.count()) == ({}, 0)
    assert [row for row in (bob.token, bob.sent, bob.received, bob.webhook) if is_active(row)] == []
    assert status_of(bob.request) == "withdrawn"
    assert gitlab_with(bob.secret)("GET", "user").status_code == 401
    assert bob.browser.get("/users/account").status_code == 302
    assert roles.roles_in(bob.own_project) == {ada.pk: Role.OWNER}
    assert all(map(is_active, others))


def test_what_is_ticked_is_kept(root, bob):
    kept = {"keep_tokens": bob.token.pk, "keep_requests": bob.request.pk, "keep_webhooks": bob.webhook.pk}

    Tab(client_of(root), bob.url).send(**kept)

    assert (is_active(bob.token), bob.token.holder) == (True, root)
    assert (status_of(bob.request), is_active(bob.webhook)) == ("pending", True)
    assert roles.roles_in(bob.own_project) == {root.pk: Role.OWNER}


@pytest.mark.parametrize(
    ("successor", "reason"), [("bob", "needs an owner who stays"), ("eve", "Nobody has the username")]
)
def test_without_a_successor_nothing_changes(root, bob, successor, reason):
    admin = client_of(root)
    with nothing_stored():
        assert reason in submit(admin, bob.url, successor=successor)
    assert is_active(bob.token)


def test_an_account_that_was_only_switched_off_is_emptied_too(root, bob):
    User.objects.filter(pk=bob.user.pk).update(is_active=False, is_superuser=True)

    submit(client_of(root), bob.url, successor="root")

    assert not User.objects.get(pk=bob.user.pk).is_superuser
    assert (bob.user.tokens.filter(revoked_at=None).count(), is_active(bob.token)) == (0, False)
    assert (accounts.sessions_of(bob.user), roles.roles_of(bob.user)) == ([], {})


def test_a_webhook_whose_address_is_no_longer_allowed_does_not_stop_it(root, bob):
    Webhook.objects.update(url="http://127.0.0.1:1/hook")

    leavers.end_all(root, bob.user)

    assert not is_active(bob.webhook)


def test_superusers_shut_out_neither_themselves_nor_each_other(root):
    other = User.objects.create_superuser("other")
    assert "End all access" not in html_of(client_of(root).get(f"/users/people/{root.pk}"))
    assert "cannot shut yourself out" in html_of(client_of(root).post(f"/users/people/{root.pk}"), 403)

    leavers.end_all(root, other)
    with pytest.raises(PermissionDenied):
        leavers.end_all(other, root)
    assert is_active(root)


def test_the_list_of_people_is_searched_by_name_and_address(root):
    User.objects.create_user("ada", "lovelace@example.com")

    assert column(client_of(root).get("/users/people", {"q": "LOVELACE"}), "Username") == ["ada"]
    assert client_of(root).get(f"/users/people/{10**30}").status_code == 404
