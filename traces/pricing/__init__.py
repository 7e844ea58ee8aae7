"""What a call to a model cost, in US dollars: by the project's own price, or else by the public one."""

import re
from typing import Any

from database.locks import transaction_lock
from database.statements import fetch, placeholders
from protocol import limits
from traces import records
from traces.pricing import public
from traces.pricing.tokens import Tokens

OWN, PUBLIC = "project", "genai-prices"
"""The values of a span's `records.COST_SOURCE`."""

_DATE = re.compile(r"[-@]20[0-9]{2}-?[0-9]{2}-?[0-9]{2}$")
_NO_TOKENS = Tokens(0, 0, 0, 0, 0)


class PriceList:
    """A project's prices, for one transaction. It reads those that it needs, and then none changes until the commit."""

    def __init__(self, project_id: int) -> None:
        self._project_id = project_id
        self._own: dict[tuple[str, str], tuple[Any, ...] | None] = {}

    def estimate(self, span: records.Span) -> dict[str, Any]:
        """Return the attributes with the span's cost and its source, or none if the cost is unknown."""
        model, provider = (_as_name(span.attributes.get(key)) for key in (records.MODEL, records.PROVIDER))
        tokens = Tokens.of(span)
        # An agent reports the tokens of a whole run, which may have used several models.
        if span.type == "AGENT" or not model or not (tokens or span.uses_tokens):
            return {}
        if own := self._own_price(model, provider):
            # A model that costs nothing needs no count.
            cost = _own_cost(tokens or _NO_TOKENS, *own) if tokens or not any(own) else None
        else:
            cost = public.cost(model, provider, tokens, span.start_ns) if tokens else None
        return {records.COST: cost, records.COST_SOURCE: OWN if own else PUBLIC} if cost else {}

    def _own_price(self, model: str, provider: str) -> tuple[Any, ...] | None:
        if not self._own:
            lock_prices(self._project_id, shared=True)
        if (model, provider) not in self._own:
            names = price_names(model)
            rows = fetch(
                "SELECT model, provider, input, output, cache_read, cache_write FROM traces_price "
                f"WHERE project_id = %s AND model IN ({placeholders(names)})",
                [self._project_id, *names],
                prepare=True,
            )
            rates = {row[:2]: row[2:] for row in rows}
            fitting = ((name, seller) for name in names for seller in (provider, ""))
            self._own[model, provider] = next((rates[key] for key in fitting if key in rates), None)
        return self._own[model, provider]


def lock_prices(project_id: int, *, shared: bool = False) -> None:
    """Lock a project's prices. A change waits for spans that are being priced, or its repricing could miss them."""
    transaction_lock(f"prices-{project_id}", shared=shared)


def price_names(model: Any) -> list[str]:
    """Return the names whose own price applies to a model, best first: its own, without a date, without a prefix."""
    name = _as_name(model)
    bare = name.rpartition("/")[2]
    return list(dict.fromkeys([name, _DATE.sub("", name), bare, _DATE.sub("", bare)]))


def _as_name(value: Any) -> str:
    is_name = isinstance(value, str) and len(value) <= limits.KEY and value.isprintable()
    return str(value).strip().lower() if is_name else ""


def _own_cost(
    tokens: Tokens, input: float, output: float, cache_read: float | None, cache_write: float | None
) -> dict[str, float]:
    input_cost = (
        (tokens.input - tokens.cache_read - tokens.cache_write) * input
        + tokens.cache_read * (input if cache_read is None else cache_read)
        + tokens.cache_write * (input if cache_write is None else cache_write)
    )
    return records.as_cost({"input_cost": input_cost / 1e6, "output_cost": tokens.output * output / 1e6})
