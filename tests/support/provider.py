"""oidc-provider-mock on loopback, with switches for how other providers behave, and visits to it without a browser."""

import hashlib
import logging
import threading
from base64 import urlsafe_b64encode
from datetime import timedelta
from operator import attrgetter
from urllib.parse import parse_qsl, urlencode, urlsplit

import flask
import oidc_provider_mock
import requests
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from django.db.models import F
from django.test import Client
from joserfc import jwt
from joserfc.jwk import RSAKey
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server

from projects.models import Identity
from projects.services import rechecks
from tests.support.pages import text_of

logging.getLogger("werkzeug").setLevel(logging.ERROR)
# The mock's last release for Python 3.11 was written for Authlib before 1.10. Only a provider uses these classes.
for _name in ("data", "redirect_uri"):
    setattr(FlaskOAuth2Request, _name, property(attrgetter(f"payload.{_name}")))
OpenIDCode.resolve_client_private_key = lambda self, client: self.get_jwt_config(None)["key"]
OpenIDCode.get_client_claims = lambda self, client: {"iss": self.get_jwt_config(None)["iss"], "aud": client.id}


class Provider:
    """The mock does the protocol. Around it, this checks PKCE, which it leaves out, and alters its answers."""

    def __init__(self, *redirect_uris):
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.before_request(self._before)
        app.after_request(self._after)
        self.metadata = {}
        self.id_token = {}
        """Claims to change in each ID token, where None removes one."""
        self.userinfo = {}
        self.signing_key = None
        self.answers = {}
        """By path, a Flask response to give in place of the mock's, or a function that may return one."""
        self.gives_refresh_tokens, self.rotates = True, False
        self.secrets, self.asked = [], []
        self._challenges, self._rotated, self._spent, self._claims = {}, {}, set(), {}
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        client = requests.post(f"{self.url}/oauth2/clients", json={"redirect_uris": redirect_uris}).json()
        self.client_id, self.client_secret = client["client_id"], client["client_secret"]

    @property
    def settings(self):
        return {"OIDC_ISSUER": self.url, "OIDC_CLIENT_ID": self.client_id, "OIDC_CLIENT_SECRET": self.client_secret}

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def knows(self, subject, **claims):
        usual = {"preferred_username": subject, "email": f"{subject}@example.com", "email_verified": True}
        known = {name: value for name, value in (usual | claims).items() if value is not None}
        requests.put(f"{self.url}/users/{subject}", json=known).raise_for_status()

    def drops(self, subject):
        requests.post(f"{self.url}/users/{subject}/revoke-tokens").raise_for_status()

    def authorize(self, client, subject, **query):
        """Start a sign-in, go through the provider's form, and return the address that it sends the browser to."""
        started = client.get("/users/sign_on", query)
        assert started.status_code == 302, text_of(started.text)
        fields = {"sub": subject} if subject else {"action": "deny"}
        back = urlsplit(requests.post(started["Location"], fields, allow_redirects=False).headers["Location"])
        return f"{back.path}?{back.query}"

    def visit(self, client, subject, **query):
        return client.get(self.authorize(client, subject, **query), follow=True)

    def sign_up(self, subject, **claims):
        """Make the person at the provider and here, and return their client and their account."""
        self.knows(subject, **claims)
        self.visit(client := Client(), subject)
        assert client.post("/users/sign_on/finish", {"username": subject}).status_code == 302
        return client, Identity.objects.get(subject=subject).user

    def _before(self):
        request = flask.request
        self.asked.append(request.path)
        answer = self.answers.get(request.path)
        if answer := answer() if callable(answer) else answer:
            return answer
        if code := request.form.get("code"):
            digest = hashlib.sha256(request.form.get("code_verifier", "").encode()).digest()
            if self._challenges.get(code) != urlsafe_b64encode(digest).decode().rstrip("="):
                return {"error": "invalid_grant"}, 400
        if token := request.form.get("refresh_token"):
            if token in self._spent:
                return {"error": "invalid_grant"}, 400
            self._spent |= {token} if self.rotates else set()
            flask.g.original = self._rotated.get(token, token)
            request.form = request.form.copy()
            request.form["refresh_token"] = flask.g.original
        return None

    def _after(self, response):
        request = flask.request
        if code := dict(parse_qsl(urlsplit(response.headers.get("Location", "")).query)).get("code"):
            self._challenges[code] = request.args["code_challenge_method"] == "S256" and request.args["code_challenge"]
            self.secrets.append(code)
        if response.status_code == 200 and response.is_json and request.path not in self.answers:
            changes = {"/.well-known/openid-configuration": self.metadata, "/userinfo": self.userinfo}
            if request.path == "/oauth2/token":
                response.data = flask.json.dumps(self._change_tokens(response.json))
            elif request.path in changes:
                response.data = flask.json.dumps(_changed(response.json, changes[request.path]))
        return response

    def _change_tokens(self, tokens):
        if "original" in flask.g:
            tokens.pop("refresh_token", None)
            if self.rotates:
                tokens["refresh_token"] = f"successor-{len(self._rotated)}"
                self._rotated[tokens["refresh_token"]] = flask.g.original
        elif not self.gives_refresh_tokens:
            del tokens["refresh_token"]
        own_key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))
        if "id_token" in tokens:
            signed = jwt.decode(tokens["id_token"], own_key)
            self._claims = signed.claims | {"at_hash": None}
            tokens["id_token"] = self._sign(signed.claims, own_key)
        elif self.id_token:
            tokens["id_token"] = self._sign(self._claims, own_key)
        self.secrets += [value for name, value in tokens.items() if name.endswith("_token")]
        return tokens

    def _sign(self, claims, own_key):
        header = {"alg": "RS256", "kid": own_key.kid}
        return jwt.encode(header, _changed(claims, self.id_token), self.signing_key or own_key)


def _changed(values, changes):
    return {name: value for name, value in (values | changes).items() if value is not None}


def with_query(url, **changes):
    path, _, query = url.partition("?")
    return f"{path}?{urlencode(dict(parse_qsl(query)) | changes)}"


def is_signed_in(client):
    return client.get("/users/account").status_code == 200


def let_time_pass(**span):
    """Age every identity, and run the job."""
    earlier = timedelta(**span or {"minutes": 11})
    Identity.objects.update(checked_at=F("checked_at") - earlier, confirmed_at=F("confirmed_at") - earlier)
    rechecks.recheck_due(threading.Event())
