"""Pages of results, and the opaque tokens that lead to the next one."""

import base64
from collections.abc import Iterable
from typing import Annotated, Protocol, TypeVar

import msgspec

from protocol.errors import InvalidParameter, invalid_value

Item = TypeVar("Item", covariant=True)
Position = TypeVar("Position")


class Sliceable(Protocol[Item]):
    def __getitem__(self, bounds: slice, /) -> Iterable[Item]: ...


class _Offset(msgspec.Struct):
    offset: Annotated[int, msgspec.Meta(ge=0, le=2**53)]


def page_size(max_results: int | None, *, default: int, maximum: int) -> int:
    """Return the size that the client asked for, or the default. Refuse one that is out of range."""
    if max_results is None:
        return default
    if not 0 < max_results <= maximum:
        rule = "a positive integer" if max_results < 1 else f"at most {maximum}"
        raise InvalidParameter(f"Invalid value {max_results} for parameter 'max_results' supplied. It must be {rule}")
    return max_results


def page(items: Sliceable[Item], size: int, token: str) -> tuple[list[Item], str | None]:
    """Return the page that `token` leads to, and the token of the next one, if there is one."""
    offset = read_token(token, _Offset).offset if token else 0
    found = list(items[offset : offset + size + 1])
    return found[:size], make_token(_Offset(offset + size)) if len(found) > size else None


def make_token(position: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(position)).decode()


def read_token(token: str, shape: type[Position]) -> Position:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(token), type=shape, strict=False)
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise invalid_value("page_token", token, "Invalid page token. Pass one that this route returned.") from None
