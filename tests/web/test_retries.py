"""In an outage, a write that stored nothing is answered so that MLflow's client sends it again."""

import sqlite3
from unittest.mock import Mock

import pytest
from django.db import OperationalError, connection

from tests.support.api import assert_refused
from tracking.models import Candidate

OUTAGE = "TEMPORARILY_UNAVAILABLE"


def failing_at(words):
    def wrapper(execute, sql, *rest):
        if words in sql:
            raise OperationalError("The connection is gone.")
        return execute(sql, *rest)

    return connection.execute_wrapper(wrapper)


@pytest.mark.django_db(transaction=True)
def test_a_create_gets_a_429_only_if_it_certainly_stored_nothing(api, monkeypatch):
    def create():
        return api.call("POST", "runs/create", experiment_id="0")

    for statement in ("projects_token", "INSERT INTO tracking_candidatetag"):
        with failing_at(statement):
            assert_refused(create(), 429, OUTAGE)
    assert not Candidate.objects.exists()

    with monkeypatch.context() as patch:
        patch.setattr("tracking.api.runs.render_new_run", Mock(side_effect=OperationalError("After the commit.")))
        assert_refused(create(), 503, OUTAGE)
    assert Candidate.objects.count() == 1

    for code, status in (sqlite3.SQLITE_IOERR_FSYNC, 503), (sqlite3.SQLITE_FULL, 429):
        cause = sqlite3.OperationalError()
        cause.sqlite_errorcode = code

        def commit(cause=cause):
            raise OperationalError from cause

        with monkeypatch.context() as patch:
            patch.setattr(connection, "commit", commit)
            assert_refused(create(), status, OUTAGE)


@pytest.mark.parametrize(
    ("method", "route"), [("POST", "runs/log-metric"), ("POST", "runs/search"), ("PATCH", "registered-models/update")]
)
def test_what_the_client_repeats_anyway_gets_a_503(api, method, route):
    with failing_at("projects_token"):
        assert_refused(api.call(method, route), 503, OUTAGE)
