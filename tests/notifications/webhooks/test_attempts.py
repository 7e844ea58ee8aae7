"""One attempt, against a receiver on loopback."""

import time
from ipaddress import ip_address

import pytest

from notifications.models import Delivery, Webhook
from notifications.webhooks import addresses, attempts
from tests.support.certificates import server_context
from tests.support.webhooks import Receiver

pytestmark = pytest.mark.once


def post(url):
    return attempts.Attempt(Delivery(webhook=Webhook(url=url), body="{}"), time.monotonic()).outcome.result(30)


@pytest.fixture
def lookups(monkeypatch):
    """Every name stands for the receiver."""
    asked = []
    monkeypatch.setattr(addresses, "lookup", lambda host: asked.append(host) or [ip_address("127.0.0.1")])
    return asked


def test_an_address_that_is_not_listed_gets_nothing(receiver, lookups, settings):
    settings.WEBHOOK_ALLOWED_NETWORKS = []
    outcome = post(f"https://a.invalid:{receiver.server_port}/")
    assert (outcome.is_final, receiver.received) == (True, [])
    assert "not a public address" in outcome.error


@pytest.mark.slow
def test_a_name_is_resolved_once_and_its_certificate_is_checked(receiver, lookups, tmp_path, monkeypatch):
    context, certificate = server_context(tmp_path, "DNS:a.invalid")
    monkeypatch.setattr(attempts, "_tls_context", attempts._tls_context.__wrapped__)
    with Receiver(context) as secure:
        port = secure.server_port
        assert "certificate is not trusted" in post(f"https://a.invalid:{port}/").error
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "Hostname mismatch" in post(f"https://b.invalid:{port}/").error
        assert post(f"https://me:p%40ss@a.invalid:{port}/").body == "thanks"
    (received,) = secure.received
    assert (received.headers["Host"], received.headers["Authorization"]) == (f"a.invalid:{port}", "Basic bWU6cEBzcw==")
    assert lookups == ["a.invalid", "b.invalid", "a.invalid"]


def test_neither_a_redirect_nor_a_proxy_variable_is_followed(receiver, monkeypatch):
    with Receiver() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        receiver.answers["/"] = lambda handler: handler.answer(307, Location=other.url)
        outcome = post(receiver.url)
    assert (outcome.status, outcome.is_success, outcome.is_final, other.received) == (307, False, True, [])
    assert "no redirect is followed" in outcome.error


def test_an_endless_answer_is_cut_and_kept_as_text(receiver):
    def flood(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n\0\xff")
        while True:
            handler.wfile.write(b"x" * 65536)

    receiver.answers["/"] = flood
    assert post(receiver.url).body == "\ufffd\ufffd" + "x" * 4094


@pytest.mark.parametrize(("start", "status"), [(b"HTTP/1.1 200 OK\r\nX: ", None), (b"HTTP/1.1 200 OK\r\n\r\n", 200)])
def test_an_answer_that_trickles_is_cut_in_time(receiver, monkeypatch, start, status):
    def trickle(handler):
        handler.wfile.write(start)
        while not receiver.closing.wait(0.05):
            handler.wfile.write(b"x")

    monkeypatch.setattr(attempts, "TIMEOUT_SECONDS", 1)
    receiver.answers["/"] = trickle
    outcome = post(receiver.url)
    assert (outcome.status, "did not answer within" in outcome.error) == (status, status is None)


def test_a_lookup_that_takes_too_long_leads_to_no_late_request(receiver, monkeypatch):
    monkeypatch.setattr(attempts, "TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(addresses, "lookup", lambda host: time.sleep(0.3) or [ip_address("127.0.0.1")])
    assert "did not answer within" in post(receiver.url).error
    time.sleep(0.5)
    assert receiver.received == []


@pytest.mark.parametrize(("answer", "words"), [(b"", "connection failed"), (b"SSH-2.0\r\n", "not valid HTTP")])
def test_what_is_no_answer_is_named_and_tried_again(receiver, answer, words):
    receiver.answers["/"] = lambda handler: handler.wfile.write(answer)
    outcome = post(receiver.url)
    assert (words in outcome.error, outcome.is_final) == (True, False)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry_After": "30"}, 30),
        ({"Retry_After": "1.5"}, 2),
        ({"Retry_After": "6457", "X_RateLimit_Reset_After": "6.457"}, 7),
        ({"Retry_After": "inf"}, 0),
        ({}, 0),
    ],
)
def test_a_chat_that_limits_the_rate_is_tried_again_when_it_says(receiver, headers, seconds):
    receiver.answers["/"] = lambda handler: handler.answer(429, **headers)
    outcome = post(receiver.url)
    assert (outcome.is_final, outcome.retry_after) == (False, seconds)
