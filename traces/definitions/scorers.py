"""What a stored scorer may hold. The server reads it as plain JSON, and never builds or runs the scorer.

Whoever loads a scorer does build it, with their own keys for the model. So one that would run its author's code, or
send those keys elsewhere, is not stored. `mlflow server` refuses the same by default.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from traces import values

# LiteLLM's and the providers' options that say where a request goes.
_DESTINATIONS = frozenset(
    [
        *("api_base", "base_url", "model_list", "fallbacks", "custom_llm_provider"),
        *("aws_bedrock_runtime_endpoint", "aws_sts_endpoint", "sagemaker_base_url", "gigachat_auth_url"),
    ]
)
# These become part of a host's name.
_REGIONS = frozenset(["aws_region_name", "vertex_location", "vertex_ai_location"])
_REGION = re.compile("[a-z0-9-]*")
_OWN_MODULE = re.compile(r"mlflow\.genai\.scorers\.(?:ragas|deepeval|trulens|phoenix)(?:\.\w+)*")
_KINDS = {
    "instructions_judge_pydantic_data": "Judge",
    "memory_augmented_judge_data": "Judge with memory",
    "third_party_scorer_data": "Third party",
    "ensemble_scorer_data": "Ensemble",
}


class Summary(NamedTuple):
    """What a page says about a scorer. Its other settings may hold a key for the model."""

    kind: str
    model: str
    description: str
    instructions: str


def check_definition(definition: str) -> str:
    """Return a scorer's JSON, unless it is unsafe to load."""
    limits.check_text("serialized_scorer", definition, limits.SCORER)
    if not isinstance(parsed := values.from_json("serialized_scorer", definition), dict):
        raise InvalidParameter("serialized_scorer must be a JSON object.")
    values.check_depth("serialized_scorer", parsed)
    for key, value in _settings(parsed):
        if value is not None and (reason := _why_refused(key, value)):
            raise InvalidParameter(f"This scorer cannot be stored: {reason}")
    return definition


def summarize(definition: str) -> Summary:
    parsed = values.decode_if_json(definition)
    settings: dict[str, str] = {}
    for key, value in _settings(parsed):
        texts = value if isinstance(value, list) else [value]
        if value and all(isinstance(each, str) for each in texts):
            settings.setdefault(key, values.truncate("\n".join(texts), limits.VALUE))
    kind = next((name for key, name in _KINDS.items() if parsed.get(key)), settings.get("builtin_scorer_class", ""))
    instructions = settings.get("guidelines") or settings.get("instructions", "")
    return Summary(kind, settings.get("model", ""), settings.get("description", ""), instructions)


def _why_refused(key: str, value: Any) -> str | None:
    if key == "call_source":
        return (
            "it holds code, which would run on the machine of whoever loads it. Keep a function with @scorer in your "
            "repository, and pass it to mlflow.genai.evaluate. Built-in scorers and those of make_judge can be stored."
        )
    if key in _DESTINATIONS:
        return f"'{key}' chooses where its requests go, and with them the keys of whoever runs it."
    if key in _REGIONS and not (isinstance(value, str) and _REGION.fullmatch(value)):
        return f"'{key}' must contain only lowercase letters, digits, and hyphens."
    if key in ("inference_params", "kwargs", "third_party_scorer_data") and not isinstance(value, dict):
        return f"'{key}' must be a JSON object."
    if key == "third_party_scorer_data" and not _OWN_MODULE.fullmatch(str(value.get("module"))):
        return f"loading it would import {shorten(ascii(value.get('module')), 80)}, which is not a scorer of MLflow."
    if key == "model" and isinstance(value, str) and value.startswith("gateway:/"):
        return "its model is an endpoint of the AI gateway, which Shortlist does not serve. Name a provider's model."
    return None


def _settings(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each name with its value, at any depth, since scorers hold scorers. `dict()` also takes lists of pairs."""
    if isinstance(value, dict):
        yield from value.items()
        for each in value.values():
            yield from _settings(each)
    elif isinstance(value, list):
        for each in value:
            if isinstance(each, list) and len(each) == 2 and isinstance(each[0], str):
                yield each[0], each[1]
            yield from _settings(each)
