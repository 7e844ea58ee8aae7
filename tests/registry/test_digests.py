"""Digests, and what `verify` makes of a release that was tampered with."""

import hashlib
import subprocess
import zipfile
from io import BytesIO, StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from packages_app.models import PackageFile
from projects.models import Counter, Role
from registry.models import Alias, Protection, Version
from tests.support.api import assert_invalid, content_of
from tests.support.commands import command
from tests.support.pages import signed_in
from tests.support.registry import fetch, register
from tests.support.releases import ask


def manifest(api, version):
    return api.call("GET", "model-versions/manifest", name="m", version=version["version"])


def test_the_digest_is_the_sha256_of_a_manifest_whose_form_is_fixed(api, run_id):
    version = register(api, source=f"runs:/{run_id}/model")

    assert (
        manifest(api, version).content == b"a7937b64b8caa58f03721bb6bacf5c78cb235febe0e70b1b84cd99541461a08e  ./w.txt\n"
    )
    assert version["digest"] == hashlib.sha256(manifest(api, version).content).hexdigest()


def test_the_same_files_give_the_same_digest_and_any_change_another(api, run_id):
    def digest(source=f"runs:/{run_id}/model"):
        return register(api, source=source)["digest"]

    first = digest()
    api.upload("candidate:1/renamed/W.txt", b"first")
    same = [digest("models:/m/1"), digest(f"runs:/{run_id}/model/w.txt")]
    others = [digest(f"runs:/{run_id}/renamed")]
    for path, content in (("w.txt", b"second"), ("empty", b"")):
        api.upload(f"candidate:1/model/{path}", content)
        others.append(digest())

    assert same == [first, first]
    assert len({first, *others}) == 4
    assert fetch(api, {"name": "m", "version": 1})["digest"] == first


def test_an_open_version_has_no_digest_until_it_is_locked(api, run_id):
    version = register(api, run_id=run_id)
    assert "digest" not in version
    assert_invalid(manifest(api, version), "model-versions/lock")

    locked = api.post("model-versions/lock", name="m", version=1)["model_version"]

    assert locked["digest"] == hashlib.sha256(manifest(api, version).content).hexdigest()


def test_sha256sum_checks_the_zip_of_a_version_with_names_that_mlflows_client_would_alter(
    api, project, run_id, tmp_path, monkeypatch
):
    # Release 0.1.0 and imports made versions with such names.
    monkeypatch.setattr("registry.services.loadable.check_names", lambda paths: None)
    for name in (" lead", "%41", "registered_model_meta", "line\u2028break"):
        api.upload(f"candidate:1/model/{name}", name.encode())
    version = register(api, source=f"runs:/{run_id}/model")
    guest, url = signed_in(project, Role.GUEST), f"/team/vision/-/ml/models/{project.models.get().pk}/versions/100001"
    zipfile.ZipFile(BytesIO(content_of(guest.get(f"{url}/artifacts?download")))).extractall(tmp_path / "zip")
    sums = guest.get(f"{url}/manifest").content

    checked = subprocess.run(["sha256sum", "-c", "--strict"], input=sums, cwd=tmp_path / "zip", capture_output=True)

    assert (checked.returncode, checked.stdout.count(b": OK\n")) == (0, 5)
    assert hashlib.sha256(sums).hexdigest() == version["digest"]


def findings():
    with pytest.raises(CommandError, match="damaged"):
        call_command("verify", stdout=(printed := StringIO()))
    return printed.getvalue()


def test_verify_finds_each_change_that_went_round_the_services(api, released):
    ask(api, alias="champion", version=3)
    assert command("verify")["problems"] == 0
    first, third = Version.objects.filter(number=1), Version.objects.get(number=3)
    for rows, change, words in (
        (PackageFile.objects.filter(package=third.package), {"path": "x"}, "(m version 3): its digest is"),
        (first, {"package": None, "locked_at": None, "digest": ""}, "protected alias @champion, but is not locked"),
        (first, {"digest": third.digest}, f"the digest of version 1 is '{third.digest}', but by its history"),
        (first, {"stage": "Production"}, "version 1 is in the stage Production, but by its history in None"),
        (Alias.objects.all(), {"version": third}, "@champion is on version 3, but by its history on version 1"),
        (Alias.objects.all(), None, "@champion is on no version, but by its history on version 1"),
        (Protection.objects.filter(kind="stage"), None, "the stage Production is not protected, but by its history"),
        (Counter.objects.filter(name="request"), {"value": 0}, "the request counter stands at 0"),
    ):
        with transaction.atomic():
            rows.update(**change) if change else rows.delete()
            assert words in findings()
            transaction.set_rollback(True)


def test_verify_finds_that_the_history_has_lost_its_guard(db):
    on = " ON projects_change" if connection.vendor == "postgresql" else ""
    connection.cursor().execute(f"DROP TRIGGER history_no_update{on}")

    assert "the trigger history_no_update is gone" in findings()
