"""Many clients at once. LOAD_TEST_SECONDS changes how long."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tests.support.commands import assert_verify_passes, counts_in
from tests.support.writers import Writers

# The full minute is for SQLite, whose writers share one lock.
SECONDS = float(os.environ.get("LOAD_TEST_SECONDS", 20 if os.environ.get("TEST_DATABASE") == "postgresql" else 60))
RUNS = 150

FILL_THE_TRASH = f"""
from artifacts import files
from artifacts.owners import owner_of
from projects.actors import Actor
from projects.models import Project
from tracking.records import Metric
from tracking.services import candidates, experiments, logging
actor = Actor.operator(Project.objects.first())
points = [Metric(key="loss", value=n, timestamp=n, step=n) for n in range(1000)]
for name in ("for the purge", "for gc"):
    experiment = experiments.create_experiment(actor, name)
    for _ in range({RUNS}):
        candidate = candidates.create_candidate(actor, experiment)
        logging.log_batch(actor, candidate.eid, metrics=points)
        files.upload(actor, owner_of(candidate), "file", [candidate.eid.encode()])
    experiments.delete_experiment(actor, experiment)
"""
PURGE = """
from operations.purge import purge
from projects.actors import Actor
from tracking.models import Experiment
experiment = Experiment.objects.get(name="for the purge")
print(purge(Actor.operator(experiment.project), experiment).purged)
"""


def test_sixty_four_clients_log_beside_a_purge_a_backup_and_gc_with_no_failed_call(make_instance, tmp_path):
    instance = make_instance().start()
    project = instance.new_project()
    instance.shell(FILL_THE_TRASH)

    with Writers(project, 64, upload_every=64) as writers, ThreadPoolExecutor() as beside:
        end = time.monotonic() + SECONDS
        writers.wait_for_steps(2)
        before_the_backup = [writer.acknowledged for writer in writers.each]
        purge = beside.submit(instance.shell, PURGE)
        instance.run("backup", tmp_path / "backup")
        collected = counts_in(instance.run("gc", "--older-than=0").stdout)
        assert int(purge.result()) + collected["purged from the trash"] == 2 * (RUNS + 1)
        time.sleep(max(0, end - time.monotonic()))

    assert writers.failures == {}
    assert "locked" not in instance.log
    assert collected["files removed"] >= RUNS
    writers.assert_stored(project.api())
    assert_verify_passes(instance)

    copy = make_instance()
    copy.run("restore", tmp_path / "backup")
    assert_verify_passes(copy)
    api = replace(project, instance=copy.start()).api()
    for writer, steps in zip(writers.each, before_the_backup, strict=True):
        writer.assert_stored(api, at_least=steps)
