"""Every way in which Shortlist says no. Each class is one of MLflow's error codes with its HTTP status."""

import json
from typing import NamedTuple, Self


class FieldError(NamedTuple):
    """Which input a refusal is about, and what a form says beside it. The API keeps MLflow's wording."""

    field: str
    value: object
    advice: str


class Refusal(Exception):
    """The base of every expected error. The API, the pages and the commands all show its message to the user."""

    status = 400
    code: str | None = "BAD_REQUEST"
    field_error: FieldError | None = None
    _page_text = ""

    @property
    def page_text(self) -> str:
        """What a page says about it."""
        return self._page_text or str(self)

    def on_pages(self, text: str) -> Self:
        """Give the pages plain words in place of the API's, and return the refusal."""
        self._page_text = text
        return self

    def about(self, field: str, value: object = None, advice: str = "") -> Self:
        """Name the input to change, and return the refusal. Without `advice`, a form shows the message itself."""
        self.field_error = FieldError(field, value, advice or str(self))
        return self


class BadRequest(Refusal):
    pass


class InvalidParameter(Refusal):
    code = "INVALID_PARAMETER_VALUE"


class QuotaExceeded(Refusal):
    # Clients repeat a 429 or a 5xx, and proxies put their own page in place of a 413.
    code = "RESOURCE_EXHAUSTED"


class AlreadyExists(Refusal):
    code = "RESOURCE_ALREADY_EXISTS"


class Unauthorized(Refusal):
    # gitlab-mlops recognises this error by its text, and only if it has no code.
    status, code = 401, None

    def __init__(self, reason: str = "") -> None:
        super().__init__(f"401 Unauthorized: {reason}" if reason else "401 Unauthorized")


class PermissionDenied(Refusal):
    status, code = 403, "PERMISSION_DENIED"


class NotFound(Refusal):
    status, code = 404, "RESOURCE_DOES_NOT_EXIST"


class EndpointNotFound(NotFound):
    code = "ENDPOINT_NOT_FOUND"


class MethodNotAllowed(Refusal):
    status = 405


class Conflict(Refusal):
    status, code = 409, "RESOURCE_CONFLICT"


class RangeNotSatisfiable(InvalidParameter):
    status = 416


class TooManyRequests(Refusal):
    status, code = 429, "REQUEST_LIMIT_EXCEEDED"


class InternalError(Refusal):
    status, code = 500, "INTERNAL_ERROR"


class Unsupported(Refusal):
    status, code = 501, "NOT_IMPLEMENTED"


class Unavailable(Refusal):
    status, code = 503, "TEMPORARILY_UNAVAILABLE"


# Users' code matches on MLflow's wording, so these two keep it.


def missing_value(name: str) -> InvalidParameter:
    return InvalidParameter(f"Missing value for required parameter '{name}'.").about(name, advice="Fill this in.")


def invalid_value(name: str, value: object, reason: str) -> InvalidParameter:
    shown = shorten(json.dumps(value, separators=(",", ":")))
    refusal = InvalidParameter(f"Invalid value {shown} for parameter '{name}' supplied: {reason}")
    return refusal.about(name, value, reason)


def in_trash(thing: str, deleted_by: str = "") -> str:
    """Return what a page says to someone who tries to change a deleted thing."""
    where = f"was moved to the trash by {deleted_by}" if deleted_by else "is in the trash"
    return f"{shorten(thing, 120)} {where}, so nothing was changed. Restore it first, under Settings > Trash."


def shorten(text: object, limit: int = 300) -> str:
    """Cut a client's value to a length that suits a message."""
    whole = str(text)
    return whole if len(whole) <= limit else f"{whole[:limit]}..."
