"""A backup on disk: its manifest, its checksums, and its files of JSON lines."""

import gzip
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from django.conf import settings
from django.db.models import Model

from database.disk import sync_file, sync_folder
from operations import upgrades
from operations.blobs import BlobInfo
from packages_app.models import Blob
from packages_app.storage.folder import FolderStorage
from protocol.errors import InvalidParameter

FORMAT = "shortlist-backup"
VERSION = 1
BATCH_BYTES = 256 * 1024
# Sessions, sent forms and failed sign-ins are of no use later. So no backup depends on django-axes' version.
APPS_LEFT_OUT = {"axes", "sessions", "web"}


class Table(msgspec.Struct):
    columns: list[str]
    rows: int
    last_id: int | None
    sha256: str


class Files(msgspec.Struct):
    count: int
    bytes: int
    sha256: str
    """Of their index."""
    lost: list[str] = []
    """The keys of those that were damaged in the instance, and so are not in the backup."""


class Header(msgspec.Struct):
    """What every version of the format starts with."""

    format: str
    version: int
    release: str
    """The version of Shortlist that made it."""


class Manifest(Header):
    created_at: datetime
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    files: Files

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


class Backup:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.manifest = root / "manifest.json"
        self.seal = root / "manifest.sha256"
        self.unfinished = root / "UNFINISHED"
        self.index = root / "files.jsonl.gz"
        self.tables = root / "tables"
        self.files = root / "files"
        self.storage = FolderStorage(location=self.files)

    def table(self, name: str) -> Path:
        return self.tables / f"{name}.jsonl.gz"

    def blobs(self, lost: Iterable[str] = ()) -> Iterator[BlobInfo]:
        left_out = set(lost)
        shape = tuple[Annotated[str, msgspec.Meta(pattern=rf"\A{Blob.KEY_PATTERN}\Z")], int, str]
        for batch in read_lines(self.index, shape):
            yield from (BlobInfo(*row) for row in batch if row[0] not in left_out)

    def finish(self, manifest: Manifest) -> None:
        """Write the manifest. Everything else is on disk before the mark of an unfinished backup goes."""
        text = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        seal = f"{hashlib.sha256(text).hexdigest()}  {self.manifest.name}\n".encode()
        for path, content in ((self.manifest, text), (self.seal, seal)):
            with path.open("wb") as file:
                file.write(content)
                sync_file(file)
        for folder in (self.tables, self.root, self.root.parent):
            sync_folder(folder)
        self.unfinished.unlink()
        sync_folder(self.root)

    def read_manifest(self) -> Manifest:
        if self.unfinished.exists():
            raise InvalidParameter(f"The backup in {self.root} was never finished. Run backup on that folder again.")
        if not (self.manifest.exists() or self.seal.exists()):
            raise InvalidParameter(f"{self.root} is not the folder of a backup: it has no {self.manifest.name}.")
        try:
            header = msgspec.json.decode(self.manifest.read_bytes(), type=Header)
            if header.format == FORMAT and header.version > VERSION:
                raise too_new_error(header, f"format {header.version}")
            self.check(self.manifest, self.seal.read_text(errors="replace").partition(" ")[0])
            return msgspec.json.decode(self.manifest.read_bytes(), type=Manifest)
        except FileNotFoundError as error:
            raise damaged_error(f"{Path(error.filename).name} is missing") from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise damaged_error(f"{self.manifest.name} cannot be read ({error})") from None

    def check(self, path: Path, sha256: str) -> None:
        if not path.is_file():
            raise damaged_error(f"{path.relative_to(self.root)} is missing")
        if _checksum(path) != sha256:
            raise damaged_error(f"{path.relative_to(self.root)} does not match its checksum")


def backed_up_models(models: dict[str, type[Model]]) -> dict[str, type[Model]]:
    return {table: model for table, model in models.items() if model._meta.app_label not in APPS_LEFT_OUT}


def backed_up_migrations() -> set[upgrades.MigrationKey]:
    return {(app, name) for app, name in upgrades.applied_migrations() if app not in APPS_LEFT_OUT}


def too_new_error(header: Header, feature: str) -> InvalidParameter:
    return InvalidParameter(
        f"The backup was made by a newer Shortlist, {header.release}: it has {feature}. This is {settings.RELEASE}. "
        "Install that version or a later one."
    )


def damaged_error(fault: str) -> InvalidParameter:
    return InvalidParameter(f"The backup is damaged: {fault}. Nothing was restored.")


def write_lines(path: Path, batches: Iterable[Sequence[Any]]) -> str:
    """Write the rows durably, and return the file's checksum."""
    encoder = msgspec.json.Encoder()
    with path.open("wb") as file:
        with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1, mtime=0) as packed:
            for batch in batches:
                packed.write(encoder.encode_lines(batch))
        sync_file(file)
    return _checksum(path)


def read_lines(path: Path, shape: Any) -> Iterator[list[Any]]:
    # Not strict, so that a float may be the text "inf".
    decoder = msgspec.json.Decoder(shape, strict=False)
    with gzip.open(path) as file:
        while text := file.read(BATCH_BYTES) + file.readline():
            try:
                yield decoder.decode_lines(text)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise damaged_error(f"{path.name} has a line that does not fit ({error})") from None


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
