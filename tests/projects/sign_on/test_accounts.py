"""Who gets an account, whose it is, and that no password leads around the provider."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from notifications.models import Mail
from projects import roles, selectors
from projects.models import Identity, Role, User
from projects.services import accounts, invitations, recovery, tokens
from protocol.errors import NotFound, PermissionDenied
from tests.support.pages import PASSWORD, Tab, client_of, html_of, person, submit, text_of
from tests.support.people import gitlab_as, gitlab_with
from tests.support.provider import is_signed_in, let_time_pass

FINISH = "/users/sign_on/finish"


def invite(actor, inviter=None):
    inviter = inviter or User.objects.filter(username="owner").first() or person(actor, Role.OWNER)
    by = selectors.actor_for_user(inviter, actor.project)
    return invitations.create_invitation(by, name="A colleague", role=Role.DEVELOPER)[1]


def password_opens(username):
    (client := Client()).post("/users/sign_in", {"username": username, "password": PASSWORD})
    return is_signed_in(client)


def link_for(username):
    call_command("sign_in_link", username, stdout=(printed := StringIO()))
    return printed.getvalue().strip().removeprefix("http://localhost")


@pytest.mark.parametrize(
    ("rules", "claims", "may"),
    [
        (["invited"], {}, False),
        (["everyone"], {"email": None}, True),
        (["domain:example.com"], {"email": "Ada@EXAMPLE.com"}, True),
        (["domain:example.com"], {"email_verified": False}, False),
        (["domain:example.com"], {"email_verified": "false"}, False),
        (["domain:example.com"], {"email_verified": None}, False),
        (["domain:example.com"], {"email": "ada@notexample.com"}, False),
        (["domain:example.com"], {"email": "ada@sub.example.com"}, False),
        (["group:ML team"], {"groups": ["a", "ML team"]}, True),
        (["group:ML team"], {"groups": "ML team"}, True),
        (["group:ML team"], {"groups": ["ml team"]}, False),
    ],
)
def test_the_rules_say_who_gets_an_account(provider, settings, rules, claims, may):
    settings.OIDC_ALLOW = rules
    provider.knows("ada", **claims)
    client = Client()

    assert provider.visit(client, "ada").status_code == (200 if may else 403)
    client.post(FINISH, {"username": "ada"})
    assert is_signed_in(client) == User.objects.exists() == may


def test_a_new_account_has_no_role_and_only_a_verified_address(provider, settings):
    settings.OIDC_ALLOW = ["everyone"]
    ada, bob = provider.sign_up("ada", name="Ada\0 King")[1], provider.sign_up("bob", email_verified=False)[1]

    assert (ada.get_full_name(), ada.email, bob.email) == ("Ada King", "ada@example.com", "")
    assert (roles.roles_of(ada), ada.is_superuser) == ({}, False)


def test_a_matching_name_and_address_open_nobodys_account(provider, root):
    User.objects.filter(pk=root.pk).update(email="root@example.com")
    provider.knows("stranger", preferred_username="root", email="root@example.com")
    provider.visit(client := Client(), "stranger")

    assert "is taken" in submit(client, FINISH, username="Root")
    assert "could be taken for root" in submit(client, FINISH, username="r0ot")
    assert "valid username" in submit(client, FINISH, username="ci (token)")
    assert "Your account is other." in submit(client, FINISH, username="other")
    assert Identity.objects.get().user.username == "other"


def test_the_account_follows_the_subject_when_names_change_hands(provider, root):
    ada = provider.sign_up("ada")[1]
    provider.knows("ada", preferred_username="ada.king")
    provider.knows("newcomer", preferred_username="ada", email="ada@example.com")

    assert provider.visit(Client(), "ada").context["user"] == ada
    assert (Identity.objects.get().login, Identity.objects.get().user.username) == ("ada.king", "ada")
    ada.username = "ada.king"
    accounts.save_account(root, ada)
    provider.visit(client := Client(), "newcomer")
    assert "The history knows someone else as ada" in submit(client, FINISH, username="ada")


def test_the_same_subject_at_another_issuer_is_someone_else_until_they_move(provider):
    signed_in, ada = provider.sign_up("ada")
    Identity.objects.update(issuer="https://earlier.invalid")

    assert "Make your account" in html_of(provider.visit(Client(), "ada"))
    assert "Link ada to Acme?" in html_of(provider.visit(signed_in, "ada"))
    submit(signed_in, FINISH)
    assert provider.visit(Client(), "ada").context["user"] == ada


def test_a_double_click_or_a_second_browser_makes_no_second_account(provider):
    provider.knows("ada")
    first, second = Client(), Client()
    provider.visit(first, "ada")
    provider.visit(second, "ada")
    tab = Tab(first, FINISH)

    assert [tab.send(follow=False).status_code for _ in range(2)] == [302, 302]
    assert "already have an account" in submit(second, FINISH, username="ada2")
    assert User.objects.count() == 1


def test_linking_takes_the_password_and_keeps_roles_and_tokens(provider, actor):
    user = person(actor, Role.DEVELOPER, "old")
    call, client, elsewhere = gitlab_as(user), client_of(user), client_of(user)
    provider.knows("ada", email="ada@elsewhere.org")

    assert "through Acme, as ada" in html_of(provider.visit(client, "ada"))
    assert "not your password" in submit(client, FINISH, password="wrong")
    assert not Identity.objects.exists()
    submit(client, FINISH, password=PASSWORD)

    assert (is_signed_in(client), is_signed_in(elsewhere), password_opens("old")) == (True, False, False)
    assert call("GET", "user").json()["identities"][0]["extern_uid"] == "ada"
    assert provider.visit(Client(), "ada").context["user"] == user
    assert roles.role_of(user, actor.project) == Role.DEVELOPER
    assert f"Linked the account to ada at {provider.url}" in html_of(client.get("/users/account"))


def test_someone_who_starts_at_the_provider_is_led_to_link(provider, actor, settings):
    settings.OIDC_ALLOW = ["invited"]
    user = person(actor, Role.GUEST, "old")
    provider.knows("ada")
    client = Client()

    assert f'href="/users/sign_in?next={FINISH}"' in html_of(provider.visit(client, "ada"), 403)
    assert "Link old to Acme?" in submit(client, "/users/sign_in", username="old", password=PASSWORD, next=FINISH)
    submit(client, FINISH)
    assert Identity.objects.get().user == user


def test_an_account_and_an_identity_each_have_one_link(provider, actor):
    ada = provider.sign_up("ada")[0]
    provider.knows("bob")

    assert "another account here, ada" in html_of(provider.visit(client_of(person(actor, None)), "ada"), 409)
    assert "linked to someone else" in html_of(provider.visit(ada, "bob"), 409)
    assert ada.post(FINISH).status_code == 409


def test_an_invitation_makes_an_account_through_the_provider_alone(provider, actor):
    secret = invite(actor)
    provider.knows("guest", email="guest@elsewhere.org")
    fields = {"username": "second", "password1": PASSWORD, "password2": PASSWORD}

    assert f"/users/sign_on?invitation={secret}" in submit(Client(), f"/users/invitation?secret={secret}", **fields)
    with pytest.raises(PermissionDenied):
        invitations.accept_invitation(secret, User(username="second"))
    provider.visit(client := Client(), "guest", invitation=secret)
    assert "You are a member of team/vision" in submit(client, FINISH, username="guest")

    guest = User.objects.get(username="guest")
    assert (roles.role_of(guest, actor.project), guest.invited_by.username) == (Role.DEVELOPER, "owner")
    let_time_pass()
    assert is_signed_in(client)
    assert "has been used" in html_of(provider.visit(Client(), "third", invitation=secret), 404)


def test_without_the_rule_invited_neither_an_invitation_nor_an_account_lets_an_outsider_in(provider, actor, settings):
    settings.OIDC_ALLOW = ["domain:example.com"]
    provider.knows("guest", email="guest@elsewhere.org")
    invited, member = Client(), client_of(person(actor, Role.GUEST))

    assert "Ask its operator" in html_of(provider.visit(invited, "guest", invitation=invite(actor)), 403)
    assert provider.visit(member, "guest").status_code == 403
    assert [each.post(FINISH, {"username": "x", "password": PASSWORD}).status_code for each in (invited, member)] == [
        403
    ] * 2
    assert not Identity.objects.exists()


def test_someone_with_an_account_is_asked_before_they_join(provider, actor):
    provider.sign_up("ada")

    assert "Join as ada" in html_of(provider.visit(Client(), "ada", invitation=invite(actor)))


def test_only_a_colleagues_invitation_brings_back_someone_whom_the_rules_shut_out(provider, actor):
    ada = provider.sign_up("ada")[1]
    actor.project.members.create(user=ada, role=Role.MAINTAINER)
    own = invite(actor, ada)
    provider.knows("ada", email="ada@elsewhere.org")
    client = Client()

    assert "on hold" in html_of(provider.visit(client, "ada", invitation=own), 404)
    assert not is_signed_in(client)
    assert provider.visit(client, "ada", invitation=invite(actor)).status_code == 200
    assert is_signed_in(client)


def test_a_deactivated_account_stays_shut(provider, root):
    client, ada = provider.sign_up("ada")
    accounts.set_active(root, ada, is_active=False)

    assert "is deactivated" in html_of(provider.visit(client, "ada"), 403)
    assert (is_signed_in(client), Identity.objects.get().refresh_token, User.objects.count()) == (False, "", 2)


def test_no_password_opens_a_linked_account_whoever_sets_it(provider, root, settings):
    settings.EMAIL_HOST = "127.0.0.1"
    client, ada = provider.sign_up("ada")

    assert "no password here" in html_of(client.get("/users/account/password"), 404)
    assert "no password here" in html_of(client_of(root).post(f"/admin/projects/user/{ada.pk}/password/"), 404)
    ada.set_password(PASSWORD)
    ada.save()
    assert not password_opens("ada")
    submit(Client(), "/users/password/reset", account="ada")
    assert not Mail.objects.exists()
    with pytest.raises(NotFound):
        recovery.reset_password(recovery.reset_secret(ada), PASSWORD)


def test_changepassword_sets_no_password_that_would_open_nothing(provider, root, settings, monkeypatch):
    client = provider.sign_up("ada")[0]
    monkeypatch.setattr("getpass.getpass", lambda prompt: "another long phrase")

    with pytest.raises(CommandError, match=r"has no password here.*unlink_account"):
        call_command("changepassword", "ada")
    assert is_signed_in(client)
    settings.PASSWORDS = False
    with pytest.raises(CommandError, match=r"switched off.*sign_in_link"):
        call_command("changepassword", "root")
    assert User.objects.get(pk=root.pk).password == root.password
    settings.PASSWORDS = True
    call_command("changepassword", "root", stdout=StringIO())
    assert User.objects.get(pk=root.pk).check_password("another long phrase")


def test_with_passwords_off_no_page_takes_or_sets_one(provider, root, settings):
    settings.EMAIL_HOST, root.email = "127.0.0.1", "root@example.com"
    root.save()
    reset = recovery.reset_secret(root)
    settings.PASSWORDS = False
    client, fields = Client(), {"username": "root", "password": PASSWORD}

    assert 'type="password"' not in html_of(client.get("/admin/", follow=True))
    assert "Passwords are switched off" in submit(client, "/users/sign_in", **fields)
    submit(client, "/admin/login/", **fields)
    assert not is_signed_in(client)
    assert client.get("/users/password/reset").status_code == 404
    assert client.get("/users/password/new", {"secret": reset}).status_code == 404


def test_the_operators_link_works_once_for_an_hour_without_the_provider(provider, settings):
    ada = provider.sign_up("ada")[1]
    provider.stop()
    let_time_pass(days=8)
    settings.PASSWORDS = False
    link, client = link_for("Ada"), Client()

    assert "Sign in as ada?" in html_of(client.get(link))
    assert not is_signed_in(client)
    assert "Signed in by the operator's link" in text_of(submit(client, link))
    assert 3500 < client.session.get_expiry_age() <= 3600
    assert "has been used" in html_of(Client().post(link), 404)
    assert Client().post(f"/users/sign_in/link?secret={recovery.reset_secret(User.objects.get())}").status_code == 404
    assert gitlab_as(ada)("GET", "user").status_code == 401


def test_the_operators_link_lets_someone_link_after_passwords_are_off(provider, root, settings):
    settings.PASSWORDS = False
    provider.knows("ada")
    submit(client := Client(), link_for("root"))

    provider.visit(client, "ada")
    submit(client, FINISH)

    assert client.get("/admin/").status_code == 200
    assert client.session.get_expiry_age() > 3600


def test_unlinking_is_for_superusers_and_revives_no_paused_token(provider, root):
    (ada_client, ada), bob = provider.sign_up("ada"), provider.sign_up("bob")[1]
    calls = [gitlab_with(tokens.create_personal_token(user, name="laptop")[1]) for user in (ada, bob)]
    provider.drops("bob")
    let_time_pass()
    as_root, route = gitlab_as(root), f"users/{ada.pk}/identities/openid_connect"

    assert [each["id"] for each in as_root("GET", "users?extern_uid=ada").json()] == [ada.pk]
    assert [calls[0]("DELETE", route).status_code, calls[0]("GET", "users?extern_uid=bob").status_code] == [403, 403]
    assert [as_root("DELETE", route).status_code for _ in range(2)] == [204, 404]
    call_command("unlink_account", "bob", stderr=StringIO())

    assert [call("GET", "user").status_code for call in calls] == [200, 401]
    assert (is_signed_in(ada_client), Identity.objects.count()) == (False, 0)
