"""Makes a form act once, however often the browser sends it.

`{% post_form %}` gives each form a random id. The first request with that id claims it, and its response is kept if it
had an effect. The same form sent again, at once or later and to any worker, gets that response and reaches no view.
With other contents it is a new submission. A POST without an id is simply passed on.

A response may hold a new secret or a session's cookie, so it is encrypted with a key made from the id. The id is
stored nowhere on the server.
"""

import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from database.connections import release_connection
from database.transactions import locked, write_transaction
from web.errors import error_page
from web.models import Submission

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

ID_FIELD = "_submission"
# For this long a repeat counts as a double click. After that its sender is told that nothing was done again.
DOUBLE_CLICK = timedelta(seconds=10)
# For this long a page that answered a POST, such as one with a new token, can be reloaded.
RELOAD = timedelta(minutes=10)
REMEMBERED = timedelta(days=7)
MAX_WAIT_SECONDS = 30
POLL_SECONDS = 0.05

_CLAIM, _ACTED = "shortlist.claim", "shortlist.acted"
_ALREADY_SENT = "You had already sent this form, so nothing was done again. To repeat it, open the form afresh."


class SubmissionMiddleware(MiddlewareMixin):
    """Answers repeats before any view looks for what the first request may have deleted.

    It stands outside the session, CSRF and message middleware, so that the response which it keeps has their cookies.
    """

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *arguments: Any) -> HttpResponse | None:
        # An exempt view reads its large body itself, and calls `answer_if_repeated` then.
        return None if getattr(view, "csrf_exempt", False) else answer_if_repeated(request)

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if claim := request.META.pop(_CLAIM, None):
            signed_in_or_out = response.has_header("Location") and settings.SESSION_COOKIE_NAME in response.cookies
            if isinstance(response, HttpResponse) and (request.META.get(_ACTED) or signed_in_or_out):
                claim.keep(response)
            else:
                claim.release()
        return response


def mark_acted(request: HttpRequest) -> None:
    """Note that the request had its effect. A form that was refused is not marked, so it can be sent again."""
    request.META[_ACTED] = True


def answer_if_repeated(request: HttpRequest) -> HttpResponse | None:
    """Return the answer to a form that was sent before, waiting for it if need be. Otherwise claim the form."""
    if request.method != "POST" or settings.CSRF_COOKIE_NAME not in request.COOKIES or not request.POST.get(ID_FIELD):
        return None
    claim, deadline = _Claim(request), time.monotonic() + MAX_WAIT_SECONDS
    while (earlier := claim.take()) is not None:
        if earlier.answer:
            return claim.replay(earlier)
        if time.monotonic() > deadline:
            explanation = "You have already sent this form, and that has not finished, or was cut off. "
            return error_page(request, 409, explanation + "See whether it worked before you open the form afresh.")
        release_connection()
        time.sleep(POLL_SECONDS)
    request.META[_CLAIM] = claim
    return None


class _Claim:
    """One request's hold on its form."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        files = [(name, [(each.name, each.size) for each in chosen]) for name, chosen in request.FILES.lists()]
        self.key = self._hash("key").hex()
        self.fingerprint = self._hash("fingerprint", sorted(request.POST.lists()), files).hex()
        self.row = Submission.objects.filter(key=self.key, fingerprint=self.fingerprint)

    def take(self) -> Submission | None:
        """Claim the form, or return the earlier submission that has the same contents."""
        if earlier := self.row.first():
            return earlier
        with write_transaction():
            rows = locked(Submission.objects.all())
            found, is_new = rows.get_or_create(key=self.key, defaults={"fingerprint": self.fingerprint})
            if not is_new and found.fingerprint == self.fingerprint:
                return found
            if not is_new:
                Submission(key=self.key, fingerprint=self.fingerprint).save()
        return None

    def keep(self, response: HttpResponse) -> None:
        """Store the response for repeats, and forget the submissions that are too old to be repeated."""
        cookies_after = self.request.COOKIES | {name: each.value for name, each in response.cookies.items()}
        answer = {
            "headers": dict(response.headers),
            "content": response.content.decode(),
            "cookies": [each.OutputString() for each in response.cookies.values()],
            "senders": [_sender(self.request.COOKIES), _sender(cookies_after)],
        }
        encrypted, now = self._cipher().encrypt(json.dumps(answer).encode()).decode(), timezone.now()
        with write_transaction():
            self.row.update(answer=encrypted, updated_at=now)
            Submission.objects.filter(updated_at__lt=now - REMEMBERED).delete()

    def release(self) -> None:
        """Give up the claim of a request that had no effect."""
        with write_transaction():
            self.row.delete()

    def replay(self, earlier: Submission) -> HttpResponse:
        """Return the earlier response to the session that it was for, or say that the form was sent before."""
        answer = json.loads(self._cipher().decrypt(earlier.answer))
        location, age = answer["headers"].get("Location"), timezone.now() - earlier.updated_at
        if _sender(self.request.COOKIES) not in answer["senders"] or (not location and age > RELOAD):
            return error_page(self.request, 409, _ALREADY_SENT)
        if location and age > DOUBLE_CLICK:
            messages.warning(self.request, _ALREADY_SENT)
            return HttpResponseRedirect(location)
        response = HttpResponseRedirect(location) if location else HttpResponse(answer["content"])
        for name, value in answer["headers"].items():
            response[name] = value
        for cookie in answer["cookies"]:
            response.cookies.load(cookie)
        return response

    def _hash(self, purpose: str, *values: object) -> bytes:
        text = json.dumps([self.request.POST[ID_FIELD], self.request.get_full_path(), *values])
        return salted_hmac(f"web.submissions.{purpose}", text, algorithm="sha256").digest()

    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet  # Only forms need it, and the idle server stays light.

        return Fernet(urlsafe_b64encode(self._hash("cipher")))


def _sender(cookies: dict[str, str]) -> list[str]:
    """Return the cookies that tell one browser's session from another's."""
    return [cookies.get(name, "") for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)]
