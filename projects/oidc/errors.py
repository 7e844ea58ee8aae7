"""How a question to the provider ends without a profile. A fault must never be taken for a refusal."""

from protocol.errors import PermissionDenied, Unavailable


class ProviderFault(Unavailable):
    """The provider is down, is set up wrongly, or gave an answer that cannot be trusted. It says nothing of anyone."""


class AnswerLost(ProviderFault):
    """No answer came, though the provider may have acted on the question."""


class GrantRefused(PermissionDenied):
    """The provider says that a code or a refresh token is no longer good."""


class GrantExpired(GrantRefused):
    """The provider gives age as its reason, which says nothing of the person."""
