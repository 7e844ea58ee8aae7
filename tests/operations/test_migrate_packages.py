import pytest
from django.core.management.base import CommandError

from packages_app.models import Blob, Package, PackageFile
from tests.support.api import content_of, ok
from tests.support.commands import command
from tracking.models import Experiment
from tracking.services.candidates import move_candidate

OLD = "packages/generic/ml_experiment_0/1"


def older_candidate(api):
    run = api.new_run()
    for name in ("a.txt", "model/b.txt"):
        ok(api.send("PUT", f"{api.root}/{OLD}/{name}", name.encode()), 201)
    return run


def packages():
    return list(Package.objects.order_by("pk").values_list("type", "name", "version"))


def test_packages_change_their_type_and_keep_their_bytes_and_urls(api, actor):
    run = older_candidate(api)
    api.new_experiment("elsewhere")
    move_candidate(actor, run, Experiment.objects.get(name="elsewhere"))
    ok(api.send("PUT", f"{api.root}/packages/generic/tools/1.0/c.txt", b"c"), 201)
    stored = list(Blob.objects.values()), list(PackageFile.objects.values())

    assert command("migrate_packages") == {"packages": 1, "files": 2}

    assert packages() == [("ml_model", "ml_experiment_0", "candidate_1"), ("generic", "tools", "1.0")]
    assert (list(Blob.objects.values()), list(PackageFile.objects.values())) == stored
    for address in (OLD, "packages/ml_models/candidate:1/files"):
        assert content_of(api.send("GET", f"{api.root}/{address}/model/b.txt")) == b"model/b.txt"
    ok(api.send("PUT", f"{api.root}/{OLD}/new.txt", b"new"), 201)
    assert api.names(f"candidate:{run}") == ["a.txt", "model", "new.txt"]
    assert command("migrate_packages") == {"packages": 0, "files": 0}


def test_a_dry_run_counts_and_a_project_limits_it(api, other_api):
    older_candidate(api)
    other_api.post("runs/delete", run_id=older_candidate(other_api))

    assert command("migrate_packages", "--dry-run") == {"packages": 2, "files": 4}
    assert [kind for kind, *_ in packages()] == ["generic", "generic"]
    assert command("migrate_packages", "--project", "team/other") == {"packages": 1, "files": 2}
    assert [kind for kind, *_ in packages()] == ["generic", "ml_model"]
    with pytest.raises(CommandError, match="No project has the id or path '0'"):
        command("migrate_packages", "--project", "0")
