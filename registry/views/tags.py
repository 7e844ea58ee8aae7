"""The template library `registry`: what the registry adds to the pages of the apps below it."""

from django import template
from django.db.models import QuerySet

from registry import selectors
from registry.models import Version
from tracking.models import Candidate

register = template.Library()

MAX_LISTED = 20


@register.filter
def registered_versions(candidate: Candidate) -> QuerySet[Version]:
    """Return the newest versions that came from the candidate."""
    versions = selectors.versions(candidate.project).filter(candidate=candidate)
    return versions.prefetch_related("aliases").order_by("-pk")[:MAX_LISTED]
