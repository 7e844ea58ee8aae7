"""Shows whether something changed the database."""

import re
from contextlib import contextmanager

from django.apps import apps
from django.db import connection


@contextmanager
def recorded_writes():
    """Gives the list of the writing statements that are tried, whether or not they last."""
    writes = []

    def record(execute, sql, params, many, context):
        if re.match(r"\s*(INSERT|UPDATE|DELETE)", sql):
            writes.append(sql)
        return execute(sql, params, many, context)

    with connection.execute_wrapper(record):
        yield writes


def stored_rows():
    """Every row that Shortlist's apps hold, but the tokens and the identity, which even a refused call may write."""
    return {
        model._meta.label: sorted(map(repr, model._base_manager.values_list()))
        for app in ("projects", "packages_app", "notifications", "tracking", "traces", "registry", "wandb_api")
        for model in apps.get_app_config(app).get_models()
        if model._meta.label not in ("projects.Token", "packages_app.StorageIdentity")
    }


@contextmanager
def nothing_stored():
    """Assert that the block leaves every row as it was."""
    before = stored_rows()
    yield
    assert stored_rows() == before
