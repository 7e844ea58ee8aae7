"""Finds a value among a span's attributes, under any of its names."""

from collections.abc import Iterable, Mapping
from typing import Any

_EMPTY: tuple[Any, ...] = (None, "", [], {})


def first(attributes: Mapping[str, Any], keys: Iterable[str]) -> Any:
    """Return the value of the first of these keys that has one which is not empty, or None."""
    for key in keys:
        if key in attributes and attributes[key] not in _EMPTY:
            return attributes[key]
    return None


def below(attributes: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """Return the attributes whose keys begin with the prefix, without it."""
    return {key.removeprefix(prefix): value for key, value in attributes.items() if key.startswith(prefix)}
