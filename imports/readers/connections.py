"""Opens MLflow's SQLite or PostgreSQL database so that nothing can be written to it, or beside it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import psycopg

from imports.report import SourceUnavailable

ROWS_AT_A_TIME = 10_000

_cursor_numbers = count()


@dataclass
class Database:
    """A read-only connection. Each statement stands alone, so a running MLflow never waits long. Parameters are `?`."""

    name: str
    tables: set[str]
    execute: Callable[[str, tuple[Any, ...], bool], Any]

    def rows(self, sql: str, *params: Any) -> list[dict[str, Any]]:
        with closing(self.execute(sql, params, False)) as cursor:
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def stream(self, sql: str, *params: Any) -> Iterator[list[tuple[Any, ...]]]:
        with closing(self.execute(sql, params, True)) as cursor:
            while rows := cursor.fetchmany(ROWS_AT_A_TIME):
                yield rows


@contextmanager
def open_sqlite(path: Path) -> Iterator[Database]:
    if not path.is_file():
        raise SourceUnavailable(f"There is no folder or SQLite database at {path}. A server's URL starts with http.")
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(
                closing(sqlite3.connect(_read_only_uri(path, stack), timeout=60, uri=True))
            )
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        except (sqlite3.Error, OSError) as error:
            raise SourceUnavailable(f"{path} cannot be read as a SQLite database: {error}.") from None
        yield Database(f"sqlite:///{path}", tables, lambda sql, params, _: connection.execute(sql, params))


def _read_only_uri(path: Path, stack: ExitStack) -> str:
    """Return a URI that opens the database, or a copy of it, without a write to its folder.

    In WAL mode even a read-only connection writes the -shm file, and makes that and the -wal if they are missing.
    """
    log, index, journal = (Path(f"{path}-{suffix}") for suffix in ("wal", "shm", "journal"))
    with path.open("rb") as file:
        is_wal = file.read(19)[18:] == b"\x02"
    if is_wal and log.exists() and index.exists():
        return f"{path.as_uri()}?mode=ro&readonly_shm=1"
    if not is_wal and not (journal.exists() and journal.stat().st_size):
        return f"{path.as_uri()}?mode=ro"
    # What is left is a closed WAL database, or one with a write to undo. SQLite may do as it likes with a copy.
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shortlist-import-")))
    before = path.stat().st_mtime_ns
    for each in (log, journal, path):
        if each.exists():
            shutil.copyfile(each, scratch / each.name)
    if path.stat().st_mtime_ns != before:
        raise SourceUnavailable(f"{path} changed while it was read. Run the import again.")
    return (scratch / path.name).as_uri()


@contextmanager
def open_postgresql(url: str) -> Iterator[Database]:
    try:
        options: dict[str, Any] = {"connect_timeout": 10, **psycopg.conninfo.conninfo_to_dict(url)}
    except psycopg.Error:
        # The driver's message would repeat the password.
        raise SourceUnavailable("The source must look like postgresql://user:password@host:port/database.") from None
    try:
        connection = psycopg.connect(**options, autocommit=True)
    except psycopg.Error as error:
        raise SourceUnavailable(f"The source database cannot be reached: {error}") from None

    def execute(sql: str, params: tuple[Any, ...], is_large: bool) -> Any:
        if connection.closed:
            raise SourceUnavailable("The connection to the source database is lost.")
        cursor = connection.cursor(f"rows{next(_cursor_numbers)}", withhold=True) if is_large else connection.cursor()
        return cursor.execute(sql.replace("?", "%s"), params)

    with connection:
        connection.execute("SET default_transaction_read_only = on")
        visible = "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v') AND pg_table_is_visible(oid)"
        tables = {name for (name,) in connection.execute(visible)}
        info = connection.info
        yield Database(f"postgresql://{info.host}:{info.port}/{info.dbname}", tables, execute)
