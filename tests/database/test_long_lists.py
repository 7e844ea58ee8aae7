"""No page is too long for SQLite as it is usually built, which binds fewer values than Debian's does."""

import sqlite3

import pytest
from django.db import connection

from protocol import limits
from registry.models import Alias
from tests.support.factories import add_candidate, make_registered_version
from traces.models import Trace
from tracking.models import Candidate, Experiment, ExperimentTag, LoggedModel

STOCK_LIMIT = 32_766


@pytest.fixture
def bind_at_most(project):
    """Lowers SQLite's limit. Tests that need not fill the stock one take a lower one, and so fewer rows."""
    if connection.vendor != "sqlite":
        yield lambda limit: None
        return
    name, sqlite = sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, connection.connection
    before = sqlite.getlimit(name)
    yield lambda limit: sqlite.setlimit(name, limit)
    sqlite.setlimit(name, before)


def make_experiments(project, count):
    return Experiment.objects.bulk_create(Experiment(project=project, number=n, name=n) for n in range(1, count + 1))


@pytest.mark.slow
def test_a_page_of_more_experiments_than_a_stock_sqlite_binds(api, project, bind_at_most):
    last = make_experiments(project, STOCK_LIMIT + 1)[-1]
    ExperimentTag.objects.create(owner=last, key="a", value="b")
    bind_at_most(STOCK_LIMIT)

    found = api.post("experiments/search", max_results=50_000, order_by=["experiment_id DESC"])["experiments"]

    assert (len(found), found[0]["tags"]) == (STOCK_LIMIT + 2, [{"key": "a", "value": "b"}])


def test_every_search_takes_more_rows_than_can_be_bound(api, project, bind_at_most):
    count = 1100
    experiments = make_experiments(project, count)
    common = [{"project": project, "experiment": each, "eid": f"id{each.number}"} for each in experiments]
    Candidate.objects.bulk_create(Candidate(iid=n, start_time=n, **each) for n, each in enumerate(common))
    LoggedModel.objects.bulk_create(LoggedModel(**each) for each in common)
    Trace.objects.bulk_create(Trace(start_ms=1, **each) for each in common)
    bind_at_most(count - 1)
    ids = [str(each.number) for each in experiments]
    names = ", ".join(f"'id{number}'" for number in [*ids[1:], "é\\"])

    assert len(api.get("experiments/list")["experiments"]) == count + 1
    assert len(api.get("runs/list", run_view_type="ALL", max_results=count)["runs"]) == count
    runs = api.post("runs/search", experiment_ids=ids, filter=f"run_id NOT IN ({names})")["runs"]
    assert [run["info"]["run_id"] for run in runs] == ["id1"]
    assert len(api.post("logged-models/search", experiment_ids=ids, max_results=count)["models"]) == count
    traces = api.get("traces", experiment_ids=ids, max_results=limits.TRACE_PAGE)["traces"]
    assert len({trace["experiment_id"] for trace in traces}) == limits.TRACE_PAGE


def test_a_page_of_models_whose_aliases_point_at_more_than_a_thousand_versions(api, actor):
    version = make_registered_version(actor)
    kind, model = type(version), version.model
    copies = kind.objects.bulk_create(
        kind(project=actor.project, model=model, number=n, public_id=version.public_id + n) for n in range(2, 1003)
    )
    Alias.objects.bulk_create(Alias(model=model, version=each, name=f"a{each.number}") for each in copies)

    assert len(api.get("registered-models/search")["registered_models"][0]["aliases"]) == 1002


def test_a_csv_has_more_params_than_can_be_bound(actor, client, admin_user, bind_at_most):
    params = {f"é{number}": f"value-{number}" for number in range(1100)}
    add_candidate(actor, "wide", params=params)
    client.force_login(admin_user)
    bind_at_most(len(params) - 1)

    row = client.get("/team/vision/-/ml/experiments/0.csv").getvalue().decode().splitlines()[1]

    assert set(row.split(",")) >= set(params.values())
