"""The server's processor time for exports of calls to a model, and for pricing stored traces again.

A trace has 5 spans with 1 KB of text each, of which 2 are calls.
"""

import argparse
import os
import time
from pathlib import Path

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.compare import shown
from benchmarks.servers import DATABASES, Client, Server, running
from benchmarks.traces import BATCH, spans
from tests.support.processes import workers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--traces", type=int, default=2000)
    options = parser.parse_args()
    columns = []
    for database in options.databases:
        with running("shortlist", database) as server:
            columns.append(measure(server, options.traces))
    print(f"| CPU ms | {' | '.join(options.databases)} |\n|---|{'--:|' * len(columns)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(shown(column[row]) for column in columns)} |")


def measure(server: Server, count: int) -> dict[str, float]:
    client = Client(server)

    def export(first: int, model: str) -> None:
        body = with_calls(spans(range(first, first + BATCH)), model)
        client.open("POST", "/v1/traces", body, **{"Content-Type": "application/x-protobuf"}).read()

    found = {}
    for first, model, label in (1, "unheard-of", "an unknown model"), (2 * count, "gpt-4o-mini", "a public price"):
        export(first, model)  # It loads the price list.
        before = cpu_ms(server)
        for at in range(first + BATCH, first + count, BATCH):
            export(at, model)
        found[f"Export {BATCH} traces with {label}"] = (cpu_ms(server) - before) / (count / BATCH - 1)
    before = cpu_ms(server)
    client.post("prices/set", model="unheard-of", input=1, output=2)
    while client.get("prices/list")["is_repricing"]:
        time.sleep(1)
    return found | {f"Give {BATCH} stored traces a new price": (cpu_ms(server) - before) / (count / BATCH)}


def cpu_ms(server: Server) -> float:
    """Return the processor time that the server's workers have used."""
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in workers(server.instance)]
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) * 1000 / os.sysconf("SC_CLK_TCK")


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
