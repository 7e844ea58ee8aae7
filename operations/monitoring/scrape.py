"""Puts a node's metrics together, in Prometheus's text format."""

from collections.abc import Iterator

from django.conf import settings
from prometheus_client import Metric, generate_latest
from prometheus_client.core import InfoMetricFamily
from prometheus_client.registry import Collector

from operations.monitoring import probes, totals
from operations.monitoring.counters import counters
from operations.monitoring.folder import node_folder
from protocol.errors import Unavailable

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _Node(Collector):
    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("shortlist_build", "The release of Shortlist.", {"version": settings.RELEASE})
        yield from probes.collect()
        yield from totals.collect()
        yield from counters().collect()


def scrape() -> bytes:
    if not node_folder().is_dir():
        raise Unavailable(f"The folder with this node's counts, {node_folder()}, was removed. Restart the node.")
    return generate_latest(_Node())
