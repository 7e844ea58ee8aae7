"""The shapes and values that many of MLflow's requests and replies share."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from protocol import limits
from protocol.errors import InvalidParameter, invalid_value, shorten

Reply = dict[str, Any]

SPELLED_NUMBERS: dict[float | None, str] = {None: "NaN", math.inf: "Infinity", -math.inf: "-Infinity"}
"""JSON lacks these, and protobuf spells them as text. NaN equals nothing, so None stands for it."""

Required = Annotated[str, Meta(min_length=1)]
"""As in MLflow, an empty required field counts as missing."""
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Id = Required | int
"""`experiment_id` and `version` are text, but GitLab's clients send them as numbers."""
Ids = Annotated[list[Id], Meta(max_length=limits.LIST_ITEMS)]


class Pair(Struct, gc=False):
    key: Required
    value: str = ""


Pairs = Annotated[list[Pair], Meta(max_length=limits.LIST_ITEMS)]


class Search(Struct, kw_only=True):
    filter: str = ""
    order_by: list[str] = []
    max_results: int | None = None
    page_token: str = ""


def enum_name(field: str, value: str | int, names: Sequence[str], *, first: int = 1) -> str:
    """Return the name of an enum's member, given by name or by number. MLflow's older enums count from 1."""
    for number, name in enumerate(names, first):
        if str(value).upper() in (name, str(number)):
            return name
    raise invalid_value(field, value, f"It must be one of {', '.join(names)}.")


def as_tags(pairs: Iterable[Pair]) -> dict[str, str]:
    """Convert pairs to a dict. Of two with one key, the later wins."""
    return {pair.key: pair.value for pair in pairs}


def as_params(pairs: Sequence[Pair]) -> dict[str, str]:
    """Convert pairs to a dict, and refuse two with one key."""
    params = as_tags(pairs)
    if len(params) < len(pairs):
        twice = [key for key, count in Counter(pair.key for pair in pairs).items() if count > 1]
        raise InvalidParameter(
            f"Duplicate parameter keys have been submitted: {shorten(twice)}. "
            "Please ensure the request contains only one param value per param key."
        )
    return params


def wire_pairs(rows: Iterable[Any]) -> list[Pair]:
    """Convert stored tags or params to MLflow's pairs."""
    return [Pair(row.key, row.value) for row in rows]


def reply(**fields: Any) -> Reply:
    """Build a message as MLflow writes it: without its unset fields and empty lists."""
    return {name: value for name, value in fields.items() if value is not None and value != []}
