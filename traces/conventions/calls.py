"""What a span says about a call to a model: which one, whose, the tokens, and the cost if the client knows it."""

from collections.abc import Mapping
from typing import Any

from traces import records, values
from traces.conventions.lookup import first

_NAMES = {
    records.MODEL: (
        *("llm.response.model_name", "llm.model_name", "llm.request.model_name", "embedding.model_name"),
        *("gen_ai.response.model", "gen_ai.request.model", "ai.model.id", "langfuse.observation.model.name"),
    ),
    records.PROVIDER: ("llm.provider", "gen_ai.provider.name", "gen_ai.system", "llm.system"),
}
_TOKENS = {
    "input_tokens": (
        *("llm.token_count.prompt", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        *("usage.prompt_tokens", "llm.usage.prompt_tokens"),
    ),
    "output_tokens": (
        *("llm.token_count.completion", "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        *("usage.completion_tokens", "llm.usage.completion_tokens"),
    ),
    "total_tokens": (
        *("llm.token_count.total", "gen_ai.usage.total_tokens", "llm.usage.total_tokens", "usage.total_tokens"),
    ),
    "cache_read_input_tokens": (
        *("llm.token_count.prompt_details.cache_read", "gen_ai.usage.cache_read.input_tokens"),
        "gen_ai.usage.cache_read_input_tokens",
    ),
    "cache_creation_input_tokens": (
        *("llm.token_count.prompt_details.cache_write", "gen_ai.usage.cache_write.input_tokens"),
        *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
    ),
}
_CLAUDE_CODE_CALLS = ("llm_request", "claude_code.llm_request")
_CLAUDE_CODE_TOKENS = {
    "input_tokens": ("input_tokens",),
    "output_tokens": ("output_tokens",),
    "cache_read_input_tokens": ("cache_read_tokens",),
    "cache_creation_input_tokens": ("cache_creation_tokens",),
}
_EMBEDDING_TOKENS = {"input_tokens": ("prompt_tokens",), "total_tokens": ("total_tokens",)}
_COSTS = {
    "input_cost": ("llm.cost.prompt", "gen_ai.usage.input_cost"),
    "output_cost": ("llm.cost.completion", "gen_ai.usage.output_cost"),
    "total_cost": ("llm.cost.total", "gen_ai.usage.cost"),
}

TOKEN_KEYS = frozenset(key for table in (_TOKENS, _CLAUDE_CODE_TOKENS) for keys in table.values() for key in keys)
"""Every attribute in which another library counts tokens."""
_NUMBER_KEYS = TOKEN_KEYS.union(*_COSTS.values())


def read(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the model, provider, tokens and cost that these attributes give under other names than MLflow's."""
    found: dict[str, Any] = {
        key: name for key, keys in _NAMES.items() if isinstance(name := first(attributes, keys), str)
    }
    for key in records.INPUTS, records.OUTPUTS:
        if isinstance(body := attributes.get(key), dict) and isinstance(body.get("model"), str):
            found.setdefault(records.MODEL, body["model"])
    if not _NUMBER_KEYS.isdisjoint(attributes):
        found[records.USAGE] = _usage(attributes)
        found[records.COST] = records.as_cost(_numbers(attributes, _COSTS))
    elif attributes.get(records.TYPE) == "EMBEDDING":
        found[records.USAGE] = _usage_in_reply(attributes.get(records.OUTPUTS))
    return {key: value for key, value in found.items() if value}


def _usage(attributes: Mapping[str, Any]) -> dict[str, int]:
    if attributes.get("span.type") in _CLAUDE_CODE_CALLS and (usage := _counts(attributes, _CLAUDE_CODE_TOKENS)):
        # Its input is without the cached tokens.
        usage["input_tokens"] = sum(count for name, count in usage.items() if name != "output_tokens")
    else:
        usage = _counts(attributes, _TOKENS)
    if parts := [usage[name] for name in ("input_tokens", "output_tokens") if name in usage]:
        usage.setdefault("total_tokens", sum(parts))
    return usage if "total_tokens" in usage else {}


def _usage_in_reply(reply: Any) -> dict[str, int]:
    """Return the tokens in OpenAI's reply with embeddings, which MLflow's autolog keeps but does not count."""
    usage = reply.get("usage") if isinstance(reply, dict) else None
    return _counts(usage, _EMBEDDING_TOKENS) if isinstance(usage, dict) else {}


def _counts(attributes: Mapping[str, Any], table: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    return {name: int(number) for name, number in _numbers(attributes, table).items() if number == int(number)}


def _numbers(attributes: Mapping[str, Any], table: Mapping[str, tuple[str, ...]]) -> dict[str, float]:
    found = {name: first(attributes, keys) for name, keys in table.items()}
    spelled = {
        name: values.decode_if_json(text) for name, text in found.items() if isinstance(text, str) and len(text) < 30
    }
    return values.amounts_in(found | spelled)
