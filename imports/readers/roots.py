"""The folders and buckets that an import may read. A link that leads out of them all is reported, not followed."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import parse_qsl, unquote, urlsplit

import boto3

from imports.readers.http import is_on
from imports.records import CHUNK_BYTES, Content, File
from imports.report import Report, SourceUnavailable, Unreadable
from packages_app.storage.bucket import S3_ERRORS
from protocol.paths import join


def local_path(path_or_uri: str) -> Path:
    """Return the absolute path that a path or a file: URI names."""
    path = path_or_uri
    if uri := re.fullmatch(r"(?is)file:(?://localhost(?=/)|//)?(.*)", path):
        path = unquote(uri[1])
    try:
        return Path(path).expanduser().resolve()
    except (RuntimeError, ValueError) as error:
        raise SourceUnavailable(f"'{path_or_uri}' leads nowhere: {error}") from None


class Root(Protocol):
    """A folder or bucket that holds files. Paths are relative to it."""

    uri: str

    def has(self, path: str) -> bool:
        """Say whether there is a file at this path, or anything below it."""

    def files(self, path: str) -> Iterator[File]:
        """Yield the files below the path, or the one at it."""


class Disk:
    """Reads below some folders. Paths are text, since pathlib would cost more than reading a small file does."""

    def __init__(self, folders: Sequence[Path], report: Report) -> None:
        self._folders, self._report = folders, report

    def check(self, path: str) -> str:
        """Return the path, unless it leads out of the folders."""
        target = Path(os.path.realpath(path))
        if not any(target.is_relative_to(folder) for folder in self._folders):
            raise Unreadable(f"it leads out of the source, to {target}. To bring that, name its folder in --artifacts.")
        return path

    def entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        """Yield what is in a checked folder, but for links that lead out."""
        with self._report.guard(folder), os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_symlink() or self._may_follow(entry.path):
                    yield entry

    def walk(self, folder: str, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
        """Yield the files at any depth in a checked folder: the path from there, and the whole path."""
        for entry in self.entries(folder):
            if entry.is_file():
                yield prefix + entry.name, entry.path
            elif not entry.is_dir():
                self._report.fail(entry.path, "it is neither a file nor a folder.")
            elif entry.is_symlink() and os.path.realpath(entry.path) in map(os.path.realpath, (*above, folder)):
                self._report.fail(entry.path, "it is a link to a folder that holds it.")
            else:
                yield from self.walk(entry.path, f"{prefix}{entry.name}/", (*above, folder))

    def files(self, path: Path) -> Iterator[File]:
        self.check(str(path))
        if path.is_file():
            yield File(path.name, partial(_open, path))
        elif path.is_dir():
            yield from (File(name, partial(_open, Path(whole))) for name, whole in self.walk(str(path)))

    def _may_follow(self, link: str) -> bool:
        with self._report.guard(f"the link {link}"):
            Path(self.check(link)).stat()
            return True
        return False


class FolderRoot:
    def __init__(self, folder: Path, disk: Disk) -> None:
        self.uri, self._folder, self._disk = str(folder), folder, disk

    def has(self, path: str) -> bool:
        return os.path.lexists(f"{self.uri}/{path}") and holds_something(self._folder / path)

    def files(self, path: str) -> Iterator[File]:
        return self._disk.files(self._folder / path)


class BucketRoot:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            raise SourceUnavailable("A bucket in --artifacts must look like s3://bucket/prefix.") from None
        self._bucket, self._prefix = parts.netloc, parts.path.strip("/")
        self.uri = f"s3://{join(self._bucket, self._prefix)}"
        endpoint = dict(parse_qsl(parts.query)).get("endpoint_url") or os.environ.get("MLFLOW_S3_ENDPOINT_URL")
        try:
            verify = False if is_on("MLFLOW_S3_IGNORE_TLS") else None
            self._client = boto3.client("s3", endpoint_url=endpoint or None, verify=verify)
            self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)
        except (*S3_ERRORS, ValueError) as error:
            raise SourceUnavailable(f"{self.uri} cannot be read: {error}") from None

    def has(self, path: str) -> bool:
        return next(self.files(path), None) is not None

    def files(self, path: str) -> Iterator[File]:
        key = join(self._prefix, path)
        folder = f"{key}/" if key else ""
        with _reading(*S3_ERRORS):
            for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=key):
                for each in page.get("Contents", []):
                    found = each["Key"]
                    # Consoles mark a folder with an empty object whose key ends in a slash.
                    if (found == key or found.startswith(folder)) and not found.endswith("/"):
                        name = key.rpartition("/")[2] if found == key else found.removeprefix(folder)
                        yield File(name, partial(self._open, found, each["ETag"]))

    def _open(self, key: str, etag: str) -> nullcontext[Content]:
        return nullcontext(Content(etag, self._chunks(key)))

    def _chunks(self, key: str) -> Iterator[bytes]:
        with _reading(*S3_ERRORS), closing(self._client.get_object(Bucket=self._bucket, Key=key)["Body"]) as body:
            yield from body.iter_chunks(CHUNK_BYTES)


def holds_something(path: Path) -> bool:
    if not path.is_dir():
        return path.is_symlink() or path.exists()
    with os.scandir(path) as entries:
        return any(entries)


@contextmanager
def _open(path: Path) -> Iterator[Content]:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        yield Content(f"{status.st_size} {status.st_mtime_ns}", _chunks(file))


def _chunks(file: Any) -> Iterator[bytes]:
    with _reading(OSError):
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


@contextmanager
def _reading(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise Unreadable(str(error)) from error
