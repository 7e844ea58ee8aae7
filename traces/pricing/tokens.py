"""A call's tokens, split as providers bill them."""

from typing import NamedTuple, Self

from traces import records, values

# Their reasoning is billed as output, but shows only in the total.
_THINK_APART = ("gemini", "grok")


class Tokens(NamedTuple):
    input: float
    """With those that were read from the cache, or written to it."""
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    """Those of `cache_write` that are kept for an hour."""

    @classmethod
    def of(cls, span: records.Span) -> Self | None:
        """Return the span's tokens, or None if it has none, or does not say how many were input."""
        usage = values.amounts_in(span.attributes.get(records.USAGE))
        # An embedding's tokens are all input.
        given = usage.get("input_tokens", usage.get("total_tokens", 0) if span.type == "EMBEDDING" else 0)
        output = usage.get("output_tokens", 0)
        is_split = span.type == "EMBEDDING" or usage.keys() >= {"input_tokens", "output_tokens"}
        if not is_split and usage.get("total_tokens", 0) > given + output:
            return None
        read, write = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
        # Some libraries count cached tokens apart, as Anthropic does. That shows in the total, or in too little input.
        if given < read + write or usage.get("total_tokens") == given + read + write + output:
            given += read + write
        if any(name in str(span.attributes.get(records.MODEL)) for name in _THINK_APART):
            output = max(output, usage.get("total_tokens", 0) - given)
        for_an_hour = min(write, usage.get("cache_creation_input_tokens_above_1hr", 0))
        return cls(given, output, read, write, for_an_hour) if given or output else None
