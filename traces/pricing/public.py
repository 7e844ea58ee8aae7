"""Providers' public prices, from the list that comes with the package genai-prices. Its updater is never started.

The package is imported with the first call that needs it, since it takes 16 MB.
"""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from traces import records
from traces.pricing.tokens import Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# The list does not know these names, or takes them for OpenAI's own service.
_PROVIDER_IDS = {
    **dict.fromkeys(
        ("azure.ai.inference", "azure.ai.openai", "az.ai.inference", "az.ai.openai", "azure_openai"), "azure"
    ),
    "gcp.gen_ai": "google",
    "x_ai": "x-ai",
    "fireworks_ai": "fireworks",
}
# Nobody can run these on a machine of their own, so whatever passed the call on, their maker billed it.
_CLOSED_MODELS = (
    *("gpt-3", "gpt-4", "gpt-5", "gpt-6", "ft:gpt-", "o1", "o3", "o4", "text-embedding-"),
    *("claude", "gemini", "grok"),
)
# A size or a tag, as in Ollama's `deepseek-r1:7b`. The list goes by a name's start, and would give the maker's price.
_OPEN_WEIGHTS = re.compile(r"[0-9]b\b|:[a-z]")
# Their names of models say who hosts them.
_HOSTS = ("aws", "cloudflare", "databricks", "fireworks")


def cost(model: str, provider: str, tokens: Tokens, start_ns: int) -> dict[str, float] | None:
    """Return what the tokens cost at that time, or None if the list has no price for them. Names are in lower case."""
    from genai_prices import Usage

    if not (found := _find(model, provider)):
        return None
    price = found.get_prices(datetime.fromtimestamp(start_ns // 10**9, UTC))
    if found.id.endswith(":free"):
        return records.as_cost({"input_cost": 0, "output_cost": 0})
    # The list gives 0 for what it has no rate for, such as the tokens of a model that is billed by the second.
    if price.input_mtok is None or (tokens.output and price.output_mtok is None):
        return None
    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read or None,
        cache_write_tokens=tokens.cache_write or None,
        cache_write_1h_tokens=tokens.cache_write_1h or None,
    )
    try:
        parts = price.calc_price(usage)
    except ValueError:
        # The counts contradict each other.
        return None
    input_cost, output_cost, total = parts["input_price"], parts["output_price"], parts["total_price"]
    return records.as_cost(
        {"input_cost": float(input_cost), "output_cost": float(output_cost), "total_cost": float(total)}
    )


# The package's own look-up would remember every name that clients ever sent.
@lru_cache(1024)
def _find(model: str, provider: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    providers = get_snapshot().providers
    attempts = [(model, provider)]
    if "/" in model:
        # As in `openai/gpt-4o`, which is how LiteLLM and routers name the provider.
        prefix, _, rest = model.partition("/")
        attempts.append((rest, prefix if provider in ("", "openai", "litellm") else provider))
    for name, named_provider in attempts:
        for seller in _sellers(name, named_provider, providers):
            if found := seller.find_model(name, all_providers=providers):
                return found
    return None


def _sellers(model: str, provider: str, providers: "list[Provider]") -> "list[Provider]":
    """Return those who may have billed a call, the likeliest first."""
    from genai_prices.data_snapshot import find_provider_by_id

    named = find_provider_by_id(providers, _PROVIDER_IDS.get(provider, provider))
    is_closed = model.startswith(_CLOSED_MODELS)
    # Instrumentation says `openai` of all that is called through that package.
    if provider not in ("", "openai") and not is_closed:
        return [named] if named else []
    guessed = [each for each in providers if each.model_match and each.model_match.is_match(model)]
    # The list does not tell these from a name alone, such as text-embedding-3-small or amazon.nova-pro-v1:0.
    usual = [find_provider_by_id(providers, name) for name in ("openai", "aws")]
    could_be_self_hosted = not is_closed and _OPEN_WEIGHTS.search(model)
    return [each for each in (named, *guessed, *usual) if each and (each.id in _HOSTS or not could_be_self_hosted)]
