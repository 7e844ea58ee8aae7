"""What the provider says of a person, and whether the operator's rules let that person in."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from msgspec import Struct

GOOGLE = "https://accounts.google.com"

Claims = Mapping[str, Any]


class Profile(Struct, kw_only=True):
    """One person, as the provider describes them now. Only `subject` says who they are."""

    subject: str
    login: str = ""
    """What they are called at the provider. It is shown, and never matched."""
    name: str = ""
    email: str = ""
    """Only a verified one."""
    domain: str = ""
    groups: list[str] | None = None
    """None if the provider has some, and did not list them."""
    needs_id_token: bool = False
    """Whether userinfo alone would lose their groups or their domain."""
    refresh_token: str = ""

    @property
    def suggested_username(self) -> str:
        return re.sub(r"[^\w.+-]+", ".", self.login.partition("@")[0]).strip(".")[:150]

    def matches_a_rule(self) -> bool:
        """Say whether the operator lets this person in without an invitation."""
        met = {"everyone", f"domain:{self.domain}", *(f"group:{name}" for name in self.groups or ())}
        return not met.isdisjoint(settings.OIDC_ALLOW)


def provider_name() -> str:
    """Return what the pages call the provider."""
    return settings.OIDC_NAME or urlsplit(settings.OIDC_ISSUER).hostname or "the provider"


def admits_invited() -> bool:
    return not {"invited", "everyone"}.isdisjoint(settings.OIDC_ALLOW)


def has_group_rules() -> bool:
    return any(rule.startswith("group:") for rule in settings.OIDC_ALLOW)


def read_profile(subject: str, id_token: Claims, userinfo: Claims) -> Profile:
    """Put the claims of both sources together. The ID token's win."""
    claims, name = {**userinfo, **id_token}, settings.OIDC_GROUPS_CLAIM
    email = _verified_email(id_token) or _verified_email(userinfo)
    domain = _domain(id_token) or _domain(userinfo)
    logins = (_text(claims.get(key)) for key in ("preferred_username", "email", "name"))
    return Profile(
        subject=subject,
        login=next(filter(None, logins), "")[:255],
        name=_text(claims.get("name"))[:150],
        email=email,
        domain=domain,
        groups=_groups(claims, name),
        needs_id_token=(name in id_token and name not in userinfo) or domain != _domain(userinfo),
    )


def _groups(claims: Claims, name: str) -> list[str] | None:
    value = claims.get(name)
    if value is None:
        # Keycloak and others leave the claim out for someone in no group. Entra marks a list that was too long.
        elsewhere = claims.get("_claim_names")
        is_cut = (isinstance(elsewhere, dict) and name in elsewhere) or (name == "groups" and claims.get("hasgroups"))
        return None if is_cut else []
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(each, str | int) for each in names):
        return None
    return sorted({str(each) for each in names if str(each).isprintable()} - {""})


def _domain(claims: Claims) -> str:
    # Anyone can make a Google account with a work address, and keep it after leaving. Only a managed one has `hd`.
    if settings.OIDC_ISSUER == GOOGLE:
        return _text(claims.get("hd")).lower()
    return _verified_email(claims).rpartition("@")[2].lower()


def _verified_email(claims: Claims) -> str:
    email = _text(claims.get("email"))
    # Some providers send the flag as text, and Entra has a name of its own for it.
    if not any(str(claims.get(flag)).lower() == "true" for flag in ("email_verified", "xms_edov")) or len(email) > 254:
        return ""
    try:
        validate_email(email)
    except ValidationError:
        return ""
    return email


def _text(value: object) -> str:
    return "".join(filter(str.isprintable, value)).strip() if isinstance(value, str) else ""
