"""The code flow, and the answers of a provider that must sign nobody in."""

import time
from urllib.parse import parse_qsl, urlsplit

import flask
import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from joserfc.jwk import RSAKey

from projects.models import Identity
from projects.oidc import claims
from tests.support.pages import html_of, text_of
from tests.support.provider import is_signed_in, let_time_pass, with_query

DISCOVERY = "/.well-known/openid-configuration"


def sent_to_provider():
    return dict(parse_qsl(urlsplit(Client().get("/users/sign_on")["Location"]).query))


def test_someone_with_an_account_lands_where_they_were_going(provider):
    provider.sign_up("ada")
    client = Client()

    assert provider.visit(client, "ada", next="/users/groups").redirect_chain == [("/users/groups", 302)]
    assert is_signed_in(client)
    assert provider.visit(Client(), "ada", next="//elsewhere.invalid/").redirect_chain == [("/", 302)]


def test_it_asks_for_groups_and_offline_access_only_where_they_are_offered(provider, settings):
    assert sent_to_provider()["scope"] == "openid profile email"
    provider.metadata["scopes_supported"] = ["openid", "offline_access", "groups", "phone"]
    assert sent_to_provider()["scope"] == "openid profile email groups offline_access"

    settings.OIDC_SCOPES = ["email", "profile"]
    assert sent_to_provider()["scope"] == "openid email profile"
    assert provider.sign_up("ada")[1].identity.refresh_token == ""


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"iss": "https://other.invalid"}, "claim: 'iss'"),
        ({"aud": "another-client"}, "claim: 'aud'"),
        ({"nonce": "another"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": int(time.time()) - 3600}, "expired"),
        ({"sub": None}, "claim: 'sub'"),
        ({"sub": "a" * 256}, "subject"),
        ({"sub": "bob"}, "another person"),
    ],
)
def test_an_id_token_that_is_not_for_this_sign_in_is_refused(provider, changes, named):
    provider.sign_up("ada")
    provider.id_token = changes

    assert named in text_of(html_of(provider.visit(client := Client(), "ada"), 503))
    assert not is_signed_in(client)


def test_an_id_token_with_another_signature_is_refused(provider):
    provider.sign_up("ada")
    provider.signing_key = RSAKey.generate_key(2048)

    assert "bad_signature" in html_of(provider.visit(client := Client(), "ada"), 503)
    assert not is_signed_in(client)


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(provider):
    provider.sign_up("ada")
    client, other = Client(), Client()
    back, others_back = provider.authorize(client, "ada"), provider.authorize(other, "ada")
    others_state = dict(parse_qsl(urlsplit(others_back).query))["state"]

    assert "another browser" in html_of(other.get(back), 400)
    # The code belongs to another verifier.
    assert "invalid_grant" in html_of(other.get(with_query(back, state=others_state)), 403)
    assert not is_signed_in(other)
    assert "was used" in html_of(other.get(others_back), 400)
    assert client.get(back).status_code == 302
    assert is_signed_in(client)


def test_two_tabs_each_finish_their_own_sign_in(provider):
    provider.sign_up("ada")
    client = Client()
    first, second = (provider.authorize(client, "ada", next=url) for url in ("/users/groups", "/users/account"))

    assert [client.get(url)["Location"] for url in (first, second, second)] == ["/users/groups", "/users/account", "/"]


def test_the_providers_own_refusal_is_shown_as_text(provider):
    back = provider.authorize(client := Client(), "ada").replace("code=", "x=")

    page = html_of(client.get(with_query(back, error="access_denied", error_description="<b>Not assigned</b>")), 403)

    assert "Acme did not sign you in: &lt;b&gt;Not assigned" in page


@pytest.mark.parametrize(
    ("path", "answer", "said"),
    [
        (DISCOVERY, ("", 404), "answered 404 at"),
        (DISCOVERY, "<html>", "not OpenID Connect"),
        (DISCOVERY, ([], 200), "not OpenID Connect"),
        ("/jwks", {"keys": 3}, "not OpenID Connect"),
        ("/jwks", {"keys": []}, "fails a check"),
        ("/oauth2/token", ("", 502), "answered 502 at"),
        ("/oauth2/token", {"access_token": "a"}, "no ID token"),
        ("/oauth2/token", {"access_token": "a", "id_token": "a.b.c"}, "fails a check"),
        ("/userinfo", ("", 500), "answered 500 at"),
        ("/userinfo", {"sub": "bob"}, "another person"),
    ],
)
def test_a_broken_provider_gets_a_page_that_names_the_cause(provider, path, answer, said):
    back = provider.authorize(client := Client(), "ada")
    provider.answers[path] = answer

    assert said in html_of(client.get(back), 503)


def test_mistakes_in_the_set_up_are_named(provider, settings):
    settings.OIDC_CLIENT_SECRET = "mistyped"
    page = html_of(provider.visit(Client(), "ada"), 503)
    assert "SHORTLIST_OIDC_CLIENT_SECRET" in page
    assert "mistyped" not in page

    provider.metadata = {"issuer": f"{provider.url}/realms/acme"}
    assert "/realms/acme" in html_of(Client().get("/users/sign_on"), 503)
    provider.metadata = {"authorization_endpoint": "http://id.invalid/authorize"}
    assert "without HTTPS" in html_of(Client().get("/users/sign_on"), 503)
    provider.stop()
    assert "Acme, cannot be reached" in html_of(Client().get("/users/sign_on"), 503)


def test_an_issuer_may_end_in_a_slash(provider):
    provider.metadata["issuer"] = provider.id_token["iss"] = f"{provider.url}/"

    assert is_signed_in(provider.sign_up("ada")[0])


def test_nothing_that_the_provider_issued_is_stored_in_the_clear(provider):
    provider.sign_up("ada")
    provider.knows("bob")
    provider.visit(Client(), "bob")

    stored = str([*Identity.objects.values(), *(session.get_decoded() for session in Session.objects.all())])

    assert len(provider.secrets) == 8
    assert [secret for secret in provider.secrets if secret in stored] == []


def test_with_google_only_a_managed_account_belongs_to_a_domain(settings):
    settings.OIDC_ISSUER, settings.OIDC_ALLOW = claims.GOOGLE, ["domain:example.com"]
    private = {"email": "ada@example.com", "email_verified": True}

    assert not claims.read_profile("1", private, {}).matches_a_rule()
    assert claims.read_profile("1", private | {"hd": "example.com"}, {}).matches_a_rule()


def test_one_source_cannot_verify_the_address_of_the_other():
    profile = claims.read_profile("1", {"email": "ada@example.com"}, {"email": "ada@x.org", "email_verified": "true"})

    assert (profile.email, profile.domain) == ("ada@x.org", "x.org")


def test_google_and_entra_are_asked_for_what_the_checks_need(provider, monkeypatch):
    for name in ("GOOGLE", "ENTRA"):
        monkeypatch.setattr(f"projects.oidc.provider.{name}", provider.url)
    forms = []
    provider.answers["/oauth2/token"] = lambda: forms.append(flask.request.form.to_dict())
    provider.sign_up("ada")
    let_time_pass()

    assert {"access_type": "offline", "prompt": "consent"}.items() <= sent_to_provider().items()
    assert (forms[1]["grant_type"], forms[1]["scope"]) == ("refresh_token", "openid profile email")
