"""What pricing costs: exports of calls to a model, the memory of the price list, and pricing stored traces again.

A trace has 5 spans with 1 KB of text each, of which 2 are calls.
"""

import argparse
import time
from statistics import median

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.compare import shown
from benchmarks.servers import DATABASES, Client, Server, running
from benchmarks.traces import BATCH, spans


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--traces", type=int, default=2000)
    options = parser.parse_args()
    columns = []
    for database in options.databases:
        with running("shortlist", database) as server:
            columns.append(measure(server, options.traces))
    print(f"| | {' | '.join(options.databases)} |\n|---|{'--:|' * len(columns)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(shown(column[row]) for column in columns)} |")


def measure(server: Server, count: int) -> dict[str, float]:
    client = Client(server)

    def export(first: int, model: str) -> float:
        body, started = with_calls(spans(range(first, first + BATCH)), model), time.perf_counter()
        client.open("POST", "/v1/traces", body, **{"Content-Type": "application/x-protobuf"}).read()
        return (time.perf_counter() - started) * 1000

    found = {"Idle memory, MB": server.memory_mb()}
    for first, model, label in (1, "unheard-of", "an unknown model"), (count + 1, "gpt-4o-mini", "a public price"):
        times = [export(at, model) for at in range(first, first + count, BATCH)]
        found[f"Export {BATCH} traces with {label}, ms"] = median(times)
    started = time.perf_counter()
    client.post("prices/set", model="unheard-of", input=1, output=2)
    while client.get("prices/list")["is_repricing"]:
        time.sleep(0.05)
    return found | {"Stored traces that get a new price, a second": count / (time.perf_counter() - started)}


def with_calls(body: bytes, model: str) -> bytes:
    request = TracesData.FromString(body)
    for span in request.resource_spans[0].scope_spans[0].spans:
        if int.from_bytes(span.span_id) in (2, 3):
            span.attributes.add(key="gen_ai.request.model").value.string_value = model
            span.attributes.add(key="gen_ai.usage.input_tokens").value.int_value = 1000
            span.attributes.add(key="gen_ai.usage.output_tokens").value.int_value = 100
    return bytes(request.SerializeToString())


if __name__ == "__main__":
    main()
