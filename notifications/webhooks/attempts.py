"""One POST to a receiver, in a thread of its own, over a socket that can be cut at any moment.

It uses `http.client`, which follows no redirect, reads no proxy variable and unpacks nothing. The time-outs of HTTP
libraries hold for each read alone, so a receiver that trickles its answer would outlast them.
"""

import base64
import logging
import math
import re
import socket
import ssl
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import unquote_to_bytes

from urllib3.util import Url

from notifications.models import Delivery
from notifications.webhooks import addresses, events
from protocol.errors import Refusal

TIMEOUT_SECONDS = 10
MAX_RESPONSE_BYTES = 4096

logger = logging.getLogger("shortlist.webhooks")


@dataclass(frozen=True, slots=True)
class Outcome:
    """How an attempt ended: with the receiver's status and body, or with an error."""

    status: int | None = None
    body: str = ""
    error: str = ""
    is_final: bool = False
    """Another attempt would end the same way."""
    retry_after: int = 0

    @property
    def is_success(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


class Attempt:
    """A POST that starts at once. By TIMEOUT_SECONDS after `started` it has its `outcome`, and sends no more."""

    def __init__(self, delivery: Delivery, started: float) -> None:
        self.outcome: Future[Outcome] = Future()
        self._deadline = started + TIMEOUT_SECONDS
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()
        self._timeout_outcome = Outcome(error=f"The receiver did not answer within {TIMEOUT_SECONDS} seconds.")
        self._timer = threading.Timer(self._deadline - time.monotonic(), lambda: self.end(self._timeout_outcome))
        self._timer.daemon = True
        self._timer.start()
        headers = events.build_headers(delivery.eid, delivery.body, delivery.webhook.secret)
        threading.Thread(target=self._run, args=[delivery.webhook.url, headers, delivery.body], daemon=True).start()

    def end(self, outcome: Outcome) -> None:
        """Cut the connection and set the outcome, unless there is one already."""
        self._timer.cancel()
        with self._lock:
            with suppress(InvalidStateError):
                self.outcome.set_result(outcome)
            if self._socket:
                with suppress(OSError), self._socket:
                    self._socket.shutdown(socket.SHUT_RDWR)

    def _run(self, url: str, headers: dict[str, str], body: str) -> None:
        try:
            outcome = self._post(addresses.parse(url), headers, body.encode())
        except Refusal as refusal:
            outcome = Outcome(error=str(refusal), is_final=True)
        except TimeoutError:
            outcome = self._timeout_outcome
        except socket.gaierror as error:
            outcome = Outcome(error=f"The receiver's name was not found: {error.strerror}.")
        except ssl.SSLCertVerificationError as error:
            outcome = Outcome(error=f"The receiver's certificate is not trusted: {error.verify_message}")
        except OSError as error:
            outcome = Outcome(error=f"The connection failed: {error.strerror or error}.")
        except (HTTPException, ValueError) as error:
            outcome = Outcome(error=f"The receiver's answer is not valid HTTP ({type(error).__name__}).")
        except Exception:
            logger.exception("A webhook could not be sent")
            outcome = Outcome(error="The server failed. Its log has the cause.")
        self.end(outcome)

    def _post(self, url: Url, headers: dict[str, str], body: bytes) -> Outcome:
        host, is_secure = addresses.host_of(url), url.scheme == "https"
        port = url.port or (443 if is_secure else 80)
        headers |= {"Host": str(url.netloc), "User-Agent": "Shortlist", "Connection": "close"}
        if url.auth:
            user, _, password = map(unquote_to_bytes, url.auth.partition(":"))
            headers["Authorization"] = f"Basic {base64.b64encode(b':'.join([user, password])).decode()}"
        with ExitStack() as stack:
            http = stack.enter_context(closing(HTTPConnection(host, port)))
            http.sock = self._connect(addresses.resolve(url), port)
            self._keep_socket(http.sock)
            if is_secure:
                http.sock = _tls_context().wrap_socket(http.sock, server_hostname=host.rstrip("."))
            http.request("POST", url.request_uri, body, headers)
            response = stack.enter_context(http.getresponse())
            # The status decides, even if the rest never comes.
            self._timeout_outcome = _outcome_of_status(response.status, _seconds_to_wait(response))
            with suppress(OSError, HTTPException, ValueError):
                text = response.read(MAX_RESPONSE_BYTES).decode(errors="replace")
                return replace(self._timeout_outcome, body=text.replace("\x00", "\N{REPLACEMENT CHARACTER}"))
            return self._timeout_outcome

    def _connect(self, candidates: list[addresses.Address], port: int) -> socket.socket:
        """Connect to the first address that answers. One that does not leaves time for the next."""
        for address in candidates[:-1]:
            with suppress(OSError):
                return socket.create_connection((str(address), port), self._seconds_left() / 3)
        return socket.create_connection((str(candidates[-1]), port), self._seconds_left())

    def _keep_socket(self, connected: socket.socket) -> None:
        """Keep a handle on the socket, by which `end` cuts it."""
        with self._lock:
            connected.settimeout(self._seconds_left())
            # TLS takes the original over.
            self._socket = connected.dup()

    def _seconds_left(self) -> float:
        if self.outcome.done() or (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left


def _outcome_of_status(status: int, retry_after: int) -> Outcome:
    is_redirect = 300 <= status < 400
    return Outcome(
        status,
        error="The receiver redirects, and no redirect is followed. Change the webhook's URL." if is_redirect else "",
        is_final=status < 500 and status not in (408, 425, 429),
        retry_after=retry_after,
    )


def _seconds_to_wait(response: HTTPResponse) -> int:
    # Discord's own header is always in seconds. Its Retry-After is in milliseconds in older versions of its API.
    seconds = response.getheader("X-RateLimit-Reset-After") or response.getheader("Retry-After", "")
    return math.ceil(float(seconds)) if re.fullmatch(r"\d{1,9}(\.\d+)?", seconds.strip()) else 0


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()
