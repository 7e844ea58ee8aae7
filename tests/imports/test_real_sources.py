"""Sources written by the real MLflow 1.29, 2.22 and 3, compared with what MLflow itself reads in them."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace
from unittest.mock import ANY

import psycopg
import pytest

from registry.models import Version
from tests.support.api import as_dict
from tests.support.importing import (
    FilledServer,
    assert_holds,
    expected_in,
    files,
    fingerprint,
    run_import,
    run_named,
    version_files,
)
from tests.support.mlruns import write
from traces import selectors
from traces.models import Trace
from tracking.models import Candidate

pytestmark = pytest.mark.once

CLIENTS = ["mlflow1", "mlflow2", "mlflow3"]
LOAD = """
import sys, mlflow, pandas
print([int(mlflow.pyfunc.load_model(uri).predict(pandas.DataFrame({"x": [1]})).x[0]) for uri in sys.argv[1:]])
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory, postgresql):
    """By client: an mlruns folder, and a running server with its SQLite database. MLflow 3 also fills PostgreSQL."""
    root = tmp_path_factory.mktemp("sources")

    def make(client):
        folder, served, on_postgresql = (root / client / name for name in ("folder", "served", "postgresql"))
        for each in (folder, served, on_postgresql):
            each.mkdir(parents=True)
        url = postgresql.new_database().replace("postgresql:", "postgresql+psycopg2:")
        stores = [((folder / "mlruns").as_uri(), folder), *[(url, on_postgresql)] * (client == "mlflow3")]
        server = servers.enter_context(FilledServer(served, client, stores))
        return SimpleNamespace(folder=folder, served=served, server=server, url=url, on_postgresql=on_postgresql)

    with ExitStack() as servers:
        with ThreadPoolExecutor() as pool:
            sources = dict(zip(CLIENTS, pool.map(make, CLIENTS), strict=True))
        yield sources


def assert_imports(api, project, folder, source, *arguments):
    before = fingerprint(folder)
    run_import(project, source, *arguments).assert_problems()

    assert_holds(api, folder)
    assert Candidate.objects.get(name="child").parent.name == "parent"
    if expected_in(folder)["versions"]:
        assert version_files(api, "scale", 3) == {"d e/Crème.csv": b"a,b\n"}
        assert all(version.source.startswith(("runs:/", "models:/", "dummy")) for version in Version.objects.all())
    assert run_import(project, source, *arguments).assert_problems().changes == 0
    assert fingerprint(folder) == before


def moved(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "moved")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_folder_comes_whole_after_a_move(api, project, made, client, tmp_path):
    folder = moved(made[client].folder, tmp_path)
    assert_imports(api, project, folder, folder / "mlruns")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_server_comes_whole(api, project, made, client):
    assert_imports(api, project, made[client].served, made[client].server.url)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_sqlite_database_comes_whole_after_a_move(api, project, made, client, tmp_path):
    folder = moved(made[client].served, tmp_path)
    arguments = ["--artifacts", folder / "shared"] * (client == "mlflow1")
    assert_imports(api, project, folder, f"sqlite:///{folder}/mlflow.db", *arguments)


def test_postgresql_comes_whole_for_a_user_who_may_only_read(api, project, made):
    source = made["mlflow3"]
    with psycopg.connect(source.url.replace("+psycopg2", ""), autocommit=True) as connection:
        connection.execute("CREATE ROLE only_reads LOGIN IN ROLE pg_read_all_data")
    url = source.url.replace("postgres@", "only_reads:hunter2@")

    assert_imports(api, project, source.on_postgresql, url, "--artifacts", source.on_postgresql / "mlruns")
    assert "hunter2" not in run_import(project, url).said


@pytest.mark.parametrize("kind", ["folder", "database", "server"])
def test_aliases_copies_prompts_links_webhooks_and_used_numbers_come(api, project, made, kind):
    source = made["mlflow3"]
    uris = {"folder": source.folder, "database": source.served / "mlflow.db", "server": source.server.url}
    result = run_import(project, uris[kind]).assert_problems()

    assert api.get("registered-models/alias", name="scale", alias="champion")["model_version"]["version"] == "2"
    model = api.get("registered-models/get", name="scale")["registered_model"]
    assert (model["description"], as_dict(model["tags"])) == ("Multiplies.", {"task": "toy"})
    assert version_files(api, "scale-copy", 1) == version_files(api, "scale", 2) != version_files(api, "scale", 1)
    prompt = api.get("model-versions/get", name="greeting", version=1)["model_version"]
    assert as_dict(prompt["tags"])["mlflow.prompt.text"] == "Hello, {{name}}"
    live = api.get("registered-models/alias", name="greeting", alias="live")["model_version"]
    assert (live["version"], live["description"]) == ("2", "More formal")
    assert [result.count(what, "new") for what in ("prompts", "prompt versions", "traces")] == [1, 2, 1]
    [used] = api.run(Candidate.objects.get(name="child").eid)["inputs"]["model_inputs"]
    assert (
        used["model_id"] == api.run(Candidate.objects.get(name="parent").eid)["outputs"]["model_outputs"][0]["model_id"]
    )
    # A folder holds neither webhooks nor the links that were made later.
    trace, has_tables = Trace.objects.get(), kind != "folder"
    assert {run.name for run in selectors.linked_candidates(trace)} == {"parent", *["child"] * has_tables}
    address = f"{trace.experiment.number}/traces/{trace.eid}/artifacts/attachments"
    assert list(files(api, address).values()) == [b"pixels"]
    webhooks = list(project.webhooks.values_list("name", "events", "is_active", "secret"))
    assert webhooks == [("deploy", ["model_version.created"], False, "")] * has_tables
    assert ("Disabled: the webhook 'deploy'" in result.said) == has_tables
    # A server does not tell that it once had a version 4.
    assert api.post("model-versions/create", name="scale")["model_version"]["version"] == "54"[kind == "server"]
    assert api.run(api.new_run())["info"]["iid"] == Candidate.objects.count()


@pytest.mark.parametrize("state", ["closed", "in use", "copied while in use"])
def test_a_database_in_wal_mode_is_read_to_its_last_commit_and_left_as_it_is(api, project, made, tmp_path, state):
    folder = moved(made["mlflow2"].served, tmp_path)
    script = (
        "import sqlite3; c = sqlite3.connect('mlflow.db'); c.execute('PRAGMA journal_mode=WAL');"
        "c.execute(\"UPDATE experiments SET name = 'renamed' WHERE experiment_id = 1\"); c.commit();"
        "print(flush=True); input(); c.close()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=folder, **pipes) as mlflow:
        mlflow.stdout.readline()
        if state == "closed":
            mlflow.communicate(b"\n")
        elif state == "copied while in use":
            folder = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm"))
        before = fingerprint(folder)

        run_import(project, f"sqlite:///{folder}/mlflow.db").assert_problems()

        assert fingerprint(folder) == before
        mlflow.kill()
    assert api.get("experiments/get-by-name", experiment_name="renamed")


def test_files_that_are_not_found_are_listed_and_come_with_the_next_import(api, project, made, tmp_path):
    folder = moved(made["mlflow2"].served, tmp_path)
    elsewhere = (folder / "mlartifacts").rename(tmp_path / "elsewhere")

    result = run_import(project, folder / "mlflow.db")

    assert "nothing of mlflow-artifacts: was found" in result.problems[-1]
    assert "the files of version 1 of 'scale'" in result.said
    assert not Version.objects.exclude(locked_at=None).exists()
    run_import(project, folder / "mlflow.db", "--artifacts", elsewhere).assert_problems()
    assert_holds(api, folder)


def test_files_come_from_an_s3_root(api, project, made, tmp_path, s3, monkeypatch):
    folder = moved(made["mlflow3"].served, tmp_path)
    for path in filter(lambda path: path.is_file(), (folder / "mlartifacts").rglob("*")):
        key = f"old/{path.relative_to(folder / 'mlartifacts')}"
        s3.client.put_object(Bucket=s3.bucket, Key=key, Body=path.read_bytes())
    shutil.rmtree(folder / "mlartifacts")
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        for column in ("runs.artifact_uri", "logged_models.artifact_location", "model_versions.storage_location"):
            table, name = column.split(".")
            database.execute(f"UPDATE {table} SET {name} = replace({name}, 'mlflow-artifacts:', 's3://shortlist/old')")
    monkeypatch.setenv("MLFLOW_S3_ENDPOINT_URL", s3.endpoint)

    assert_imports(api, project, folder, folder / "mlflow.db", "--artifacts", f"s3://{s3.bucket}/old")


def test_a_trace_without_spans_is_listed_and_keeps_no_other_from_coming_whole(project, made):
    server = made["mlflow3"].server
    source = server.api()
    eid = source.post("traces", experiment_id="0", timestamp_ms=1)["trace_info"]["request_id"]
    try:
        assert source.call("PATCH", f"traces/{eid}", timestamp_ms=2, status="OK").status_code == 200
        run_import(project, server.url).assert_problems("the spans of")
    finally:
        source.post("traces/delete-traces", experiment_id="0", request_ids=[eid])

    assert list(Trace.objects.order_by("pk").values_list("duration_ms", "span_count")) == [(1, 0), (ANY, 3)]


def test_a_server_hands_out_files_on_its_own_disk_and_tells_of_what_cannot_come(api, project, made, tmp_path):
    server = made["mlflow3"].server
    source = server.api()
    with closing(sqlite3.connect(server.folder / "mlflow.db")) as database, closing(sqlite3.connect("")) as before:
        database.backup(before)
        try:
            id = source.new_experiment("on disk", artifact_location=tmp_path.as_uri())
            model_id = source.post("logged-models", experiment_id=id)["model"]["info"]["model_id"]
            write(tmp_path / "models" / model_id, contents={"artifacts/d/w": "1"})
            source.mlflow = "/api/3.0/mlflow"
            source.post("datasets/create", name="questions", experiment_ids=[id])
            source.post("scorers/register", experiment_id=id, name="judge", serialized_scorer='{"name": "judge"}')
            source.post("issues", experiment_id=id, name="slow", description="Too slow.")

            for each in (server.url, server.folder / "mlflow.db"):
                arguments = ["--artifacts", tmp_path] * (each != server.url)
                run_import(project, each, *arguments).assert_problems("issues")
                assert files(api, f"{model_id}/artifacts") == {"d/w": b"1"}
        finally:
            before.backup(database)


@pytest.mark.parametrize("client", CLIENTS)
def test_models_load_through_the_client_once_the_source_is_gone(made, live, client, tmp_path):
    folder = moved(made[client].served, tmp_path)
    uris = [f"runs:/{run_named(folder, 'child')}/model", "models:/scale/1", "models:/scale/Production"]
    uris += ["models:/scale@champion", "models:/scale-copy/latest"] * (client != "mlflow1")
    uris += [f"models:/{id}" for id, about in expected_in(folder)["logged_models"].items() if about[1] in uris[0]]
    live.instance.run(
        "import_mlflow", folder / "mlflow.db", "--project", live.id, "--artifacts", next(folder.glob("*/1")).parent
    )
    shutil.rmtree(folder)
    hidden = made[client].served.rename(tmp_path / "hidden")
    try:
        printed = live.run_python("-c", LOAD, *uris, cwd=tmp_path, client=client)
    finally:
        hidden.rename(made[client].served)

    assert printed.strip() == str([3, 2, 2, 3, 3, 3][: len(uris)])


def test_another_shortlist_comes_whole_with_each_version_as_it_was_locked(api, project, made, live, monkeypatch):
    folder = made["mlflow3"].folder
    live.instance.run("import_mlflow", folder, "--project", live.path)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", live.token)
    source = live.environment["MLFLOW_TRACKING_URI"]
    table = f"candidate:{run_named(folder, 'parent')}/data/d e/Crème.csv"
    live.api().upload(table, b"changed")

    run_import(project, source).assert_problems()

    assert api.download(table) == b"changed"
    live.api().upload(table, b"a,b\n")
    assert run_import(project, source).assert_problems().changes == 1
    assert_imports(api, project, folder, source)
    assert Version.objects.get(model__name="scale", number=1).package.files.first().blob.files.count() == 2
