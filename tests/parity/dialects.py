"""Attributes of spans, written after what libraries that were not recorded send. Each is a trace of one span."""

from tests.support.traces import otlp_pairs

MODEL = {"gen_ai.request.model": "gpt-4o-mini"}
TOKENS = {"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 100}
QUESTION = '[{"role": "user", "content": "Which wine?"}]'


def events(**attributes_by_name):
    return [{"name": name, "attributes": otlp_pairs(each)} for name, each in attributes_by_name.items()]


def kinds(key, words):
    return {f"{key} {word}": {key: word} for word in words.split()}


SPANS = {
    **kinds(
        "gen_ai.operation.name", "chat create_agent embeddings execute_tool generate_content invoke_agent response"
    ),
    **kinds("openinference.span.kind", "TOOL CHAIN LLM RETRIEVER EMBEDDING AGENT RERANKER GUARDRAIL EVALUATOR"),
    **kinds("traceloop.span.kind", "workflow task agent tool"),
    **kinds("ai.operationId", "ai.generateText ai.toolCall ai.streamObject.doStream ai.embedMany"),
    **kinds("lmnr.span.type", "LLM DEFAULT PIPELINE EXECUTOR HUMAN_EVALUATOR EVALUATION CACHED"),
    **kinds("langfuse.observation.type", "generation embedding retriever guardrail"),
    **kinds("span.type", "memory interaction claude_code.tool"),
    "MLflow's default type": {"mlflow.spanType": "UNKNOWN", "gen_ai.operation.name": "chat"},
    "MLflow's own type": {"mlflow.spanType": "PARSER", "gen_ai.operation.name": "chat"},
    "two types": {"traceloop.span.kind": "task", "gen_ai.operation.name": "chat"},
    "an unknown word first": {"openinference.span.kind": "UNHEARD", "gen_ai.operation.name": "chat"},
    "a model alone": MODEL,
    "JSON text": {"mlflow.spanInputs": ' {"q": 1}', "mlflow.spanOutputs": '"a"', "list": "[1]", "number": "1"},
    "text like JSON": {"input.value": "[1] is a note", "output.value": "{"},
    "usage as JSON text": {"mlflow.llm.model": "gpt-4o-mini", "mlflow.chat.tokenUsage": '{"input_tokens": 1000}'},
    "counts as text": MODEL | {key: str(count) for key, count in TOKENS.items()},
    "a reported total": {"llm.token_count.prompt": 3, "llm.token_count.completion": 4, "llm.token_count.total": 9},
    "a total alone": {"llm.token_count.total": 9},
    "the cache counted apart": MODEL | TOKENS | {"gen_ai.usage.cache_read.input_tokens": 5000},
    "the model in the inputs": TOKENS | {"input.value": '{"model": "gpt-4o-mini"}'},
    "a provider in the name": TOKENS | {"gen_ai.request.model": "openai/gpt-4o-mini"},
    "a given cost": MODEL | TOKENS | {"mlflow.llm.cost": {"input_cost": 1.0, "output_cost": 2.0, "total_cost": 3.0}},
    "an agent's tokens": MODEL | TOKENS | {"gen_ai.operation.name": "invoke_agent"},
    "a tool call": {"gen_ai.tool.call.arguments": '{"wine": "Riesling"}', "gen_ai.tool.call.result": "in stock"},
    "older OpenLLMetry": MODEL
    | {"gen_ai.system": "OpenAI", "gen_ai.usage.prompt_tokens": 1000, "gen_ai.usage.completion_tokens": 100}
    | {"llm.usage.total_tokens": 1100},
    "Google's ADK": {"gcp.vertex.agent.llm_request": '{"model": "x"}', "gcp.vertex.agent.llm_response": '{"a": 1}'},
    "Vercel's tool": {"ai.operationId": "ai.toolCall", "ai.toolCall.args": '{"a": 1}', "ai.toolCall.result": "[2]"},
    "Vercel's chat": {"ai.operationId": "ai.generateText.doGenerate", "ai.prompt.messages": QUESTION}
    | {"ai.prompt.tools": ['{"name": "stock"}'], "ai.response.text": "Riesling", "ai.response.id": "one"},
    "Laminar": {"lmnr.span.input": QUESTION, "lmnr.span.output": "Riesling"},
    "Langfuse": {"langfuse.observation.input": QUESTION, "langfuse.observation.output": "Riesling"},
    "VoltAgent": {"entity.type": "agent", "agent.messages": QUESTION, "output": "Riesling"}
    | {"usage.prompt_tokens": 3, "usage.completion_tokens": 4},
    "LiveKit": {"lk.agent_name": "waiter", "lk.user_input": "Which wine?", "lk.response.text": "Riesling"},
    "Claude Code": {
        "span.type": "llm_request",
        "gen_ai.request.model": "claude-haiku-4-5",
        "gen_ai.system": "anthropic",
    }
    | {"input_tokens": 700}
    | {"output_tokens": 100, "cache_read_tokens": 200, "cache_creation_tokens": 100, "new_context": "<REDACTED>"},
    "Claude Code's prompt": {"span.type": "interaction", "user_prompt": "Which wine?"},
}
EVENTS = {
    "Spring AI": events(
        **{
            "gen_ai.content.prompt": {"gen_ai.prompt": "Why?"},
            "gen_ai.content.completion": {"gen_ai.completion": "So."},
        }
    ),
    "an event for each message": events(
        **{"gen_ai.system.message": {"content": "Be brief."}, "gen_ai.user.message": {"content": "Which wine?"}},
        **{"gen_ai.choice": {"content": "Riesling"}},
    ),
}
