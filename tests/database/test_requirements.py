import sqlite3

import psycopg
import pytest
from django.core.exceptions import ImproperlyConfigured

from database import requirements

pytestmark = pytest.mark.once


def test_an_old_sqlite_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 35, 0))
    requirements.check_database()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))

    with pytest.raises(ImproperlyConfigured, match=r"SQLite 3\.35 or later.*SHORTLIST_DATABASE_URL"):
        requirements.check_database()


def test_a_database_in_another_encoding_is_refused_at_the_start(postgresql, make_instance):
    url = postgresql.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {connection.info.dbname}_latin ENCODING LATIN1 TEMPLATE template0")

    result = make_instance(SHORTLIST_DATABASE_URL=f"{url}_latin").run("create_project", "a", check=False)

    assert (result.returncode, result.stderr.splitlines()[-1][:41]) == (1, "Error: The database's encoding is LATIN1,")
