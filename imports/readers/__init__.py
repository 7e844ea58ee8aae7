"""One reader for each kind of source. None writes to it, and none imports MLflow."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from imports.readers.connections import open_postgresql, open_sqlite
from imports.readers.database import DatabaseReader
from imports.readers.folder import FolderReader
from imports.readers.gitlab import GitLabReader, is_gitlab
from imports.readers.http import Client
from imports.readers.locator import Locator
from imports.readers.roots import local_path
from imports.readers.server import ServerReader
from imports.records import Source
from imports.report import Report, SourceUnavailable


@contextmanager
def open_source(source: str, artifacts: Sequence[str], report: Report) -> Iterator[tuple[Source, str]]:
    """Choose the reader for a URL or path, and yield it with the source's name without credentials."""
    source = source.strip()
    match = re.match(r"(\w{2,})(\+\w+)?:(?=/)", source)
    scheme = match[1].lower() if match else "file"
    if not source or scheme not in ("http", "https", "postgres", "postgresql", "sqlite", "file"):
        raise SourceUnavailable(
            "The source must be an http(s) URL, an mlruns folder, or a sqlite:/// or postgresql:// URL. For any other "
            "store, start `mlflow server` on it, and import from that server's URL."
        )
    if scheme in ("http", "https"):
        with closing(Client(source)) as client:
            reader = GitLabReader if is_gitlab(client) else ServerReader
            yield reader(client, Locator(artifacts, [], report), report), client.url
    elif scheme.startswith("postgres"):
        with open_postgresql(f"postgresql:{source.partition(':')[2]}") as database:
            yield DatabaseReader(database, Locator(artifacts, [], report), report), database.name
    else:
        path = local_path(_sqlite_file(source) if scheme == "sqlite" else source)
        if scheme == "file" and path.is_dir():
            path = _find_store(path)
            locator = Locator(artifacts, [path, path / ".trash", path.parent / "mlartifacts"], report)
            yield FolderReader(path, locator, report), str(path)
        else:
            with open_sqlite(path) as database:
                locator = Locator(artifacts, [path.parent / "mlartifacts", path.parent / "mlruns"], report)
                yield DatabaseReader(database, locator, report), database.name


def _sqlite_file(url: str) -> str:
    """Return the path in a SQLite URL, read as SQLAlchemy does."""
    if not (path := url.partition(":///")[2].partition("?")[0]):
        raise SourceUnavailable("A SQLite URL must look like sqlite:///relative/mlflow.db or sqlite:////srv/mlflow.db.")
    return path


def _find_store(folder: Path) -> Path:
    for each in (folder, folder / "mlruns"):
        if (each / "meta.yaml").exists():
            raise SourceUnavailable(f"{each} is one experiment or run. Give the mlruns folder that holds it.")
        if each.name == "models" and any(each.glob("*/version-*/meta.yaml")):
            raise SourceUnavailable(f"{each} is only the registry. Give the mlruns folder that holds it.")
        if any(each.glob("*/meta.yaml")) or any(each.glob(".trash/*/meta.yaml")):
            return each
    # A registry may have a store of its own.
    if any(folder.glob("models/*/meta.yaml")):
        return folder
    hint = ""
    if database := next((each for each in (folder / "mlflow.db", folder.parent / "mlflow.db") if each.is_file()), None):
        hint = f" The runs may be in sqlite:///{database}."
    raise SourceUnavailable(f"{folder} is not an mlruns folder: no folder in it has a meta.yaml.{hint}")
