"""Messy logging against real servers that fold all the time, and are killed, backed up and purged meanwhile."""

import copy
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.commands import assert_verify_passes
from tests.support.instance import LiveProject
from tests.support.memory import MEGABYTE, WorkerMemory
from tests.support.processes import wait_until
from tests.support.series import SPELLED, Reference, as_metrics, history, rank

KEYS = [f"k{n}" for n in range(5)]


def messy_call(chance, step):
    """Mostly the next steps. Otherwise late ones, or several values at one step."""
    steps = chance.choice([range(step, step + 20)] * 3 + [chance.sample(range(step + 20), 20), [step] * 5])
    values = [*SPELLED, 0.0, *(chance.gauss(0, 1) for _ in range(20))]
    return [(key, at, at + chance.randrange(2), chance.choice(values)) for at in steps for key in KEYS]


def test_every_acknowledged_point_is_there_once_after_kills_a_backup_and_a_purge(make_instance, tmp_path):
    nodes = [first := make_instance().start()]
    if url := first.environment.get("SHORTLIST_DATABASE_URL"):
        key = (first.data_dir / "secret_key").read_text().strip()
        storage = f"file://{first.data_dir}/files"
        nodes.append(make_instance(SHORTLIST_DATABASE_URL=url, SHORTLIST_SECRET_KEY=key, SHORTLIST_STORAGE_URL=storage))
        nodes[1].start()
    project = first.new_project()
    doomed, *runs = [project.api().new_run() for _ in range(3)]
    reference, lock, stop, calls = Reference(), threading.Lock(), threading.Event(), []

    def write(seed):
        chance, step = random.Random(seed), 0
        apis = [LiveProject(node, project.id, project.path, project.token).api() for node in nodes]
        while not stop.is_set():
            run_id, points, step = chance.choice([*runs, *runs, doomed]), messy_call(chance, step), step + 20
            repeats = chance.choice([1, 1, 1, 2])
            while repeats:
                api = chance.choice(apis)
                try:
                    status = api.call("POST", "runs/log-batch", run_id=run_id, metrics=as_metrics(points)).status_code
                    # That makes it due, and wakes the fold.
                    api.call("POST", "runs/update", run_id=run_id, status="FINISHED")
                except requests.RequestException:
                    time.sleep(0.05)
                    continue
                assert status == 200 or (run_id == doomed and status in (400, 404))
                repeats -= 1
            with lock:
                reference.add(run_id, points)
                calls.append(run_id)
            time.sleep(0.02)

    def wait_for_calls():
        enough = len(calls) + 30
        wait_until(lambda: len(calls) >= enough or any(each.done() for each in writers), "more calls")

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        try:
            for node in (nodes * 3)[:3]:
                wait_for_calls()
                node.kill()
                node.start()
            with lock:
                before_backup = copy.deepcopy(reference.runs[runs[0]])
            first.run("backup", tmp_path / "backup")
            project.api().post("runs/delete", run_id=doomed)
            first.run("gc", "--older-than=0")
            wait_for_calls()
        finally:
            stop.set()
        for writer in writers:
            writer.result()

    for run_id in runs:
        reference.assert_agrees(project.api(), run_id)
    assert history(project.api(), doomed, KEYS[0]) == []
    assert_verify_passes(first)
    restored = make_instance(empty=True)
    restored.run("restore", tmp_path / "backup")
    api = LiveProject(restored.start(), project.id, project.path, project.token).api()
    for key, points in before_backup.items():
        found = history(api, runs[0], key)
        assert points <= set(found) <= reference.runs[runs[0]][key]
        assert found == sorted(set(found), key=lambda point: (point[1], rank(point)))
    assert_verify_passes(restored)


@pytest.mark.once
def test_a_long_history_streams(make_instance):
    live = make_instance().start("--workers", "1").new_project()
    run_id = live.api().new_run()
    live.instance.shell(f"""
from database.transactions import write_transaction
from tracking.models import Candidate
from tracking.series.store import store_points
with write_transaction():
    store_points(Candidate.objects.get(eid={run_id!r}).pk, {{"m": [(n, n, n / 7, False) for n in range(10**6)]}})""")
    memory = WorkerMemory(live.instance)

    points = history(live.api(), run_id, "m")

    assert points == [(n, n, n / 7) for n in range(10**6)]
    assert memory.peak < 25 * MEGABYTE
