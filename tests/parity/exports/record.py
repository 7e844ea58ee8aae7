"""Records what real instrumentation exports while the openai and anthropic packages call a mock model on loopback.

Run it in an environment with `requirements.txt`, once for each library: `python record.py openinference`.
"""

import json
import os
import sys
import threading
from base64 import b64decode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
TOOL = {"type": "function", "function": {"name": "stock", "parameters": {"type": "object"}}}
TOOL_CALL = {"id": "call_1", "type": "function", "function": {"name": "stock", "arguments": '{"wine": "Riesling"}'}}
MODEL = "gpt-4o-mini-2024-07-18"
recorded = []


def chat_reply(request):
    head = {"id": "chat_1", "created": 1, "model": MODEL if request["model"] == "gpt-4o-mini" else request["model"]}
    message = {"role": "assistant", "content": "Riesling"}
    if "tools" in request:
        message = {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]}
    usage = USAGE | ({"prompt_tokens_details": {"cached_tokens": 800}} if "again" in str(request) else {})
    choice = {"index": 0, "finish_reason": "tool_calls" if "tools" in request else "stop"}
    if not request.get("stream"):
        return head | {"object": "chat.completion", "choices": [choice | {"message": message}], "usage": usage}
    head["object"] = "chat.completion.chunk"
    return [head | {"choices": [choice | {"delta": message}]}, head | {"choices": [], "usage": usage}]


def responses_reply(request):
    text = {"type": "output_text", "text": "Riesling", "annotations": []}
    output = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [text]}]
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    usage |= {"input_tokens_details": {"cached_tokens": 800}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed", "model": MODEL}
    return head | {"output": output, "usage": usage, "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}


def embeddings_reply(request):
    data = [{"object": "embedding", "index": 0, "embedding": [0.5, 0.25]}]
    usage = {"prompt_tokens": 1000, "total_tokens": 1000}
    return {"object": "list", "model": request["model"], "data": data, "usage": usage}


def messages_reply(request):
    usage = {"input_tokens": 700, "output_tokens": 100}
    usage |= {"cache_read_input_tokens": 200, "cache_creation_input_tokens": 100}
    head = {"id": "m", "type": "message", "role": "assistant", "model": request["model"], "stop_reason": "end_turn"}
    return head | {"content": [{"type": "text", "text": "Riesling"}], "usage": usage}


def info_reply(request):
    info = request["trace"]["trace_info"]
    # The rest describes the machine.
    info["trace_metadata"] = {key: value for key, value in info["trace_metadata"].items() if ".trace" in key}
    recorded.append({"info": request})
    return {"trace": {"trace_info": info | {"tags": {"mlflow.trace.spansLocation": "TRACKING_STORE"}}}}


def keep_export(body):
    export = MessageToDict(TracesData.FromString(body), use_integers_for_enums=True)
    for batch in export["resourceSpans"]:
        for span in (span for scope in batch["scopeSpans"] for span in scope["spans"]):
            span |= {key: b64decode(span[key]).hex() for key in span.keys() & {"traceId", "spanId", "parentSpanId"}}
            for event in span.get("events", []):
                pairs = event.get("attributes", [])
                pairs[:] = [each for each in pairs if each["key"] != "exception.stacktrace"]
    recorded.append({"export": export})


class Mock(BaseHTTPRequestHandler):
    """The model, and the tracking server."""

    def do_GET(self):
        self.answer(200, "3.18.0", "text/plain")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/traces":
            keep_export(body)
            return self.answer(200, "", "application/x-protobuf")
        if b"refuse" in body and self.path.startswith("/v1"):
            return self.answer(400, json.dumps({"error": {"message": "Refused."}}))
        replies = {"completions": chat_reply, "responses": responses_reply, "embeddings": embeddings_reply}
        replies |= {"messages": messages_reply, "traces": info_reply}
        reply = replies[self.path.rpartition("/")[2]](json.loads(body))
        if isinstance(reply, dict):
            return self.answer(200, json.dumps(reply))
        events = "".join(f"data: {each}\n\n" for each in [*map(json.dumps, reply), "[DONE]"])
        return self.answer(200, events, "text/event-stream")

    def answer(self, status, text, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


def instrument(library, url):
    """Switch the library on. Return a function that makes a function the root of a trace, and one that flushes."""
    if library == "mlflow":
        import mlflow

        os.environ |= {"MLFLOW_TRACKING_URI": url}
        mlflow.tracing.set_destination(mlflow.entities.MlflowExperimentLocation("0"))
        mlflow.openai.autolog()
        mlflow.anthropic.autolog()
        return lambda name: mlflow.trace(name=name), mlflow.flush_trace_async_logging

    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    processor = SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces"))
    if library == "openllmetry":
        from traceloop.sdk import Traceloop, decorators
        from traceloop.sdk.instruments import Instruments

        instruments = {Instruments.OPENAI, Instruments.ANTHROPIC}
        Traceloop.init("shop", api_endpoint=url, telemetry_enabled=False, processor=processor, instruments=instruments)
        return decorators.workflow, processor.force_flush

    provider = TracerProvider()
    provider.add_span_processor(processor)
    trace.set_tracer_provider(provider)
    if library == "openinference":
        from openinference.instrumentation.anthropic import AnthropicInstrumentor
        from openinference.instrumentation.openai import OpenAIInstrumentor

        OpenAIInstrumentor().instrument()
        AnthropicInstrumentor().instrument()
    else:
        from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

        if library == "opentelemetry-latest":
            os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
            os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
        OpenAIInstrumentor().instrument()
    return trace.get_tracer("shop").start_as_current_span, processor.force_flush


def calls(url):
    import anthropic
    import openai

    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
    claude = anthropic.Anthropic(base_url=url, api_key="none", max_retries=0)

    def chat(question="Which wine?", model="gpt-4o-mini", **options):
        messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
        return client.chat.completions.create(model=model, messages=messages, **options)

    def refused():
        with suppress(openai.BadRequestError):
            chat("Please refuse.")

    question = [{"role": "user", "content": "Which wine?"}]
    return {
        "chat": chat,
        "stream": lambda: list(chat(stream=True, stream_options={"include_usage": True})),
        "tools": lambda: chat(tools=[TOOL]),
        "cached": lambda: chat("Which wine, again?"),
        "responses": lambda: client.responses.create(model="gpt-4o-mini", input="Which wine?"),
        "embeddings": lambda: client.embeddings.create(model="text-embedding-3-small", input="Riesling"),
        "anthropic": lambda: claude.messages.create(model="claude-haiku-4-5", max_tokens=100, messages=question),
        "unknown model": lambda: (chat(), chat(model="sommelier-7b")),
        "refused": refused,
    }


def main(library):
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "TRACELOOP_TELEMETRY": "false"}
    os.environ["TRACELOOP_METRICS_ENABLED"] = "false"
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    root, flush = instrument(library, url)
    for name, call in calls(url).items():

        @root(name)
        def answer(question):
            call()  # noqa: B023
            return "Riesling"

        answer("Which wine?")
        flush()
    lines = "".join(f"{json.dumps(each, separators=(',', ':'))}\n" for each in recorded)
    Path(__file__).with_name(f"{library}.jsonl").write_text(lines)


if __name__ == "__main__":
    main(sys.argv[1])
