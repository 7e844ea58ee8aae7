"""Shared bytes against uploads, purges, merges, gc and backups, all at once and under kill -9."""

import json
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.commands import assert_verify_passes
from tests.support.processes import kill_group, wait_until

KILLS = 3
# So few that uploads keep meeting each other's bytes, and so many that those keep falling out of use.
CONTENTS = [bytes([n]) * 20_000 for n in range(12)]

# With no grace at all, and with an uploader that leaves duplicates for the job.
COLLECT = """
import itertools, threading
from datetime import timedelta
from artifacts import files, owners
from operations import gc
from operations.storage import freeing, upkeep
from packages_app.services import blobs
from projects.actors import Actor
from projects.selectors import get_project
blobs.CHECK_SECONDS, freeing.MAX_GRACE, actor = 0, timedelta(), Actor.operator(get_project({project}))
for n in itertools.count():
    files.upload(actor, owners.generic_owner(actor, "spare", "1"), f"f{{n % 2}}", [bytes([n % 12]) * 20_000])
    upkeep.tend(threading.Event())
    gc.collect_garbage(timedelta())
    print("done", flush=True)
"""
BACK_UP = """
import itertools, pathlib, time
from operations.backup.create import create_backup
for n in itertools.count():
    create_backup(pathlib.Path(f"backups/{round}-{{n}}"))
    print("done", flush=True)
    time.sleep(0.5)
"""
LEFT_OVER = """
import json
from datetime import timedelta
from django.db.models import F
from operations.jobs import tend_storage
from packages_app.models import Blob
from packages_app.storage import blob_storage
for _ in range(2):
    Blob.objects.update(last_used_at=F("last_used_at") - timedelta(days=2))
    tend_storage.run()
storage = blob_storage()
objects = [f"{folder}/{name}" for folder in storage.listdir("")[0] for name in storage.listdir(folder)[1]]
print(json.dumps([sorted(objects), sorted(Blob.objects.values_list("key", "sha256"))]))
"""


class Client:
    """Uploads, overwrites, deletes and registers. It keeps what each address may hold: None stands for no file."""

    def __init__(self, live, seed):
        self.api, self.chance, self.model = live.api(), random.Random(seed), f"m{seed}"
        self.api.post("registered-models/create", name=self.model)
        self.run, self.may_hold, self.steps, self.errors = self.api.new_run(), {}, 0, []

    def work(self, stop):
        while not stop.is_set():
            try:
                self.chance.choices([self.upload, self.delete, self.register, self.move_on], [30, 20, 1, 3])[0]()
                self.steps += 1
            except requests.RequestException:
                time.sleep(0.05)

    def upload(self):
        self.write("PUT", self.chance.choice(CONTENTS))

    def delete(self):
        self.write("DELETE", None)

    def write(self, method, content):
        address = f"candidate:{self.run}/model/{self.chance.choice('ab')}"
        self.may_hold.setdefault(address, {None}).add(content)
        if self.succeeded(self.api.send(method, f"{self.api.artifacts}/{address}", content or b"")):
            self.may_hold[address] = {content}

    def register(self):
        held = {name: self.may_hold.get(f"candidate:{self.run}/model/{name}", {None}) for name in "ab"}
        if any(None not in each for each in held.values()):
            reply = self.api.call("POST", "model-versions/create", name=self.model, source=f"runs:/{self.run}/model")
            if self.succeeded(reply):
                version = reply.json()["model_version"]["id"]
                self.may_hold |= {f"{version}/{name}": set(each) for name, each in held.items()}

    def move_on(self):
        """Start another run, and leave this one to be purged."""
        old, self.run = self.run, self.api.new_run()
        self.may_hold = {address: each for address, each in self.may_hold.items() if old not in address}
        self.succeeded(self.api.call("POST", "runs/delete", run_id=old))

    def succeeded(self, reply):
        if not reply.ok:
            self.errors.append(reply.text)
        return reply.ok

    def assert_nothing_is_lost(self):
        for address, contents in self.may_hold.items():
            reply = self.api.send("GET", f"{self.api.artifacts}/{address}")
            assert reply.status_code in (200, 404), reply.text
            assert (reply.content if reply.ok else None) in contents, address


def start_loop(instance, name, code):
    with (instance.folder / name).open("w") as log:
        command = [*instance.program, "shell", "--verbosity=0", "-c", code]
        return subprocess.Popen(
            command, env=instance.environment, cwd=instance.folder, stdout=log, stderr=log, start_new_session=True
        )


def run_a_round(instance, live, clients, number):
    """Let everything get going, and then kill all of it."""
    codes = {"collect.log": COLLECT.format(project=live.id), "backup.log": BACK_UP.format(round=number)}
    loops = {name: start_loop(instance, name, code) for name, code in codes.items()}
    targets = [client.steps + 25 for client in clients]

    def has_progressed():
        logs = {name: (instance.folder / name).read_text() for name in loops}
        assert [logs[name][-3000:] for name, loop in loops.items() if loop.poll() is not None] == []
        has_steps = all(client.steps >= target for client, target in zip(clients, targets, strict=True))
        return has_steps and logs["collect.log"].count("done\n") >= 3 and "done\n" in logs["backup.log"]

    try:
        wait_until(has_progressed, "the round")
        time.sleep(random.Random(number).uniform(0, 0.5))
    finally:
        instance.kill()
        for loop in loops.values():
            kill_group(loop)


@pytest.mark.parametrize("storage", ["folder", "s3"])
def test_nothing_is_lost_and_nothing_is_left_over(make_instance, request, storage):
    url = {"SHORTLIST_STORAGE_URL": request.getfixturevalue("s3").new_storage_url()} if storage == "s3" else {}
    instance = make_instance(**url).start()
    live, stop = instance.new_project(), threading.Event()
    clients = [Client(live, seed) for seed in range(4)]

    with ThreadPoolExecutor(len(clients)) as threads:
        working = [threads.submit(client.work, stop) for client in clients]
        try:
            for number in range(KILLS):
                run_a_round(instance, live, clients, number)
                instance.start()
        finally:
            stop.set()
    for each in working:
        each.result()

    for client in clients:
        client.assert_nothing_is_lost()
        assert client.errors == []
    instance.kill()
    objects, blobs = json.loads(instance.shell(LEFT_OVER))
    assert objects == [key for key, _ in blobs]
    assert len({sha256 for _, sha256 in blobs}) == len(blobs) > 0
    assert_verify_passes(instance)
    finished = [
        path for path in instance.folder.glob("backups/*/manifest.json") if not path.with_name("UNFINISHED").exists()
    ]
    assert len(finished) >= KILLS
    assert [json.loads(path.read_text())["files"]["lost"] for path in finished] == [[]] * len(finished)
    restored = make_instance()
    restored.run("restore", max(finished).parent)
    assert_verify_passes(restored)
