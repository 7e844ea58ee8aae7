"""Fixtures of two kinds: `api`, `actor` and `project` work in this process; `live` and `make_instance` run `serve`."""

import os
import socket

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

pytest.register_assert_rewrite("tests.support")

from config import environment  # noqa: E402
from notifications.webhooks import addresses  # noqa: E402
from operations.projects import create_project  # noqa: E402
from projects.actors import Actor  # noqa: E402
from projects.models import Role  # noqa: E402
from projects.services.tokens import create_project_token  # noqa: E402
from tests.support.api import Api  # noqa: E402
from tests.support.browser import open_browser  # noqa: E402
from tests.support.instance import Instance  # noqa: E402
from tests.support.postgresql import PostgreSQL  # noqa: E402
from tests.support.s3 import S3Server  # noqa: E402

ON_POSTGRESQL = os.environ.get("TEST_DATABASE") == "postgresql"

# Each takes a minute or so. A worker that began one last would run on alone.
LONG_FIRST = (
    *("faults/test_crowds", "parity/", "imports/test_real_sources", "faults/test_outages", "test_journey"),
    *("clients/", "test_backup", "access/", "test_fuzz", "webhooks/test_serving", "faults/", "test_in_a_browser"),
    *("docs/test_examples", "test_nodes", "test_serve", "test_streaming"),
)

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped for lack of a program")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: [part not in item.nodeid.partition("::")[0] for part in LONG_FIRST])
    if ON_POSTGRESQL:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("once")])
        items[:] = [item for item in items if not item.get_closest_marker("once")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if ON_POSTGRESQL:
        from django.db import connection

        connection.settings_dict["PORT"] = request.getfixturevalue("postgresql").port


@pytest.fixture(scope="session", autouse=True)
def flush_projects_first():
    """SQLite empties tables one by one, and lets the history go only after its projects."""
    from django.db.backends.sqlite3.base import DatabaseOperations

    flush = DatabaseOperations.sql_flush

    def in_order(self, style, tables, **options):
        return flush(self, style, sorted(tables, key=lambda name: name != "projects_project"), **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DatabaseOperations, "sql_flush", in_order)
        yield


@pytest.fixture(autouse=True)
def no_dns(monkeypatch):
    """In this process, the name in a webhook's URL is never looked up."""
    lookup = addresses.lookup
    monkeypatch.setattr(addresses, "lookup", lambda host, flags=0: lookup(host, socket.AI_NUMERICHOST))


@pytest.fixture
def project(db, settings, tmp_path):
    settings.STORAGES = {**settings.STORAGES, "default": environment.storage("", tmp_path)}
    return create_project("team/vision")


@pytest.fixture
def actor(project):
    return Actor.operator(project)


@pytest.fixture
def api(project):
    return api_of(project)


@pytest.fixture
def other_api(project):
    """A maintainer of another project."""
    return api_of(create_project("team/other"))


def api_of(project):
    _, secret = create_project_token(Actor.operator(project), name="test", role=Role.MAINTAINER)
    return Api.in_process(project.pk, secret)


@pytest.fixture(scope="session")
def database_setting(request):
    """Gives the environment for an empty database, of the kind that this pass tests."""
    if not ON_POSTGRESQL:
        return dict
    cluster = request.getfixturevalue("postgresql")
    return lambda: {"SHORTLIST_DATABASE_URL": cluster.new_database()}


@pytest.fixture
def make_instance(tmp_path_factory, database_setting):
    """Makes instances, not yet started, that end with the test. Keywords are environment variables."""
    made = []

    def make(**variables):
        made.append(Instance(tmp_path_factory.mktemp("instance"), **{**database_setting(), **variables}))
        return made[-1]

    yield make
    for instance in made:
        instance.kill()


@pytest.fixture(scope="session")
def server(tmp_path_factory, database_setting):
    """One running server for all tests that only need a project on it."""
    instance = Instance(tmp_path_factory.mktemp("server"), **database_setting())
    try:
        yield instance.start()
    finally:
        instance.kill()


@pytest.fixture
def live(server):
    return server.new_project()


@pytest.fixture
def browser():
    with open_browser() as opened:
        yield opened
