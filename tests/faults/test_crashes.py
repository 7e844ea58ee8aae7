"""kill -9, and the power loss that it cannot show."""

import random
import re
import time

import pytest

from tests.support.commands import assert_verify_passes
from tests.support.processes import program, wait_until
from tests.support.writers import Writers

KILLS = 6


def test_nothing_acknowledged_is_lost_when_the_server_is_killed_again_and_again(make_instance):
    instance = make_instance().start()
    project = instance.new_project()
    chance = random.Random(9)

    with Writers(project, 8, upload_every=3) as writers:
        for _ in range(KILLS):
            writers.wait_for_steps(2)
            time.sleep(chance.uniform(0, 0.3))
            instance.kill()
            instance.start()
        writers.wait_for_steps(1)

    assert set(writers.failures) == {"no reply"}
    writers.assert_stored(project.api())
    assert_verify_passes(instance)
    # What the cut uploads left is all known to gc.
    instance.shell("""
from datetime import timedelta; from django.db.models import F; from packages_app.models import Blob
Blob.objects.update(last_used_at=F("last_used_at") - timedelta(days=2))""")
    instance.run("gc")
    files = sum(len(project.api().names(f"candidate:{writer.run_id}")) for writer in writers.each)
    assert len(list(instance.data_dir.glob("files/*/*"))) == files


@pytest.mark.once
def test_bytes_folders_and_commits_are_synced_before_the_reply(make_instance):
    instance = make_instance()
    project = instance.new_project()
    trace = instance.folder / "trace"
    calls = "fsync,fdatasync,write,pwrite64,writev,sendto,sendmsg"
    instance.start("--workers=1", wrapper=[program("strace"), "-f", "--seccomp-bpf", "-y", "-o", trace, "-e", calls])
    api = project.api()

    run = api.new_run()
    api.post("runs/log-metric", run_id=run, key="loss", value=1, timestamp=1)
    api.upload("candidate:1/weights", b"w" * 3_000_000)

    # The first reply is to the probe that waited for the start.
    wait_until(lambda: trace.read_text().count('"HTTP/1.1 200') == 4, "the trace")
    [blob] = instance.data_dir.glob("files/*/*")
    log = f"{instance.data_dir}/shortlist.sqlite3-wal"
    _, create, metric, upload, _ = (
        [
            ("sync" if "sync" in call else "write", path)
            for call, path in re.findall(r"^\d+ +(\w+)\(\d+<([^>]+)>", part, re.M)
        ]
        for part in trace.read_text().split('"HTTP/1.1 200')
    )

    def last(events, kind, path):
        return max(at for at, event in enumerate(events) if event == (kind, str(path)))

    for events in (create, metric, upload):
        assert last(events, "write", log) < last(events, "sync", log)
    bytes_begin, bytes_end = upload.index(("write", str(blob))), last(upload, "write", blob)
    # The blob's row is safe before its first byte. Its bytes and names are safe before the file's row is written.
    assert upload.index(("sync", log)) < bytes_begin
    for path in (blob, blob.parent, blob.parent.parent):
        assert bytes_end < last(upload, "sync", path) < upload.index(("write", log), bytes_begin)
    assert_verify_passes(instance)
