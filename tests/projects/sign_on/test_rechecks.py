"""What stops, and when, once the provider no longer vouches for someone. An outage is not a no."""

import threading
from contextlib import suppress

import pytest
import requests
from django.test import Client

from notifications.selectors import may_hear
from projects import selectors
from projects.models import Action, Identity, Role, Token
from projects.oidc.encryption import encrypt
from projects.services import members, rechecks, tokens
from tests.support.pages import client_of, html_of, text_of
from tests.support.people import gitlab_as, gitlab_with
from tests.support.provider import is_signed_in, let_time_pass


class Person:
    """A maintainer from the provider, with a session, a personal token and a project token."""

    def __init__(self, provider, actor, **claims):
        self.client, self.user = provider.sign_up("ada", **claims)
        members.set_member(actor, self.user, Role.MAINTAINER)
        secret = tokens.create_project_token(selectors.actor_for_user(self.user, actor.project), name="ci")[1]
        self.personal, self.ci = gitlab_as(self.user), gitlab_with(secret)

    def what_works(self):
        return [
            is_signed_in(self.client),
            *(call("GET", "user").status_code == 200 for call in (self.personal, self.ci)),
        ]


ALL, NOTHING = [True] * 3, [False] * 3


@pytest.fixture
def ada(provider, actor):
    return Person(provider, actor)


def test_a_no_pauses_everything_at_the_next_check_and_a_sign_in_resumes_it(provider, ada, api, project):
    provider.drops("ada")
    let_time_pass(minutes=9)
    assert ada.what_works() == ALL

    let_time_pass(minutes=2)
    assert ada.what_works() == NOTHING
    assert "once they sign in at http://localhost/users/sign_in" in ada.personal("GET", "user").json()["message"]
    assert "a maintainer takes it over" in ada.ci("GET", f"projects/{project.pk}").json()["message"]
    assert not may_hear(Identity.objects.get().user, project, "run_failed")
    assert api.get("experiments/get", experiment_id="0")

    provider.visit(Client(), "ada")
    assert ada.what_works() == [False, True, True]
    actions = selectors.account_history(ada.user).values_list("action", flat=True)
    assert list(actions[:2]) == [Action.ACCOUNT_RESUMED, Action.ACCOUNT_PAUSED]


def test_a_maintainer_sees_the_paused_token_and_can_take_it_over(provider, ada, root):
    provider.drops("ada")
    let_time_pass()
    client, url = client_of(root), "/team/vision/-/settings/tokens"

    assert "Paused with its maker" in html_of(client.get(url))
    assert "The provider has ended their sign-in." in html_of(client.get(f"/users/people/{ada.user.pk}"))
    client.post(f"{url}/{Token.objects.get(name='ci').pk}/take_over")
    assert ada.what_works() == [False, False, True]


def test_someone_whom_the_provider_keeps_confirming_never_has_to_sign_in(provider, ada):
    provider.rotates = True
    for _ in range(3):
        let_time_pass(days=6)

    assert ada.what_works() == ALL


def test_without_a_refresh_token_it_all_lasts_the_stated_time(provider, actor, settings):
    provider.gives_refresh_tokens, settings.OIDC_MAX_HOURS = False, 24
    ada = Person(provider, actor)

    let_time_pass(hours=23, minutes=50)
    assert ada.what_works() == ALL
    assert "Each sign-in through the provider extends that." in html_of(ada.client.get("/users/account"))
    let_time_pass(minutes=10)
    assert ada.what_works() == NOTHING


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/.well-known/openid-configuration", ("", 503)),
        ("/oauth2/token", ({"error": "invalid_grant"}, 500)),
        ("/oauth2/token", ({"error": "invalid_client"}, 401)),
        ("/oauth2/token", ({"error": "invalid_request"}, 400)),
        ("/oauth2/token", ("Slow down", 429)),
        ("/userinfo", ("", 401)),
        ("/userinfo", {"sub": "bob"}),
    ],
)
def test_an_outage_stops_nothing_until_the_stated_time_and_heals_by_itself(provider, ada, root, caplog, path, answer):
    provider.rotates, provider.answers[path] = True, answer

    let_time_pass(days=6)
    assert ada.what_works() == ALL
    assert "Accounts that could not be checked: 1." in caplog.text
    assert "ada Check failed" in text_of(html_of(client_of(root).get("/users/people")))
    let_time_pass(days=1)
    assert ada.what_works() == NOTHING

    provider.answers.clear()
    let_time_pass()
    assert ada.what_works() == ALL


@pytest.mark.parametrize(
    ("error", "description", "is_a_no"),
    [
        ("invalid_request", "Refresh token is invalid or has already been claimed by another client.", True),
        ("invalid_request", "Refresh token expired.", False),
        ("invalid_grant", "User disabled", True),
        ("invalid_grant", "Token is not active", False),
        ("invalid_grant", "AADSTS50173: The provided grant has expired due to it being revoked.", True),
        ("invalid_grant", "AADSTS70043: The refresh token has expired.", False),
        ("interaction_required", "AADSTS50078: Presented multi-factor authentication has expired.", False),
        ("invalid_grant", "The refresh token is invalid or expired.", True),
    ],
)
def test_a_refusal_is_a_no_unless_the_provider_blames_the_tokens_age(provider, ada, error, description, is_a_no):
    provider.answers["/oauth2/token"] = {"error": error, "error_description": description}, 400

    let_time_pass()
    assert ada.what_works() == (NOTHING if is_a_no else ALL)
    let_time_pass(days=7)
    assert ada.what_works() == NOTHING


@pytest.mark.parametrize("loss", [requests.ReadTimeout, requests.ConnectionError, SystemExit])
def test_a_token_that_a_lost_answer_used_up_is_not_a_no(provider, ada, monkeypatch, loss):
    provider.rotates, send = True, requests.Session.send

    def lose_answer(session, request, **options):
        response = send(session, request, **options)
        if request.url.endswith("/oauth2/token"):
            raise loss
        return response

    with monkeypatch.context() as patch, suppress(SystemExit):
        patch.setattr(requests.Session, "send", lose_answer)
        let_time_pass()
    let_time_pass()

    assert ada.what_works() == ALL
    assert "an unanswered check may have used it up" in html_of(ada.client.get("/users/account"))
    let_time_pass(days=7)
    assert ada.what_works() == NOTHING


@pytest.mark.parametrize(
    ("answer", "then"),
    [
        (({"error": "invalid_client"}, 401), lambda provider: None),
        (("", 504), lambda provider: let_time_pass()),
        (("", 504), lambda provider: provider.visit(Client(), "ada")),
    ],
    ids=["a clear error", "a good check", "a sign-in"],
)
def test_a_no_counts_after_a_failed_check_once_the_token_is_known_to_be_unspent(provider, ada, answer, then):
    provider.answers["/oauth2/token"] = answer
    let_time_pass()
    provider.answers.clear()
    then(provider)

    provider.drops("ada")
    let_time_pass()
    assert ada.what_works() == NOTHING


def test_a_sign_in_that_is_refused_here_still_replaces_the_refresh_token(provider, ada, root):
    provider.drops("ada")
    assert "another account here, ada" in html_of(provider.visit(client_of(root), "ada"), 409)
    let_time_pass()

    assert ada.what_works() == ALL


def test_two_nodes_do_not_both_use_a_token(provider, ada, monkeypatch):
    provider.rotates, claim = True, rechecks._claim

    def overtaken(identity):
        assert claim(Identity.objects.get())
        return claim(identity)

    monkeypatch.setattr(rechecks, "_claim", overtaken)
    provider.asked.clear()
    let_time_pass()

    assert provider.asked == ["/.well-known/openid-configuration"]


def test_leaving_the_group_that_let_someone_in_pauses_them_until_they_are_back(provider, actor, settings):
    settings.OIDC_ALLOW = ["invited", "group:ml"]
    ada = Person(provider, actor, groups=["ml"])

    provider.knows("ada")
    let_time_pass()
    assert ada.what_works() == NOTHING
    assert "does not let in" in html_of(provider.visit(Client(), "ada"), 403)

    provider.knows("ada", groups=["ml"])
    let_time_pass()
    assert ada.what_works() == [False, True, True]


def test_a_no_to_a_token_that_a_sign_in_has_just_replaced_means_nothing(provider, ada, monkeypatch):
    from projects.oidc.provider import Provider

    refresh = Provider.refresh

    def overtaken(self, token):
        Identity.objects.update(refresh_token=encrypt("newer"))
        return refresh(self, token)

    monkeypatch.setattr(Provider, "refresh", overtaken)
    provider.drops("ada")
    let_time_pass()

    assert ada.what_works() == ALL


@pytest.mark.parametrize("name", ["SECRET_KEY", "OIDC_CLIENT_ID"])
def test_a_new_secret_key_or_client_id_is_not_a_no(provider, ada, settings, name):
    setattr(settings, name, "another")
    let_time_pass()

    assert ada.personal("GET", "user").status_code == 200
    assert "secret key or the client id has changed" in Identity.objects.get().problem


def test_taking_the_settings_away_lifts_no_pause(provider, ada, settings):
    provider.drops("ada")
    let_time_pass()
    settings.OIDC_ISSUER = ""

    assert ada.what_works() == NOTHING


def test_a_page_promises_no_checks_by_a_provider_that_is_gone(provider, ada, settings):
    assert "asked every 10 minutes" in html_of(ada.client.get("/users/account"))
    assert not selectors.stranded_identities()
    settings.OIDC_ISSUER = ""

    assert "no longer uses that provider" in html_of(ada.client.get("/users/account"))
    assert selectors.stranded_identities().get().user == ada.user


def test_neither_a_request_nor_an_idle_job_asks_the_provider(provider, ada):
    provider.asked.clear()
    rechecks.recheck_due(threading.Event())

    assert (ada.what_works(), provider.asked) == (ALL, [])


def test_an_address_that_only_the_id_token_verified_is_not_lost_at_a_check(provider, actor):
    provider.userinfo["email_verified"] = None
    ada = Person(provider, actor)
    let_time_pass()

    assert ada.what_works() == ALL


def test_a_crowd_at_the_sign_in_page_puts_off_no_check(provider, ada, monkeypatch):
    monkeypatch.setattr("projects.oidc.provider._request_slots", threading.Semaphore(0))
    provider.drops("ada")
    let_time_pass()

    assert ada.what_works() == NOTHING
