"""What the storage of release 0.1.0, and a restored one, become."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.commands import assert_verify_passes, run_until_killed
from tests.support.released import as_release_left_it

TEND = "from operations.jobs import tend_storage; tend_storage.run()"
STATE = """
import json
from packages_app.models import Blob, PackageFile
used = list(Blob.objects.used().values_list("project", "sha256"))
print(json.dumps([len(used), len(set(used)), sorted(PackageFile.objects.values_list("pk", "blob__sha256"))]))
"""


def test_the_duplicates_of_the_first_release_are_merged_although_the_job_is_killed(make_instance):
    instance = as_release_left_it(make_instance(empty=True))
    instance.run("migrate")
    blobs, distinct, files = json.loads(instance.shell(STATE))
    assert blobs > distinct

    run_until_killed(instance, "shell", "-c", TEND, at="packages_app.services.duplicates._move_to", call=2)
    instance.shell(TEND)

    assert json.loads(instance.shell(STATE)) == [distinct, distinct, files]
    assert_verify_passes(instance)
    if "SHORTLIST_DATABASE_URL" not in instance.environment:
        with closing(sqlite3.connect(instance.data_dir / "shortlist.sqlite3")) as database:
            assert database.execute("PRAGMA auto_vacuum").fetchone() == (2,)


@pytest.mark.once
def test_a_restore_keeps_quotas_and_pauses_rules(make_instance):
    original, restored = make_instance(), make_instance()
    original.shell("""
from operations.projects import create_project; from operations.storage import rules
from packages_app.services import quotas; from projects.actors import Actor
actor = Actor.operator(create_project("p"))
quotas.set_own_quota(actor, 5)
rules.create_rule(actor, rules.draft_rule(actor, "trash", 7))""")
    original.run("backup", original.folder / "backup")

    restored.run("restore", original.folder / "backup")

    assert (
        restored.shell("""
from projects.models import Project
project = Project.objects.get()
print(project.usage.quota, project.retention_rules.get().is_paused, project.changes.latest("pk").action)
""")
        == "5 True retention.paused"
    )
