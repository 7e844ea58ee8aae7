"""A receiver of webhooks on loopback, and a webhook that is never sent to."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from notifications.services import webhooks
from tests.support.processes import wait_until

LOOPBACK = {"SHORTLIST_WEBHOOK_ALLOWED_NETWORKS": "127.0.0.1"}


def make_webhook(actor, events=("model_version.created",), url="https://receiver.invalid/hook", **fields):
    return webhooks.create_webhook(actor, **{"name": "deploy", "url": url, "events": events, **fields})


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes

    @property
    def id(self):
        return self.headers["X-MLflow-Delivery-Id"]

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(
            Received(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        )
        self.server.answers.get(self.path, _Handler.answer)(self)

    def answer(self, status=200, body=b"thanks", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers 200, unless `answers` has a function for the path, which gets the handler."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.received, self.answers, self.closing = [], {}, threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Senders hang up on purpose here."""

    def hang(self, handler):
        self.closing.wait()

    def at(self, path):
        return [each for each in self.received if each.path == path]

    def wait_for(self, count, path="/"):
        wait_until(lambda: len(self.at(path)) >= count, f"{count} deliveries at {path}")
        return self.at(path)
