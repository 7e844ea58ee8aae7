"""Reads the tokens and the cost that are stored with a trace. Lists, the overview and comparisons all go by this."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from database.statements import batches
from protocol import limits
from traces import records, sql, values

TOKEN_KINDS = (
    *("input_tokens", "output_tokens", "total_tokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
)
ALL_TOKENS = "all"
"""One more kind: the total that was reported, or else the input and the output together."""

_METADATA = (records.TRACE_USAGE, records.TRACE_COST, records.UNPRICED_CALLS, records.TOKENLESS_CALLS)


class Usage(NamedTuple):
    """What a trace used, in all or of one model."""

    tokens: Mapping[str, float]
    cost: float | None
    lacks_tokens: bool = False
    """Whether some call is missing from the tokens."""
    lacks_cost: bool = False
    """Whether some call is missing from the cost."""


NO_USAGE = Usage({}, None)


def usage_by_trace(trace_pks: Collection[int]) -> dict[int, Usage]:
    """Return what each of these traces used, by its primary key."""
    metadata: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for batch in batches(list(trace_pks)):
        for pk, key, text in sql.read_metadata(batch, _METADATA):
            metadata[pk][key] = text
    return {pk: _usage_in(metadata[pk]) for pk in trace_pks}


def tokens_in(text: str | None) -> dict[str, float]:
    """Return the counts in a stored token usage, by their kinds."""
    tokens = values.amounts_in(text)
    for other in tokens.keys() - TOKEN_KINDS:
        del tokens[other]
    if tokens:
        tokens[ALL_TOKENS] = tokens.get("total_tokens", tokens.get("input_tokens", 0) + tokens.get("output_tokens", 0))
    return tokens


def amounts_of_cost(cost: Any) -> dict[str, float]:
    """Return the amounts in a cost, or in its JSON. A bare number is its total."""
    if amounts := values.amounts_in(cost):
        return amounts
    is_json = isinstance(cost, str) and len(cost) <= limits.VALUE
    return values.amounts_in({"total_cost": values.decode(cost) if is_json else cost})


def total_cost_in(text: str | None) -> float | None:
    """Return the total of a stored cost, which may have its parts alone."""
    amounts = amounts_of_cost(text)
    return amounts["total_cost"] if "total_cost" in amounts else records.as_cost(amounts).get("total_cost")


def _usage_in(metadata: Mapping[str, str]) -> Usage:
    tokens, cost = tokens_in(metadata.get(records.TRACE_USAGE)), total_cost_in(metadata.get(records.TRACE_COST))
    # No call is marked where the client gave the tokens of the whole trace, or before stored traces are priced.
    lacks_cost = records.UNPRICED_CALLS in metadata or (cost is None and records.TRACE_USAGE in metadata)
    return Usage(tokens, cost, records.TOKENLESS_CALLS in metadata, lacks_cost)
