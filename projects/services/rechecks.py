"""Asks the provider, by each person's refresh token, whether it still vouches for them and which groups they are in.

A refusal of the token is a no, unless the token is known to have expired or may have been used up. After any other
failure, their last confirmation stands until it is too old.
"""

import logging
import threading
from collections import Counter
from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from database.transactions import write_transaction
from projects.models import Identity, Pause
from projects.oidc.encryption import decrypt, encrypt
from projects.oidc.errors import AnswerLost, GrantExpired, GrantRefused, ProviderFault
from projects.services import identities

if TYPE_CHECKING:
    from projects.oidc.provider import Provider

INTERVAL = timedelta(minutes=10)

logger = logging.getLogger("shortlist.sign_on")


def recheck_due(stopping: threading.Event) -> None:
    """Ask about everyone who was last asked about more than INTERVAL ago."""
    if not _due().exists():
        return
    from projects.oidc.provider import Provider

    try:
        provider = Provider(is_for_job=True)
    except ProviderFault as fault:
        with write_transaction():
            problems = Counter({str(fault): _due().update(checked_at=timezone.now(), problem=str(fault))})
    else:
        problems = Counter()
        # Each is read just before its turn, since a sign-in or a deactivation may have come between.
        started = timezone.now()
        while not stopping.is_set() and (identity := _due().filter(checked_at__lt=started - INTERVAL).first()):
            if problem := _recheck(provider, identity):
                problems[problem] += 1
    for problem, count in problems.items():
        logger.warning("Accounts that could not be checked: %s. %s", count, problem)


@write_transaction()
def forget_after_restore() -> None:
    """Drop the refresh tokens. Many work only once, so a copy that used them would lock the original's people out."""
    Identity.objects.update(refresh_token="")


def _due() -> QuerySet[Identity]:
    found = Identity.objects.filter(issuer=settings.OIDC_ISSUER, user__is_active=True).exclude(refresh_token="")
    return found.filter(checked_at__lt=timezone.now() - INTERVAL).order_by("checked_at", "pk")


def _recheck(provider: "Provider", identity: Identity) -> str:
    """Ask about one person, and return what kept the answer from counting, if anything."""
    if not _claim(identity):
        return ""
    if (refresh_token := decrypt(identity.refresh_token)) is None:
        return _stop_asking(identity, "The secret key or the client id has changed since their last sign-in")
    try:
        tokens = provider.refresh(refresh_token)
    except GrantRefused as refusal:
        return _follow_refusal(identity, refusal)
    except ProviderFault as fault:
        _update(identity, problem=str(fault), may_be_spent=identity.may_be_spent or isinstance(fault, AnswerLost))
        return str(fault)
    # Before anything else can fail: the old one may be spent.
    successor = encrypt(str(tokens.get("refresh_token") or refresh_token))
    if not _update(identity, refresh_token=successor, may_be_spent=False):
        return ""
    identity.refresh_token = successor
    try:
        profile = provider.describe(identity.subject, tokens, needs_id_token=identity.needs_id_token)
        with write_transaction():
            if current := _lock_unchanged(identity):
                identities.apply_profile(current, profile)
    except ProviderFault as fault:
        _update(identity, problem=str(fault))
        return str(fault)
    return ""


@write_transaction()
def _claim(identity: Identity) -> bool:
    """Note that the refresh token is on its way, so that a crash leaves a trace. Only one node gets True."""
    unasked = Identity.objects.filter(pk=identity.pk, checked_at=identity.checked_at)
    return unasked.update(checked_at=timezone.now(), may_be_spent=True) > 0


def _follow_refusal(identity: Identity, refusal: GrantRefused) -> str:
    """Pause the account, unless the refusal is about the token alone. Then return why it does not count."""
    if isinstance(refusal, GrantExpired):
        return _stop_asking(identity, "Their sign-in at the provider has expired")
    if identity.may_be_spent:
        return _stop_asking(identity, "Their refresh token was refused, and an unanswered check may have used it up")
    with write_transaction():
        if current := _lock_unchanged(identity):
            current.refresh_token, current.problem, current.may_be_spent = "", "", False
            identities.save_verdict(current, Pause.REFUSED)
    return ""


def _stop_asking(identity: Identity, reason: str) -> str:
    problem = f"{reason}, so the provider cannot be asked until they sign in again."
    _update(identity, refresh_token="", may_be_spent=False, problem=problem)
    return problem


@write_transaction()
def _update(identity: Identity, **fields: object) -> bool:
    """Change the row, unless a sign-in has brought a newer refresh token. Then the old one's fate means nothing."""
    return Identity.objects.filter(pk=identity.pk, refresh_token=identity.refresh_token).update(**fields) > 0


def _lock_unchanged(identity: Identity) -> Identity | None:
    return identities.lock_identity(Identity.objects.filter(pk=identity.pk, refresh_token=identity.refresh_token))
