"""Asks the provider, by each person's refresh token, whether it still vouches for them and which groups they are in.

Only a refusal of the token is a no. After any other failure, their last confirmation stands until it is too old.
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
from projects.oidc.errors import GrantRefused, ProviderFault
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
    _update(identity, checked_at=timezone.now())
    if (refresh_token := decrypt(identity.refresh_token)) is None:
        problem = "The secret key has changed since their last sign-in, so the provider cannot be asked."
        _update(identity, refresh_token="", problem=problem)
        return problem
    try:
        tokens = provider.refresh(refresh_token)
        # Before anything else can fail: the old one may be spent.
        successor = encrypt(str(tokens.get("refresh_token") or refresh_token))
        if not _update(identity, refresh_token=successor):
            return ""
        identity.refresh_token = successor
        profile = provider.describe(identity.subject, tokens, needs_id_token=identity.needs_id_token)
        with write_transaction():
            if current := _lock_unchanged(identity):
                identities.apply_profile(current, profile)
    except GrantRefused:
        with write_transaction():
            if current := _lock_unchanged(identity):
                current.refresh_token = current.problem = ""
                identities.save_verdict(current, Pause.REFUSED)
    except ProviderFault as fault:
        _update(identity, problem=str(fault))
        return str(fault)
    return ""


@write_transaction()
def _update(identity: Identity, **fields: object) -> bool:
    """Change the row, unless a sign-in has brought a newer refresh token. Then the old one's fate means nothing."""
    return Identity.objects.filter(pk=identity.pk, refresh_token=identity.refresh_token).update(**fields) > 0


def _lock_unchanged(identity: Identity) -> Identity | None:
    return identities.lock(Identity.objects.filter(pk=identity.pk, refresh_token=identity.refresh_token))
