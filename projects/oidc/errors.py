"""The two ways in which a question to the provider ends without a profile. They must never be taken for each other."""

from protocol.errors import PermissionDenied, Unavailable


class ProviderFault(Unavailable):
    """The provider is down, is set up wrongly, or gave an answer that cannot be trusted. It says nothing of anyone."""


class GrantRefused(PermissionDenied):
    """The provider says that a code or a refresh token is no longer good."""
