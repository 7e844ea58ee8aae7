"""What Shortlist needs of a database, beyond what Django checks."""

import sqlite3
from contextlib import closing

from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from database.statements import fetch

MIN_SQLITE_VERSION = (3, 35)
"""The first with RETURNING."""


def check_database() -> None:
    """Refuse a database that will not do, before the first write fails with the database's own words."""
    if connection.vendor == "postgresql":
        [(encoding,)] = fetch("SHOW server_encoding")
        if encoding != "UTF8":
            raise ImproperlyConfigured(
                f"The database's encoding is {encoding}, and Shortlist needs UTF-8. "
                "Make one with: createdb --encoding UTF8 --template template0 NAME"
            )
    elif sqlite3.sqlite_version_info < MIN_SQLITE_VERSION or not _sqlite_has_json():
        raise ImproperlyConfigured(
            f"Shortlist needs SQLite {'.'.join(map(str, MIN_SQLITE_VERSION))} or later with its JSON functions, and "
            f"this Python has {sqlite3.sqlite_version}. Use a Python with a newer one, or set SHORTLIST_DATABASE_URL "
            "to a PostgreSQL database."
        )


def _sqlite_has_json() -> bool:
    """Before 3.38, a build could leave them out."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        return bool(scratch.execute("SELECT 1 FROM pragma_function_list WHERE name = 'json_object'").fetchone())
