"""A span's type, in other libraries' words."""

from collections.abc import Mapping
from typing import Any

_KEYS = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "ai.operationId"),
    *("span.type", "entity.type", "lmnr.span.type", "langfuse.observation.type"),
)
_WORDS = {
    "LLM": (
        *("text_completion", "generate_content", "response", "generation", "llm_call", "cached"),
        *("llm_request", "claude_code.llm_request"),
        *("ai.generatetext", "ai.generatetext.dogenerate", "ai.streamtext", "ai.streamtext.dostream"),
        *("ai.generateobject", "ai.generateobject.dogenerate", "ai.streamobject", "ai.streamobject.dostream"),
    ),
    "CHAT_MODEL": ("chat",),
    "EMBEDDING": ("embeddings", "ai.embed", "ai.embed.doembed", "ai.embedmany", "ai.embedmany.doembed"),
    "TOOL": ("execute_tool", "tool_call", "ai.toolcall", "claude_code.tool"),
    "AGENT": ("create_agent", "invoke_agent", "agent_call", "executor", "interaction", "claude_code.interaction"),
    "CHAIN": ("default", "pipeline"),
    "EVALUATOR": ("evaluation", "human_evaluator"),
    "RETRIEVER": ("retrieval",),
    **dict.fromkeys(("RERANKER", "GUARDRAIL", "WORKFLOW", "TASK", "MEMORY"), ()),
}
_TYPES = {word: span_type for span_type, words in _WORDS.items() for word in (span_type.lower(), *words)}
# For spans that name no type, such as LiveKit's.
_TELLING_KEYS = {
    **dict.fromkeys(("gen_ai.request.model", "lk.retry_count"), "LLM"),
    "lk.function_tool.name": "TOOL",
    **dict.fromkeys(("lk.agent_name", "lk.instructions", "lk.generation_id"), "AGENT"),
}


def read(attributes: Mapping[str, Any]) -> str | None:
    """Return MLflow's name for the type of span that these attributes describe."""
    for key in _KEYS:
        if isinstance(word := attributes.get(key), str) and (span_type := _TYPES.get(word.lower())):
            return span_type
    return next((span_type for key, span_type in _TELLING_KEYS.items() if key in attributes), None)
