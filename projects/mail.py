"""Hands one mail to the server in SHORTLIST_EMAIL_URL."""

import smtplib
from email.utils import make_msgid
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage, get_connection

from database.connections import release_connection
from protocol.errors import Conflict, shorten


class NotSent(Conflict):
    is_final = False
    """Another attempt would end the same way."""


def is_on() -> bool:
    return bool(settings.EMAIL_HOST)


def send(to: str, subject: str, text: str, *, id: str = "") -> None:
    """Send plain text, or raise NotSent. It may take a while, so call it outside any transaction.

    A mail that is sent again has the same `id`, by which mail programs drop the repeat.
    """
    host = urlsplit(settings.PUBLIC_URL).hostname
    headers = {"Message-ID": f"<{id}@{host}>" if id else make_msgid(domain=host), "Auto-Submitted": "auto-generated"}
    release_connection()
    try:
        # Without the block, Django leaves the socket open after a failed login or STARTTLS.
        with get_connection() as connection:
            EmailMessage(" ".join(subject.split()), text, to=[to], headers=headers, connection=connection).send()
    except smtplib.SMTPRecipientsRefused as error:
        [(code, reply)] = error.recipients.values()
        raise _not_sent(f"refused the address ({code} {_text(reply)})", is_final=_is_final(code)) from None
    except smtplib.SMTPResponseException as error:
        is_final = isinstance(error, smtplib.SMTPDataError) and _is_final(error.smtp_code)
        raise _not_sent(f"answered {error.smtp_code} {_text(error.smtp_error)}", is_final=is_final) from None
    except OSError as error:
        raise _not_sent(f"cannot be used ({str(error).rstrip('.')})") from None
    except ValueError:
        raise _not_sent("cannot be given this address", is_final=True) from None


def _is_final(code: int) -> bool:
    """Say whether the answer is about this mail for good. 530 asks for a login or TLS, which the operator can mend."""
    return code >= 500 and code != 530


def _not_sent(what: str, *, is_final: bool = False) -> NotSent:
    refusal = NotSent(f"The mail server {what}.")
    refusal.is_final = is_final
    return refusal


def _text(reply: bytes | str) -> str:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return shorten(" ".join(text.replace("\x00", " ").split()), 200).rstrip(".")
