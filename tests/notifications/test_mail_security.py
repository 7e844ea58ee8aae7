"""TLS and the login, from the setting to a real SMTP server."""

from contextlib import ExitStack

import pytest
from aiosmtpd.smtp import AuthResult

from config.environment import mail as read_url
from projects import mail
from tests.support.certificates import server_context
from tests.support.mail import MailServer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.once,
    pytest.mark.django_db,
    pytest.mark.parametrize("scheme", ["smtp", "smtps"]),
]

SETTINGS = ("HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_TLS", "USE_SSL")


@pytest.fixture
def serve(scheme, settings, tmp_path, monkeypatch):
    def start(login="a%40b:p%2Fw@", name="IP:127.0.0.1", is_trusted=True, **options):
        context, certificate = server_context(tmp_path, name)
        if is_trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        logins = []

        def check(server, session, envelope, mechanism, given):
            logins.append((given.login, given.password))
            return AuthResult(success=given.password == b"p/w", handled=False)

        # aiosmtpd counts only STARTTLS as encryption.
        tls = {"tls_context": context} if scheme == "smtp" else {"ssl_context": context, "auth_require_tls": False}
        server = MailServer(authenticator=check, **tls, **options).start()
        stack.callback(server.stop)
        server.logins = logins
        *values, settings.DEFAULT_FROM_EMAIL = read_url(f"{scheme}://{login}127.0.0.1:{server.port}?tls=on", "a.test")
        for setting, value in zip(SETTINGS, values, strict=True):
            setattr(settings, f"EMAIL_{setting}", value)
        settings.EMAIL_BACKEND, settings.PUBLIC_URL = "django.core.mail.backends.smtp.EmailBackend", "http://a.test"
        return server

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("left_out", ["PLAIN", "LOGIN"])
def test_mail_goes_encrypted_after_a_login(serve, left_out):
    server = serve(auth_exclude_mechanism=[left_out])
    mail.send("ada@example.com", "Grüße", ".\n" + "é" * 1000)
    [received] = server.received
    assert (server.logins, received.is_encrypted) == ([(b"a@b", b"p/w")], True)
    assert (received["Subject"], received.get_content().split()) == ("Grüße", [".", "é" * 1000])


def test_a_wrong_password_is_named_but_not_quoted_and_the_mail_can_wait(serve):
    server = serve("me:hush@")
    with pytest.raises(mail.NotSent, match="answered 535") as refusal:
        mail.send("ada@example.com", "a", "b")
    assert (refusal.value.is_final, "hush" in str(refusal.value), server.received) == (False, False, [])


@pytest.mark.parametrize(
    ("fault", "words"), [({"is_trusted": False}, "self.signed"), ({"name": "DNS:other.invalid"}, "mismatch")]
)
def test_a_server_with_the_wrong_certificate_gets_no_password(serve, fault, words):
    server = serve(**fault)
    with pytest.raises(mail.NotSent, match=words) as refusal:
        mail.send("ada@example.com", "a", "b")
    assert (refusal.value.is_final, server.logins, server.received) == (False, [], [])
