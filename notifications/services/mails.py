"""The queue of mail. A mail is claimed by putting off its time, so that one process sends it and a crash loses none."""

import logging
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import F, Q, QuerySet

from database.fields import now_ms
from database.patterns import equals_ignoring_case
from database.transactions import locked, write_transaction
from jobs.registry import wake_on_commit
from notifications import selectors
from notifications.models import Mail, Message
from notifications.news import public_url
from projects import mail as mailer
from projects import selectors as projects
from projects.models import User
from projects.services import recovery
from protocol import limits

# The first outlasts any attempt.
RETRY_SECONDS = (120, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
RESET_PAUSE_MS = 5 * 60_000

logger = logging.getLogger("shortlist.mail")


def queue(user: User, message: Message | None) -> None:
    """Have the message mailed, if the server sends mail and the user has an address."""
    if mailer.is_on() and user.email:
        Mail.objects.create(user=user, message=message, due_ms=now_ms())
        wake_on_commit("send_mail")


@write_transaction()
def ask_for_reset(typed: str) -> None:
    """Mail a link to each account with this username or address. The caller does not learn whether there is one."""
    typed = typed.strip()[: limits.NAME]
    named = Q(pk__in=projects.users_named(typed.removeprefix("@"))) | Q(equals_ignoring_case("email", typed))
    for user in locked(User.objects.filter(named)).order_by("pk"):
        earlier = user.mails.filter(message=None)
        if recovery.may_reset(user) and not earlier.filter(created_ms__gt=now_ms() - RESET_PAUSE_MS).exists():
            earlier.delete()
            queue(user, None)


def send_next() -> float | None:
    """Try the mail that is longest due. Return the seconds until there may be more to do, or None if nothing waits."""
    if (mail := waiting().select_related("user", "message__project").first()) is None:
        return None
    if (seconds := ((mail.due_ms or 0) - now_ms()) / 1000) > 0:
        return seconds
    if _claim(mail):
        _attempt(mail)
    return 0


def waiting() -> QuerySet[Mail]:
    return Mail.objects.filter(due_ms__isnull=False).order_by("due_ms", "pk")


@write_transaction()
def _claim(mail: Mail) -> bool:
    retry = now_ms() + 1000 * RETRY_SECONDS[mail.attempts] if mail.attempts < len(RETRY_SECONDS) else None
    return bool(waiting().filter(pk=mail.pk, attempts=mail.attempts).update(due_ms=retry, attempts=F("attempts") + 1))


def _attempt(mail: Mail) -> None:
    row, outcome = Mail.objects.filter(pk=mail.pk), {"due_ms": None, "error": ""}
    try:
        if written := _write(mail):
            mailer.send(mail.user.email, *written, id=mail.eid)
    except mailer.NotSent as refusal:
        logger.warning("The mail %s was not sent: %s", mail.eid, refusal)
        outcome = {"error": str(refusal), **({"due_ms": None} if refusal.is_final else {})}
    with write_transaction():
        row.update(**outcome)


def _write(mail: Mail) -> tuple[str, str] | None:
    """Return the subject and the text, unless the user may no longer have them."""
    user, message = mail.user, mail.message
    if message is None:
        return _reset_mail(user) if recovery.may_reset(user) else None
    if not user.email or not selectors.may_hear(user, message.project, message.topic):
        return None
    parts = [
        message.title,
        "\n".join(message.lines),
        public_url(message.project, message.page),
        f"-- \nChoose what you get: {settings.PUBLIC_URL}/users/notifications/settings",
    ]
    return f"[{message.project.path}] {message.title}", "\n\n".join(filter(None, parts))


def _reset_mail(user: User) -> tuple[str, str]:
    link = f"{settings.PUBLIC_URL}/users/password/new?{urlencode({'secret': recovery.reset_secret(user)})}"
    return (
        "Reset your Shortlist password",
        f"Someone asked for a new password for {user.username}. This link sets one, within an hour:\n\n{link}\n\n"
        "If that was not you, do nothing, and your password stays as it is.",
    )
