"""A full disk, and a database or a storage that goes away: a 503, and then recovery with no restart."""

import io
import random
import re
import resource
import subprocess
import sys
import zipfile
from contextlib import contextmanager, suppress

import pytest
import requests

from tests.support.api import assert_refused
from tests.support.commands import assert_fails, assert_verify_passes
from tests.support.migrated import copy_data_folder, migrated_database
from tests.support.postgresql import PostgreSQL
from tests.support.processes import clean_environment, wait_until, workers
from tests.support.proxy import Site
from tests.support.s3 import S3Server
from tests.support.writers import Writers


def probes(instance):
    return [requests.get(f"{instance.url}/{path}", timeout=60).status_code for path in ("health", "health/ready")]


@pytest.fixture
def small_disk(make_instance):
    """An instance, and a `with` in which its disk is full: a tmpfs if one may be mounted, or else a file size limit."""
    instance = make_instance()
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", instance.data_dir]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
    copy_data_folder(instance)  # A mount hides the first copy.

    @contextmanager
    def filled():
        filler = instance.data_dir / "filler"
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(1024**2))
        yield
        filler.unlink()

    @contextmanager
    def limited():
        for pid in workers(instance):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        yield
        for pid in workers(instance):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    yield instance, filled if is_mounted else limited
    instance.kill()
    if is_mounted:
        subprocess.run(["umount", "--lazy", instance.data_dir], check=True)


def test_a_full_disk(small_disk):
    instance, full_disk = small_disk
    project, not_used_yet = instance.start().new_project(), instance.new_project()
    api = project.api()
    api.new_run()
    api.upload("candidate:1/weights", b"before")

    with Writers(project, 4) as writers:
        writers.wait_for_steps(2)
        before = workers(instance)
        with full_disk():
            wait_until(lambda: all(writer.failures for writer in writers.each), "each writer to be refused")
            response = api.send("PUT", f"{api.artifacts}/candidate:1/weights", bytes(8 * 1024**2))
            assert_refused(response, 503, "TEMPORARILY_UNAVAILABLE", "full")
            assert api.download("candidate:1/weights") == b"before"
            assert not_used_yet.api().get("experiments/get", experiment_id="0")
        writers.wait_for_steps(4)

    assert set(writers.failures) == {503}
    assert workers(instance) == before
    writers.assert_stored(api)
    assert_verify_passes(instance)


@pytest.mark.once
def test_the_real_client_makes_its_run_once_after_a_full_disk(small_disk):
    instance, full_disk = small_disk
    project = instance.start().new_project()
    script = "import mlflow; mlflow.MlflowClient().create_run('0', tags={'large': 'x' * 60_000})"
    environment = clean_environment(**project.environment, MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR=1)

    with full_disk():
        client = subprocess.Popen([sys.executable, "-c", script], env=environment, cwd=instance.folder)
        wait_until(lambda: client.poll() or "/runs/create 429" in instance.log, "the client's first try")

    assert client.wait(120) == 0
    assert len(project.api().post("runs/search", experiment_ids=["0"])["runs"]) == 1


@pytest.mark.once
def test_postgresql_crashes_and_comes_back(make_instance):
    with PostgreSQL() as cluster:
        instance = make_instance(
            SHORTLIST_DATABASE_URL=cluster.new_database().replace("postgres@", "postgres:hunter2@")
        )
        project = instance.start().new_project()

        with Writers(project, 8) as writers:
            writers.wait_for_steps(3)
            before = workers(instance)
            cluster.stop()
            try:
                assert probes(instance) == [200, 503]
                refused = instance.run("serve", "--port=0", check=False)
            finally:
                cluster.start()
            writers.wait_for_steps(4)

        assert_fails(refused, "SHORTLIST_DATABASE_URL")
        assert "hunter2" not in refused.stderr + instance.log
        assert set(writers.failures) == {503}
        assert (workers(instance), probes(instance)) == (before, [200, 200])
        writers.assert_stored(project.api())
        assert_verify_passes(instance)
        instance.kill()


@pytest.mark.once
def test_s3_goes_down_in_mid_upload_and_the_real_client_gets_through_afterwards(make_instance, tmp_path_factory):
    content = random.Random(3).randbytes(20 * 1024**2)
    with S3Server(tmp_path_factory.mktemp("s3")) as s3:
        instance = make_instance(SHORTLIST_STORAGE_URL=s3.new_storage_url())
        project = instance.start().new_project()
        api = project.api()
        run = api.new_run()
        api.upload("candidate:1/weights", b"before")
        before = workers(instance)

        def unfinished():
            return s3.client.list_multipart_uploads(Bucket=s3.bucket).get("Uploads", [])

        def body():
            yield content[: 10 * 1024**2]
            wait_until(unfinished, "the multipart upload")
            s3.stop()
            yield content[10 * 1024**2 :]

        assert_refused(api.send("PUT", f"{api.artifacts}/candidate:1/weights", body()), 503, "TEMPORARILY_UNAVAILABLE")
        assert_refused(api.send("GET", f"{api.artifacts}/candidate:1/weights"), 503, "TEMPORARILY_UNAVAILABLE")
        api.post("runs/log-metric", run_id=run, key="loss", value=1, timestamp=1)
        assert probes(instance) == [200, 503]

        (instance.folder / "retried").write_bytes(content)
        script = f"import mlflow; mlflow.MlflowClient().log_artifact({run!r}, 'retried')"
        environment = clean_environment(**project.environment, MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR=1)
        with subprocess.Popen([sys.executable, "-c", script], env=environment, cwd=instance.folder) as client:
            try:
                wait_until(lambda: "/retried 503" in instance.log, "the client's first try")
            finally:
                s3.start()

        assert client.returncode == 0
        assert (api.download("candidate:1/weights"), api.download("candidate:1/retried")) == (b"before", content)
        assert (workers(instance), probes(instance)) == (before, [200, 200])
        assert unfinished()
        instance.shell("from packages_app.models import Blob; Blob.objects.update(last_used_at='2020-01-01 00:00Z')")
        instance.run("gc")
        assert not unfinished()
        assert_verify_passes(instance)


@pytest.mark.once
def test_s3_goes_down_under_a_zip_and_an_upload_form_behind_the_proxy(make_instance, postgresql, tmp_path_factory):
    # More than the sockets on the way can hold, so that the zip is still being read from S3 when that stops.
    contents = {name: random.Random(name).randbytes(24 * 1024**2) for name in ("a", "b")}
    # More than the proxy takes of any other form.
    uploads = {"a": b"new", "c": bytes(33 * 1024**2)}
    with S3Server(tmp_path_factory.mktemp("s3")) as s3:
        site = Site(migrated_database(postgresql), s3.new_storage_url())
        node = make_instance(**site.settings).start("--workers=1")
        with site.before([node], tmp_path_factory.mktemp("nginx")):
            project, browser = site.new_project(), site.signed_in_session()
            api, page = project.api(), f"{site.url}/{project.path}/-/ml/candidates/1"
            api.new_run()
            for name, content in contents.items():
                api.upload(f"candidate:1/{name}", content)
            form = browser.get(f"{page}/upload").text
            fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)) | {"replace": "on"}

            def send_form():
                files = [("uploads", each) for each in uploads.items()]
                return browser.post(f"{page}/upload", fields, files=files, headers={"Referer": page})

            chunks = browser.get(f"{page}/artifacts?download", stream=True).iter_content(65536)
            received = [next(chunks)]
            s3.stop()
            with pytest.raises(requests.exceptions.ChunkedEncodingError):
                received.extend(chunks)
            assert not zipfile.is_zipfile(io.BytesIO(b"".join(received)))
            for refused in (browser.get(f"{page}/artifacts?download"), send_form()):
                assert (refused.status_code, "The file storage is unavailable" in refused.text) == (503, True)
            assert api.names("candidate:1") == ["a", "b"]

            s3.start()
            with zipfile.ZipFile(io.BytesIO(browser.get(f"{page}/artifacts?download").content)) as whole:
                assert {name: whole.read(name) for name in whole.namelist()} == contents
            assert "Uploaded 2 files" in send_form().text
            assert {name: api.download(f"candidate:1/{name}") for name in uploads} == uploads
        assert_verify_passes(node)
