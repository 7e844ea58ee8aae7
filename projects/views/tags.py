"""What templates know of the ways to sign in."""

from typing import Any

from django import template
from django.conf import settings

from projects.oidc.claims import provider_name

register = template.Library()


@register.simple_tag
def sign_on_settings() -> dict[str, Any]:
    return {
        "is_on": bool(settings.OIDC_ISSUER),
        "issuer": settings.OIDC_ISSUER,
        "name": provider_name(),
        "has_passwords": settings.PASSWORDS,
    }
