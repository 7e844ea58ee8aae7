import pytest
from django.core.exceptions import ImproperlyConfigured

from config import environment

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("typed", "rules"),
    [
        ("", ["invited"]),
        ("Everyone", ["everyone"]),
        ("invited @Example.com; example.org", ["invited", "domain:example.com", "domain:example.org"]),
        ("Domain: example.com,\n\nGroup: ML team ,", ["domain:example.com", "group:ML team"]),
        ("group:/a/b group:org:c domain:example.com", ["group:/a/b", "group:org:c", "domain:example.com"]),
    ],
)
def test_rules_are_read_as_people_type_them(monkeypatch, typed, rules):
    monkeypatch.setenv("SHORTLIST_OIDC_ALLOW", typed)

    assert environment.sign_on_rules("OIDC_ALLOW") == rules


@pytest.mark.parametrize("typed", ["all", "*", "*.example.com", "group:", "domain:", "ada@example.com"])
def test_a_rule_that_cannot_be_read_is_refused(monkeypatch, typed):
    monkeypatch.setenv("SHORTLIST_OIDC_ALLOW", typed)

    with pytest.raises(ImproperlyConfigured, match="takes invited"):
        environment.sign_on_rules("OIDC_ALLOW")


def test_the_issuer_needs_https_and_may_be_its_discovery_document(monkeypatch):
    monkeypatch.setenv("SHORTLIST_OIDC_ISSUER", "https://id.example.com/a/.well-known/openid-configuration")
    assert environment.issuer("OIDC_ISSUER") == "https://id.example.com/a"

    for typed in ("http://id.example.com", "id.example.com"):
        monkeypatch.setenv("SHORTLIST_OIDC_ISSUER", typed)
        with pytest.raises(ImproperlyConfigured, match="must look like https"):
            environment.issuer("OIDC_ISSUER")


def test_half_a_set_up_is_refused():
    with pytest.raises(ImproperlyConfigured, match="needs all of"):
        environment.check_sign_on("https://id.example.com", "id", "", has_passwords=True)
    with pytest.raises(ImproperlyConfigured, match="off needs single sign-on"):
        environment.check_sign_on("", "", "", has_passwords=False)
