"""Stores a data folder and a backup that this version wrote, for every later one to open."""

import json
import signal
import tarfile
import tempfile
from pathlib import Path

from tests.promises.contents import Contents
from tests.promises.record import answer, next_numbers
from tests.support.commands import assert_verify_passes
from tests.support.instance import Instance
from tests.support.pages import PASSWORD
from tests.support.webhooks import LOOPBACK

KEPT = ["data/shortlist.sqlite3", "data/secret_key", "data/files", "backup", "mlruns", "record.json"]
# MetricPoint holds the points of 0.1.0 only until they are converted.
EMPTY_TABLES = """
from django.apps import apps; from django.conf import settings
print(*(m.__name__ for m in apps.get_models() if (settings.BASE_DIR / m._meta.app_label).is_dir()
        and m.__name__ != "MetricPoint" and not m._base_manager.exists()))
"""


def record_of(instance, contents):
    calls = []
    for api in contents.apis.values():

        def noting(method, url, body, headers, api=api, send=api._transport):
            call = [api.token, method, url, body.decode()]
            calls.append([*call, answer(instance, *call)])
            return send(method, url, body, headers)

        api._transport = noting
    contents.read()
    return {
        "project": contents.project,
        "token": contents.api.token,
        "sign_in": ["owner", PASSWORD],
        "pages": contents.pages,
        "calls": calls,
    }


def stop(instance):
    """Cleanly, so that the database is one file."""
    instance.process.send_signal(signal.SIGTERM)
    instance.process.wait()


def store(version):
    with tempfile.TemporaryDirectory(prefix="shortlist-") as folder:
        write(Path(folder), Path(__file__).with_name("releases") / f"{version}.tar.xz")


def write(folder, archive):
    instance, restored = Instance(folder, **LOOPBACK), Instance(folder / "restored")
    try:
        contents = Contents(instance.start())
        record = record_of(instance, contents)
        stop(instance)
        contents.leave_work(instance)
        assert not (empty := instance.shell(EMPTY_TABLES)), f"contents.py must make a row of: {empty}"
        instance.run("backup", folder / "backup")
        assert_verify_passes(instance)
        assert not list(instance.data_dir.glob("*-wal"))

        restored.run("restore", folder / "backup")
        record["next"] = next_numbers(contents.api_on(restored.start()))
    finally:
        instance.kill()
        restored.kill()
    (folder / "record.json").write_text(json.dumps(record))
    with tarfile.open(archive, "x:xz") as tar:
        for name in KEPT:
            tar.add(folder / name, name, filter=lambda info: info.replace(uid=0, gid=0, uname="", gname="", deep=False))
