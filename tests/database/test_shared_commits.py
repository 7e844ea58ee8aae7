import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from database import shared_commits
from database.shared_commits import write_together
from operations.models import Fact
from tests.support.processes import wait_until

pytestmark = [pytest.mark.once, pytest.mark.django_db(transaction=True)]


def write_at_once(names, monkeypatch):
    """Store a fact under each name, and fail at `bad`. Return each call's error, and the commits that there were."""
    monkeypatch.setattr(shared_commits, "MAX_SECONDS", 60)
    leading, commits = threading.Event(), []

    def call(name):
        def work():
            Fact.objects.create(name=name, value=1)
            transaction.on_commit(lambda: commits.append(threading.get_ident()))
            if not leading.is_set():
                leading.set()
                wait_until(lambda: len(shared_commits._waiting) == len(names) - 1, "the other writes")
            if name == "bad":
                raise ValueError(name)

        try:
            write_together(work)
            # Another connection has committed it by now.
            assert Fact.objects.filter(name=name).exists()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(names)) as pool:
        calls = [pool.submit(call, names[0])]
        leading.wait()
        calls += [pool.submit(call, name) for name in names[1:]]
    return [each.exception() and str(each.exception()) for each in calls], commits


def test_writes_that_arrive_together_share_a_commit(monkeypatch):
    errors, commits = write_at_once(["a", "b", "c", "d"], monkeypatch)

    assert (errors, len(commits), len(set(commits))) == ([None] * 4, 4, 1)


@pytest.mark.parametrize("names", [["bad", "b", "c"], ["a", "bad", "c", "d"]])
def test_a_write_that_fails_stores_nothing_and_fails_no_other(monkeypatch, names):
    errors, _ = write_at_once(names, monkeypatch)

    assert errors == [name if name == "bad" else None for name in names]
    assert set(Fact.objects.values_list("name", flat=True)) == set(names) - {"bad"}
