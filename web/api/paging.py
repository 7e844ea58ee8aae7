"""Pages of results, and the tokens that lead to the next one.

A token holds a position, so a row that stays in place comes once, whatever is written between two pages. It is signed
for one list in one order, and is refused by any other.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import msgspec
from django.core import signing
from django.db.models import Model, QuerySet

from database.keyset import Keyset, Position, PositionLost
from projects.actors import Actor
from protocol.errors import InvalidParameter, invalid_value

Row = TypeVar("Row", bound=Model)
Content = TypeVar("Content")


class Paged(Protocol):
    """A request for a page. It may also have an `order_by`."""

    page_token: str


def page_size(max_results: int | None, *, default: int, maximum: int) -> int:
    """Return the size that the client asked for, or the default. Refuse one that is out of range."""
    if max_results is None:
        return default
    if not 0 < max_results <= maximum:
        rule = "a positive integer" if max_results < 1 else f"at most {maximum}"
        raise InvalidParameter(f"Invalid value {max_results} for parameter 'max_results' supplied. It must be {rule}")
    return max_results


def page(actor: Actor, rows: QuerySet[Row], size: int, request: Paged) -> tuple[list[Row], str | None]:
    """Return the page that the request's token leads to, and the token of the next one, if there is one."""
    keyset = Keyset(rows)
    return _page(actor, keyset, size, request, lambda row: [getattr(row, key.name) for key in keyset.keys])


def page_of_ids(actor: Actor, rows: QuerySet[Any], size: int, request: Paged) -> tuple[list[int], str | None]:
    """Like `page`, but return the rows' primary keys."""
    keyset = Keyset(rows.values_list("pk"))
    found, token = _page(actor, keyset, size, request, lambda row: row[1:])
    return [row[0] for row in found], token


def make_token(scope: Sequence[object], position: object) -> str:
    """Return a token for a position. `scope` names the list, and its order."""
    return _signer(scope).sign(signing.b64_encode(msgspec.msgpack.encode(position)).decode())


def read_token(scope: Sequence[object], token: str, shape: type[Content]) -> Content:
    """Return the position in a token. Refuse one that was not made for this scope."""
    try:
        return msgspec.msgpack.decode(signing.b64_decode(_signer(scope).unsign(token).encode()), type=shape)
    except (signing.BadSignature, msgspec.DecodeError):
        reason = "Invalid page token. Pass one that this route returned, in this project and with the same order_by."
        raise invalid_value("page_token", token, reason) from None


def _page(
    actor: Actor, keyset: Keyset, size: int, request: Paged, values_of: Callable[[Any], Sequence[Any]]
) -> tuple[list[Any], str | None]:
    rows = keyset.rows
    scope = [actor.project.pk, rows.model._meta.db_table, keyset.keys, getattr(request, "order_by", [])]
    if request.page_token:
        try:
            rows = keyset.after(read_token(scope, request.page_token, Position))
        except PositionLost:
            reason = "The rows around it were deleted or changed, and its place is lost. Start from the first page."
            raise invalid_value("page_token", request.page_token, reason) from None
    found = list(rows[: size + 1])
    if len(found) <= size:
        return found, None
    return found[:size], make_token(scope, keyset.position(values_of(found[size - 1])))


def _signer(scope: Sequence[object]) -> signing.Signer:
    return signing.Signer(sep=".", salt=f"page token {msgspec.json.encode(scope).decode()}")
