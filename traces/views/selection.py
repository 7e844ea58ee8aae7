"""The rows that were ticked in a list, for the form that acts on them."""

from django.http import HttpRequest

from protocol.errors import InvalidParameter
from web.pages import PAGE_SIZE

MAX_LISTED = 8


def selected_ids(request: HttpRequest, noun: str) -> set[str]:
    """Return the ids that `c` names in the query string. `noun` is what they are of, in the plural."""
    if not 0 < len(asked := set(request.GET.getlist("c"))) <= PAGE_SIZE:
        raise InvalidParameter(f"Select from 1 to {PAGE_SIZE} {noun} first.")
    return asked


def abridged(lines: list[str]) -> list[str]:
    """Return the first of these lines, and one that counts the rest."""
    rest = len(lines) - MAX_LISTED
    return [*lines[:MAX_LISTED], f"and {rest} more"] if rest > 1 else lines
