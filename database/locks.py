"""Locks between all the processes that use one database, on any node. A process that dies gives its locks back."""

import fcntl
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from django.db import connection

_ADVISORY_SPACE = int.from_bytes(b"shrt")


class LockTaken(Exception):
    """Another process has the lock."""


def refuse_to_wait() -> None:
    """An `on_wait` for a caller that only wants a lock that is free."""
    raise LockTaken


def process_lock(
    name: str, *, shared: bool = False, on_wait: Callable[[], None] = lambda: None
) -> AbstractContextManager[None]:
    """Wait for the named lock, calling `on_wait` first if it is taken. It holds no transaction, and does not nest."""
    if connection.vendor == "postgresql":
        return _advisory_lock(name, shared, on_wait)
    return file_lock(Path(f"{connection.settings_dict['NAME']}-{name}.lock"), shared=shared, on_wait=on_wait)


def transaction_lock(name: str, *, shared: bool = False) -> None:
    """Wait for the named lock, and hold it until the write transaction ends. On SQLite there is no other writer."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}({_advisory_key(name)})")


@contextmanager
def file_lock(path: Path, *, shared: bool = False, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Like `process_lock`, between the processes of one machine."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with path.open("a") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(file, mode)
        yield


@contextmanager
def _advisory_lock(name: str, shared: bool, on_wait: Callable[[], None]) -> Iterator[None]:
    call = f"advisory_lock{'_shared' if shared else ''}({_advisory_key(name)})"
    # A connection of its own: a pooled one changes hands, and the pool would hide why it cannot connect.
    parameters = connection.get_connection_params()
    with connection.wrap_database_errors, connection.Database.connect(**parameters, autocommit=True) as own:  # type: ignore[attr-defined]
        own.execute("SET idle_session_timeout = 0; SET statement_timeout = 0; SET lock_timeout = 0")
        if not own.execute(f"SELECT pg_try_{call}").fetchone()[0]:
            on_wait()
            own.execute(f"SELECT pg_{call}")
        yield


def _advisory_key(name: str) -> str:
    return f"{_ADVISORY_SPACE}, {zlib.crc32(name.encode()) >> 1}"
