"""Page tokens hold a position: whatever is written between two pages, a row that stays in place comes once."""

import math
import random
from uuid import uuid4

import pytest

from database import keyset
from protocol import limits
from registry.models import Kind
from registry.services import models, release_requests, versions
from tests.support.api import assert_invalid, pairs
from tests.support.factories import make_registered_version, make_release_request
from traces import records
from traces.services import deletion, infos
from tracking.records import Metric
from tracking.services import candidates, experiments, logged_models, logging

LONG = random.Random(0).randbytes(3000).hex()
TEXTS = ["", "a", "B", "é", "😀", LONG[:100], LONG[:101], LONG[:900] + "😀", LONG, LONG + "a", LONG + "é", LONG + "éa"]
NUMBERS = [0.0, -0.0, 0.1, 0.1 + 2e-17, 0.3, 5e-324, math.inf, -math.inf, math.nan]


class Listing:
    """One kind of row: how to make, list and remove it."""

    method, arguments = "GET", {}

    def __init__(self, actor, rng):
        self.actor, self.rng = actor, rng
        self.experiment = actor.project.experiments.get()

    def texts(self):
        return {key: self.rng.choice(TEXTS) for key in "ab" if self.rng.random() < 0.8}

    def metrics(self, **more):
        keys = [key for key in "ab" if self.rng.random() < 0.8]
        return [Metric(key=key, value=self.rng.choice(NUMBERS), timestamp=1, step=0, **more) for key in keys]

    def name(self):
        return self.rng.choice(["a", "B", LONG[:150]]) + self.rng.randbytes(4).hex()

    def order(self):
        keys = self.rng.sample(self.keys, self.rng.randint(0, 3))
        return [f"{key} {self.rng.choice(['ASC', 'DESC'])}" for key in keys]


class Runs(Listing):
    route, field, arguments = "runs/search", "runs", {"experiment_ids": ["0"]}
    keys = ["metrics.a", "metrics.b", "params.a", "params.b", "tags.a", "end_time", "status", "run_name"]

    def make(self):
        made = candidates.create_candidate(
            self.actor, self.experiment, name=self.name(), start_time=self.rng.randint(1, 3), tags=self.texts()
        )
        logging.log_batch(self.actor, made.eid, metrics=self.metrics(), params=self.texts())
        if self.rng.random() < 0.5:
            candidates.update_candidate(self.actor, made.eid, status="FAILED", end_time=self.rng.randint(4, 5))
        return made.eid, lambda: candidates.delete_candidate(self.actor, made.eid)

    def identify(self, row):
        return row["info"]["run_id"]


class Experiments(Listing):
    route, field, arguments = "experiments/search", "experiments", {"filter": "name != 'Default'"}
    keys = ["name", "tags.a", "tags.b", "creation_time"]

    def make(self):
        made = experiments.create_experiment(self.actor, self.name(), tags=self.texts())
        return made.name, lambda: experiments.delete_experiment(self.actor, made)

    def identify(self, row):
        return row["name"]


class Models(Experiments):
    route, field, arguments = "registered-models/search", "registered_models", {}
    keys = ["name", "tags.a", "tags.b", "last_updated_timestamp"]

    def make(self):
        made = models.create_model(self.actor, self.name(), tags=self.texts())
        return made.name, lambda: models.delete_model(self.actor, made)


class Versions(Listing):
    route, field = "model-versions/search", "model_versions"
    keys = ["name", "tags.a", "tags.b", "version_number", "source_path", "current_stage", "run_id"]

    def __init__(self, actor, rng):
        super().__init__(actor, rng)
        self.models = [models.create_model(actor, name) for name in ("a", "B", LONG[:150])]

    def make(self):
        source = f"s3://bucket/{self.name()}"
        made = versions.create_version(self.actor, self.rng.choice(self.models), source=source, tags=self.texts())
        return made.public_id, lambda: versions.delete_version(self.actor, made)

    def identify(self, row):
        return row["id"]


class LoggedModels(Listing):
    method, route, field, arguments = "POST", "logged-models/search", "models", {"experiment_ids": ["0"]}
    keys = ["metrics.a", "metrics.b", "params.a", "name", "creation_time"]

    def make(self):
        run = candidates.create_candidate(self.actor, self.experiment)
        made = logged_models.create_logged_model(self.actor, self.experiment, name=self.name(), params=self.texts())
        logging.log_batch(self.actor, run.eid, metrics=self.metrics(model_id=made.eid))
        return made.eid, lambda: logged_models.delete_logged_model(self.actor, made.eid)

    def order(self):
        return [{"field_name": key, "ascending": way == "ASC"} for key, way in map(str.split, super().order())]

    def identify(self, row):
        return row["info"]["model_id"]


class Traces(Listing):
    route, field, arguments = "traces", "traces", {"experiment_ids": ["0"]}
    keys = ["name", "tags.a", "metadata.b", "execution_time_ms", "end_time_ms", "run_id", "experiment_id"]

    def make(self):
        eid, duration = f"tr-{self.rng.randbytes(16).hex()}", self.rng.choice([None, 1, 2])
        tags = self.texts() | self.rng.choice([{}, {"mlflow.traceName": self.name()}])
        info = records.TraceInfo(eid, self.rng.randint(1, 3), duration, "OK", tags=tags, metadata=self.texts())
        infos.log_trace(self.actor, self.experiment, info)
        return eid, lambda: deletion.delete_traces(self.actor, self.experiment, trace_ids=[eid])

    def identify(self, row):
        return row["request_id"]


@pytest.mark.parametrize("kind", [Runs, Experiments, Models, Versions, LoggedModels, Traces])
def test_a_row_that_stays_comes_once_and_in_order_whatever_is_written_between_pages(api, actor, kind):
    rng = random.Random(kind.__name__)
    kind = kind(actor, rng)
    removers = dict(kind.make() for _ in range(14))

    def read(**arguments):
        reply = getattr(api, kind.method.lower())(kind.route, **kind.arguments, **arguments)
        return [kind.identify(row) for row in reply.get(kind.field, [])], reply.get("next_page_token")

    for _ in range(6):
        order = kind.order()
        at_first, _ = read(order_by=order)
        assert sorted(at_first) == sorted(removers)
        seen, token = [], ""
        while token is not None:
            assert len(token) < 1500
            rows, token = read(order_by=order, max_results=rng.randint(1, 4), page_token=token)
            seen += rows
            if rows and rng.random() < 0.8:
                removers.pop(rng.choice([rows[-1], rows[-1], rng.choice(list(removers))]))()
                removers.update([kind.make()])
        assert len(seen) == len(set(seen)), order
        stayed = removers.keys() & at_first
        assert [row for row in seen if row in stayed] == [row for row in at_first if row in stayed], order


def runs_page(api, token="", **arguments):
    reply = api.get("runs/search", **{"experiment_ids": ["0"], "max_results": 1, "page_token": token, **arguments})
    return [run["info"]["run_id"] for run in reply.get("runs", [])], reply.get("next_page_token")


@pytest.mark.parametrize("way", ["ASC", "DESC"])
def test_long_texts_that_start_alike_keep_their_place_when_both_rows_at_a_page_break_lose_theirs(api, way):
    texts = sorted(TEXTS[5:] + [f"{LONG[:500]}{end}" for end in "!xyz"], reverse=way == "DESC")
    runs = [api.new_run(tags={"a": text}) for text in texts]
    for size in range(1, len(runs) - 1):
        _, token = runs_page(api, order_by=f"tags.a {way}", max_results=size)
        for run in runs[size - 1 : size + 1]:
            api.post("runs/delete", run_id=run)
        assert runs_page(api, token, order_by=f"tags.a {way}", max_results=99) == (runs[size + 1 :], None)
        for run in runs[size - 1 : size + 1]:
            api.post("runs/restore", run_id=run)


def test_a_place_that_cannot_be_found_again_is_refused_and_not_guessed(api, monkeypatch):
    monkeypatch.setattr(keyset, "MAX_FORKS", 1)
    runs = [api.new_run(tags={"a": "x" * length}) for length in (203, 202, 201)]
    _, token = runs_page(api, order_by="tags.a DESC")
    api.post("runs/delete", run_id=runs[0])
    assert runs_page(api, token, order_by="tags.a DESC")[0] == [runs[1]]

    api.post("runs/delete", run_id=runs[1])
    refused = api.call("GET", "runs/search", experiment_ids=["0"], order_by="tags.a DESC", page_token=token)
    assert_invalid(refused, "Start from the first page")


@pytest.mark.parametrize("family", ["metrics", "params"])
def test_the_most_keys_with_the_longest_values_give_a_token_that_fits_any_proxy(api, family):
    keys = [f"k{number}" for number in range(limits.SORT_KEYS)]
    value = {"metrics": 0.5, "params": "😀" * limits.VALUE}[family]
    runs = [api.new_run(start_time=start, **{family: dict.fromkeys(keys, value)}) for start in (2, 1)]
    order = [f"{family}.{key}" for key in keys]
    first, token = runs_page(api, order_by=order)
    assert len(token) < 6000
    assert first + runs_page(api, token, order_by=order)[0] == runs


def test_webhooks_requests_and_the_history_go_on_from_a_position(api, actor):
    version = make_registered_version(actor)
    api.post("release-requests/withdraw", request_id=make_release_request(actor, version).number)

    def write():
        event = {"entity": "MODEL_VERSION", "action": "CREATED"}
        api.post("webhooks", name=uuid4().hex, url="https://hooks.example/x", events=[event])
        successor = version.model.versions.get(number=2)
        made = release_requests.create_request(actor, version.model, Kind.ALIAS, "champion", successor)
        api.post("release-requests/withdraw", request_id=made.number)

    write()
    write()
    for route, field, arguments in [
        ("webhooks", "webhooks", {}),
        ("release-requests/search", "release_requests", {}),
        ("history/search", "entries", {}),
        ("registered-models/history", "entries", {"name": "wine"}),
    ]:
        everything = api.get(route, **arguments)[field]
        first = api.get(route, max_results=1, **arguments)
        write()
        assert first[field] + api.get(route, page_token=first["next_page_token"], **arguments)[field] == everything


def test_a_forged_or_foreign_token_is_refused(api, other_api):
    run = api.new_run(tags={"a": "1"})
    api.new_run()
    api.post("runs/log-batch", run_id=run, metrics=[{"key": "a", "value": n, "timestamp": n} for n in (1, 2)])
    api.post("runs/log-batch", run_id=run, params=pairs({"a": "1"}))
    _, token = runs_page(api, order_by="params.a")
    of_history = api.get("metrics/get-history", run_id=run, metric_key="a", max_results=1)["next_page_token"]
    same = {"experiment_ids": ["0"], "order_by": "params.a"}
    assert api.get("runs/search", page_token=token, **same)["runs"]

    for caller, route, arguments, sent in [
        (api, "runs/search", same, "eyJvZmZzZXQiOjF9"),
        (api, "runs/search", same, "é.é"),
        (api, "runs/search", same, token[:-1]),
        (api, "runs/search", same, f"A{token[1:]}"),
        (api, "runs/search", same, of_history),
        (api, "runs/search", same | {"order_by": "tags.a"}, token),
        (api, "runs/search", same | {"order_by": "params.a DESC"}, token),
        (other_api, "runs/search", same, token),
        (api, "experiments/search", {}, token),
        (api, "history/search", {}, token),
        (api, "metrics/get-history", {"run_id": run, "metric_key": "b"}, of_history),
    ]:
        assert_invalid(caller.call("GET", route, page_token=sent, **arguments), "Invalid page token")
