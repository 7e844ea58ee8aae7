"""Asks the provider, through Authlib. Import this late: a server without single sign-on never loads the library.

Nothing is cached between uses. So a change of the provider's keys needs no care, and an outage is noticed here, where
it can be explained, before a browser is sent to a dead address.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.common.security import is_secure_transport
from authlib.integrations.base_client.errors import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.conf import settings
from joserfc.errors import JoseError

from database.connections import release_connection
from projects.oidc.claims import GOOGLE, Claims, Profile, provider_name, read_profile
from projects.oidc.errors import AnswerLost, GrantExpired, GrantRefused, ProviderFault
from protocol.errors import shorten

TIMEOUT_SECONDS = 5
# Of a worker's 32 threads, so that a provider that hangs leaves the others to the API.
MAX_WAITING = 4
QUEUE_SECONDS = 0.2
ENTRA = "https://login.microsoftonline."

_REFUSALS = ("invalid_grant", "access_denied", "consent_required", "interaction_required", "login_required")
# How Entra (also for a second factor that is due), Keycloak and Dex say that only time has run out.
_EXPIRED = re.compile(
    r"AADSTS(70008|700082|70043|50076|50078):|Token is not active|Offline session not active|Refresh token expired"
)
_request_slots = threading.BoundedSemaphore(MAX_WAITING)


class Provider:
    """The provider, as its discovery document describes it now."""

    def __init__(self, *, is_for_job: bool = False) -> None:
        # The job has a thread of its own, and a crowd at the sign-in page must not put off its checks.
        self._slots = threading.Semaphore() if is_for_job else _request_slots
        self._app = DjangoOAuth2App(
            DjangoIntegration("oidc"),
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_CLIENT_SECRET,
            server_metadata_url=f"{settings.OIDC_ISSUER}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "default_timeout": TIMEOUT_SECONDS},
        )
        with _asking(self._slots):
            self._metadata = metadata = self._app.load_server_metadata()
            needed = [metadata[key] for key in ("authorization_endpoint", "token_endpoint", "jwks_uri")]
            if not all(map(is_secure_transport, filter(None, [*needed, metadata.get("userinfo_endpoint")]))):
                raise _fault("names addresses without HTTPS. Check its own proxy settings")
            methods = metadata.get("token_endpoint_auth_methods_supported") or ()
            if "client_secret_post" in methods and "client_secret_basic" not in methods:
                self._app.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            offered = set(metadata.get("scopes_supported") or ())
        extra = sorted(offered & {"groups", "offline_access"})
        self._scopes = dict.fromkeys(["openid", *(settings.OIDC_SCOPES or ["profile", "email", *extra])])
        # Such a refresh token dies with the browser's session at the provider, which would read as a no.
        self._ignores_refresh_tokens = "offline_access" in offered and "offline_access" not in self._scopes

    def start(self, redirect_uri: str) -> dict[str, str]:
        """Return the `url` to send a browser to, with the `state`, `nonce` and `code_verifier` that belong to it."""
        # Google has no scope for a refresh token, and gives one only along with its consent screen.
        extra = {"access_type": "offline", "prompt": "consent"} if settings.OIDC_ISSUER == GOOGLE else {}
        return self._app.create_authorization_url(redirect_uri, scope=" ".join(self._scopes), **extra)

    def finish(self, code: str, *, redirect_uri: str, nonce: str, code_verifier: str) -> Profile:
        """Trade the code that the browser brought back for the profile of whoever signed in."""
        with _asking(self._slots):
            tokens = self._fetch_tokens(
                grant_type="authorization_code", code=code, redirect_uri=redirect_uri, code_verifier=code_verifier
            )
            if not (id_token := self._app.parse_id_token(tokens, nonce)):
                raise _fault("sent no ID token")
            subject = id_token["sub"]
            if not (isinstance(subject, str) and subject.isprintable() and 0 < len(subject) <= 255):
                raise _fault("sent a subject that is not text of 1 to 255 characters")
            profile = read_profile(subject, id_token, self._userinfo(tokens, subject))
            profile.refresh_token = "" if self._ignores_refresh_tokens else str(tokens.get("refresh_token") or "")
        return profile

    def refresh(self, refresh_token: str) -> dict[str, Any]:
        """Use a refresh token, and return the new tokens. Among them may be the only one that works from now on."""
        # Entra sends an ID token only if the scopes ask for one. Others would refuse a scope that they did not grant.
        extra = {"scope": " ".join(self._scopes)} if settings.OIDC_ISSUER.startswith(ENTRA) else {}
        with _asking(self._slots):
            return self._fetch_tokens(grant_type="refresh_token", refresh_token=refresh_token, **extra)

    def describe(self, subject: str, tokens: dict[str, Any], *, needs_id_token: bool) -> Profile:
        """Return the profile that refreshed tokens lead to. They need not include an ID token."""
        with _asking(self._slots):
            id_token: Claims = self._app.parse_id_token(tokens, None) or {}
            if needs_id_token and not id_token:
                raise _fault("sent no new ID token, and its userinfo lacks the groups or the verified address")
            if id_token and id_token["sub"] != subject:
                raise _fault("answered about another person")
            if not (userinfo := self._userinfo(tokens, subject)) and not id_token:
                raise _fault("sent neither an ID token nor user information")
            return read_profile(subject, id_token, userinfo)

    def _fetch_tokens(self, **grant: str) -> dict[str, Any]:
        try:
            return self._app.fetch_access_token(**grant)
        except AuthlibBaseError as error:
            # Dex calls a revoked or expired refresh token an invalid request.
            is_dex = error.error == "invalid_request" and "refresh token" in str(error.description).lower()
            if error.error in _REFUSALS or is_dex:
                kind = GrantExpired if _EXPIRED.match(str(error.description)) else GrantRefused
                raise kind(f"{provider_name()} did not accept the sign-in ({error.error}).") from None
            raise

    def _userinfo(self, tokens: dict[str, Any], subject: str) -> Claims:
        if not self._metadata.get("userinfo_endpoint"):
            return {}
        # Without the rest, Authlib cannot spend the refresh token on its own.
        userinfo = self._app.userinfo(token={"access_token": tokens["access_token"], "token_type": "Bearer"})
        if userinfo.get("sub") != subject:
            raise _fault("answered about another person")
        return userinfo


@contextmanager
def _asking(slots: threading.Semaphore) -> Iterator[None]:
    """Wait for the provider with no database connection, and put what goes wrong into words that quote no secret."""
    release_connection()
    if not slots.acquire(timeout=QUEUE_SECONDS):
        raise _fault("is slow to answer, and other sign-ins are waiting for it. Try again in a moment")
    try:
        yield
    except requests.exceptions.SSLError:
        raise _fault("has a certificate that this server does not trust. REQUESTS_CA_BUNDLE can name its CA") from None
    except requests.Timeout:
        raise _fault(f"did not answer within {TIMEOUT_SECONDS} seconds. Try again later", AnswerLost) from None
    except requests.ConnectionError:
        raise _fault("cannot be reached. Try again later", AnswerLost) from None
    except requests.HTTPError as error:
        address = str(error.response.url).partition("?")[0]
        kind = AnswerLost if error.response.status_code >= 500 else ProviderFault
        raise _fault(f"answered {error.response.status_code} at {address}", kind) from None
    except MismatchingIssuerError as error:
        raise _fault(
            f"is not what SHORTLIST_OIDC_ISSUER names: {str(error.description).partition(' does')[0]}"
        ) from None
    except InvalidIDTokenError as error:
        raise _fault(f"sent an ID token that fails a check ({shorten(error, 100)})") from None
    except AuthlibBaseError as error:
        is_client = error.error in ("invalid_client", "unauthorized_client")
        advice = ". Check SHORTLIST_OIDC_CLIENT_ID and SHORTLIST_OIDC_CLIENT_SECRET" if is_client else ""
        raise _fault(f"answered with the error {shorten(error.error, 60)!r}{advice}") from None
    except (requests.RequestException, JoseError, ValueError, LookupError, TypeError, AttributeError) as error:
        # The library reads the provider's JSON without checking its shape.
        raise _fault(f"sent an answer that is not OpenID Connect ({type(error).__name__})") from None
    finally:
        slots.release()


def _fault(what: str, kind: type[ProviderFault] = ProviderFault) -> ProviderFault:
    return kind(f"The sign-on provider, {provider_name()}, {what}.")
