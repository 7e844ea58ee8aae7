"""Many callers at once, against a real server with two workers."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ok
from tests.support.registry import files_of, register


def together(live, count, work):
    """Runs work(api, n) in `count` threads that start at the same moment."""
    start = threading.Barrier(count)

    def run(n):
        api = live.api()
        api.get("experiments/list")
        start.wait()
        return work(api, n)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def test_racing_first_uploads_make_one_package(live):
    api = live.api()
    api.new_run()
    folders = [f"{api.root}/packages/ml_models/candidate:1/files", f"{api.root}/packages/generic/ml_experiment_0/1"]

    together(live, 16, lambda api, n: ok(api.send("PUT", f"{folders[n % 2]}/f{n:02}", b"x"), 201))

    assert len(ok(api.send("GET", f"{api.root}/packages"))) == 1
    assert api.names("candidate:1") == [f"f{n:02}" for n in range(16)]


def test_racing_uploads_of_one_path_leave_one_whole_file(live):
    live.api().new_run()

    together(live, 8, lambda api, n: api.upload("candidate:1/w", bytes([n]) * 300_000))

    assert list(Counter(live.api().download("candidate:1/w")).values()) == [300_000]


def test_one_of_many_callers_makes_the_experiment_and_the_others_are_told(live):
    replies = together(live, 16, lambda api, n: api.call("POST", "experiments/create", name="new").json())

    assert Counter(reply.get("error_code") for reply in replies) == {None: 1, "RESOURCE_ALREADY_EXISTS": 15}


def test_version_numbers_have_no_gap_and_never_come_back(live):
    api = live.api()
    api.post("registered-models/create", name="m")

    versions = together(live, 20, lambda api, n: register(api))

    assert sorted(int(version["version"]) for version in versions) == list(range(1, 21))
    assert {version["aliases"][0] for version in versions} == {f"1.0.{n}" for n in range(20)}
    api.delete("model-versions/delete", name="m", version="20")
    assert register(api)["version"] == "21"


def test_threads_that_log_the_same_keys_in_any_order_lose_nothing(live):
    api = live.api()
    run_id = api.new_run()

    def log(api, n):
        metrics = [{"key": f"k{k}", "value": n, "timestamp": 1, "step": n} for k in range(600)]
        random.Random(n).shuffle(metrics)
        api.post("runs/log-batch", run_id=run_id, metrics=metrics, tags=[{"key": "t", "value": str(n)}])

    together(live, 8, log)

    assert [metric["value"] for metric in api.run(run_id)["data"]["metrics"]] == [7] * 600
    count = f"""from tracking.models import Candidate; from tracking.series.summaries import exact_series
print(sum(each.count for each in exact_series([Candidate.objects.get(eid='{run_id}').pk])))"""
    assert live.instance.shell(count) == "4800"


def test_an_upload_that_races_a_lock_is_in_the_version_exactly_if_it_was_accepted(live):
    api = live.api()
    api.post("registered-models/create", name="m")
    version = register(api)
    api.upload(f"{version['id']}/first", b"x")

    def upload_or_lock(api, n):
        if n == 5:
            return api.call("POST", "model-versions/lock", name="m", version="1").status_code
        return api.send("PUT", f"{api.artifacts}/{version['id']}/f{n}", b"x").status_code

    statuses = together(live, 12, upload_or_lock)

    assert set(statuses) <= {200, 409}
    accepted = {f"f{n}" for n, status in enumerate(statuses) if status == 200 and n != 5}
    assert set(files_of(api, version)) == {"first", *accepted}
