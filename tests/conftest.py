"""Fixtures of two kinds: `api`, `actor` and `project` work in this process; `live` and `make_instance` run `serve`.

A test that uses the second kind, or a service, is marked `slow` here, and `make test` leaves it out.
"""

import gc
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
from tests.support import processes, shared  # noqa: E402
from tests.support.api import Api  # noqa: E402
from tests.support.browser import open_browser  # noqa: E402
from tests.support.migrated import instance_factory  # noqa: E402
from tests.support.postgresql import PostgreSQL  # noqa: E402
from tests.support.s3 import S3Server  # noqa: E402

ON_POSTGRESQL = os.environ.get("TEST_DATABASE") == "postgresql"

# They count if a test uses them through another fixture, too. So does a parameter "postgresql" or "s3".
SLOW_FIXTURES = {"browser", "make_instance", "make_module_instance", "postgresql", "s3", "server"}

# Each takes a minute or so. A worker that began one last would run on alone.
LONG_FIRST = (
    *("faults/test_crowds", "clients/test_wandb", "parity/", "imports/test_real_sources", "faults/test_outages"),
    *("test_journey", "clients/", "test_backup", "access/", "test_fuzz", "webhooks/test_serving", "faults/"),
    *("test_in_a_browser", "docs/test_examples", "test_nodes", "test_serve", "test_streaming"),
)

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped for lack of a program")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        shared.begin_run()
        config.add_cleanup(shared.end_run)


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    services = [value for value in parameters if isinstance(value, str) and value in ("postgresql", "s3")]
    if services or SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    processes.in_quick_test = not (ON_POSTGRESQL or item.get_closest_marker("slow"))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: [part not in item.nodeid.partition("::")[0] for part in LONG_FIRST])
    if ON_POSTGRESQL:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("once")])
        items[:] = [item for item in items if not item.get_closest_marker("once")]


def pytest_collection_finish():
    gc.freeze()  # Or else each full collection would walk all the loaded code.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def postgresql():
    return shared.once_per_run("postgresql", lambda folder: PostgreSQL().start())


@pytest.fixture(scope="session")
def s3():
    return shared.once_per_run("s3", lambda folder: S3Server(folder).start())


@pytest.fixture(scope="session")
def cluster_of_this_pass(request):
    """PostgreSQL, or None in a pass on SQLite."""
    return request.getfixturevalue("postgresql") if ON_POSTGRESQL else None


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix, cluster_of_this_pass):
    if cluster_of_this_pass:
        from django.db import connection

        connection.settings_dict["PORT"] = cluster_of_this_pass.port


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


@pytest.fixture
def make_instance(tmp_path_factory, cluster_of_this_pass):
    """Makes migrated instances, not yet started, that end with the test. Keywords are environment variables.

    With `empty=True`, an instance has no data folder and no tables, as before a user's very first command.
    """
    with instance_factory(tmp_path_factory, cluster_of_this_pass) as make:
        yield make


@pytest.fixture(scope="module")
def make_module_instance(tmp_path_factory, cluster_of_this_pass):
    """Like `make_instance`, for instances that the tests of one file share."""
    with instance_factory(tmp_path_factory, cluster_of_this_pass) as make:
        yield make


@pytest.fixture(scope="session")
def server(tmp_path_factory, cluster_of_this_pass):
    """One running server for all tests that only need a project on it."""
    with instance_factory(tmp_path_factory, cluster_of_this_pass) as make:
        yield make().start()


@pytest.fixture
def live(server):
    return server.new_project()


@pytest.fixture
def browser():
    with open_browser() as opened:
        yield opened
