"""Declaring and waking jobs."""

from queue import Empty, SimpleQueue

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction

from database.transactions import write_transaction
from jobs.registry import JOBS, Job, job, wake_on_commit
from jobs.runner import run_jobs
from projects.models import Project


def test_an_app_declares_jobs_in_its_jobs_module_and_names_are_unique():
    def send_deliveries():
        pass

    assert JOBS["send_deliveries"].run.__module__ == "notifications.jobs"
    with pytest.raises(ImproperlyConfigured, match="Two jobs are named send_deliveries"):
        job(every=1)(send_deliveries)


def test_a_commit_wakes_the_job_which_sees_the_change_and_a_rollback_does_not(transactional_db, monkeypatch):
    seen = SimpleQueue()
    counter = Job("count", lambda: seen.put(Project.objects.count()), every=3600)
    monkeypatch.setitem(JOBS, "count", counter)
    with run_jobs([counter]):
        assert seen.get(timeout=10) == 0
        with write_transaction():
            wake_on_commit("count")
            transaction.set_rollback(True)
        with write_transaction():
            wake_on_commit("count")
            Project.objects.create(path="team/vision")
            with pytest.raises(Empty):
                seen.get(timeout=0.2)
        assert seen.get(timeout=10) == 1
