"""Reads a real server's metrics, as Prometheus would."""

from pathlib import Path

import requests
from prometheus_client.parser import text_string_to_metric_families

TOKEN = "token-for-prometheus"
ON = {"SHORTLIST_METRICS_TOKEN": TOKEN}
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


class Scrape:
    def __init__(self, instance):
        response = requests.get(f"{instance.url}/-/metrics", headers=HEADERS, timeout=60)
        assert response.status_code == 200, response.text
        self.text = response.text
        self.families = list(text_string_to_metric_families(self.text))

    def __call__(self, metric, /, **labels):
        """Return the sum of the samples that have these labels, or None if there are none."""
        found = [
            sample.value
            for family in self.families
            for sample in family.samples
            if sample.name == metric and labels.items() <= sample.labels.items()
        ]
        return sum(found) if found else None


def folder_of(instance):
    """Return the folder in which the node counts."""
    maps = Path(f"/proc/{instance.process.pid}/maps").read_text().split()
    return next(Path(word).parent for word in maps if "/shortlist-metrics-" in word)
