"""PostgreSQL's pool of connections, around slow work and outages. On SQLite, each thread keeps its own."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections


def release_connection() -> None:
    """Hand the connection back to PostgreSQL's small pool, before work that may take minutes."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql" and not database.in_atomic_block:
        database.close()


def close_sqlite_connection() -> None:
    """Close the connection, since SQLite keeps each statement's last values, however large, until then."""
    if not connection.in_atomic_block:
        connection.close()


def drop_pooled_connections() -> None:
    """Close all pooled connections. After PostgreSQL has restarted, each would fail one request."""
    if (pool := _pool()) is not None:
        release_connection()
        pool.drain()


def wait_for_connection(seconds: float) -> None:
    """Fail if PostgreSQL's pool has no connection to give by then. A query would wait much longer."""
    if (pool := _pool()) is not None:
        with connection.wrap_database_errors:
            pool.open()  # Django opens it only with the first query.
            pool.putconn(pool.getconn(timeout=seconds))


def _pool() -> Any:
    return getattr(connection, "pool", None)
