"""Clients that log and upload without a pause, and remember what the server acknowledged."""

import random
import threading
from collections import Counter
from itertools import count

import requests

from tests.support.api import as_dict
from tests.support.processes import wait_until

BATCH = 5


class Writer(threading.Thread):
    """Step n is a batch (points, a param and a tag) or a file. As MLflow's client does, it repeats one that failed."""

    def __init__(self, project, seed, upload_every):
        super().__init__()
        self.api, self.seed, self.upload_every = project.api(), seed, upload_every
        self.run_id = self.api.new_run()
        self.stop = threading.Event()
        self.acknowledged = 0
        self.failures = Counter()

    def run(self):
        for step in count():
            while (outcome := self._send(step)) != 200:
                self.failures[outcome] += 1
                if self.stop.wait(0.1):
                    return
            self.acknowledged += 1
            if self.stop.is_set():
                return

    def assert_stored(self, api, at_least=None):
        """The stored steps are the first ones, each once and whole. The one in flight may be among them."""
        data = api.run(self.run_id)["data"]
        names = api.names(f"candidate:{self.run_id}")
        steps = range(len(data.get("params", [])) + len(names))
        assert (self.acknowledged if at_least is None else at_least) <= len(steps) <= self.acknowledged + 1
        batches = [step for step in steps if not self._is_upload(step)]
        assert as_dict(data.get("params")) == {f"p{step}": str(step) for step in batches}
        assert as_dict(data["tags"]).get("last") == (str(batches[-1]) if batches else None)
        history = api.get("metrics/get-history", run_id=self.run_id, metric_key="loss").get("metrics", [])
        assert history == [point for step in batches for point in self._points(step)]
        for step in filter(self._is_upload, steps):
            assert api.download(f"candidate:{self.run_id}/{step}") == self._content(step)

    def _send(self, step):
        try:
            if self._is_upload(step):
                address = f"{self.api.artifacts}/candidate:{self.run_id}/{step}"
                return self.api.send("PUT", address, self._content(step)).status_code
            pairs = {"params": [{"key": f"p{step}", "value": str(step)}], "tags": [{"key": "last", "value": str(step)}]}
            response = self.api.call("POST", "runs/log-batch", run_id=self.run_id, metrics=self._points(step), **pairs)
            return response.status_code
        except requests.RequestException:
            return "no reply"

    def _is_upload(self, step):
        return (step + self.seed) % self.upload_every == 0

    def _content(self, step):
        chance = random.Random(f"{self.seed} {step}")
        return chance.randbytes(chance.choice([10, 5_000, 100_000, 1_200_000]))

    def _points(self, step):
        chance = random.Random(f"{self.seed} {step}")
        steps = range(step * BATCH, (step + 1) * BATCH)
        return [{"key": "loss", "value": chance.random(), "timestamp": n + 1, "step": n} for n in steps]


class Writers:
    """Several writers, which run inside a `with`."""

    def __init__(self, project, number, upload_every=4):
        self.each = [Writer(project, seed, upload_every) for seed in range(number)]

    def __enter__(self):
        for writer in self.each:
            writer.start()
        return self

    def __exit__(self, *error):
        for writer in self.each:
            writer.stop.set()
        for writer in self.each:
            writer.join()

    @property
    def failures(self):
        return sum((writer.failures.copy() for writer in self.each), Counter())

    def wait_for_steps(self, steps):
        """Wait until the server has acknowledged that many more steps of each writer."""
        goals = [(writer, writer.acknowledged + steps) for writer in self.each]
        wait_until(lambda: all(writer.acknowledged >= goal for writer, goal in goals), "the writers to get on")

    def assert_stored(self, api):
        for writer in self.each:
            writer.assert_stored(api)
