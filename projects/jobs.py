"""The background work of single sign-on. Without a provider there is none, and no thread for it."""

from django.conf import settings

from jobs.registry import JOBS, job
from projects.services import rechecks


def recheck_identities() -> None:
    rechecks.recheck_due(JOBS["recheck_identities"].stopping)


if settings.OIDC_ISSUER:
    job(every=60)(recheck_identities)
