"""Finds the files that a recorded URI means, in the roots that the import may read.

A URI says where the files were on the machine that wrote it. So it is matched by its end, and never opened as it is.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from imports.readers.roots import BucketRoot, Disk, FolderRoot, Root, holds_something, local_path
from imports.records import File, FileLocation
from imports.report import Report, SourceUnavailable, Unreadable
from protocol import addresses
from protocol.paths import join


class Locator:
    def __init__(self, given: Sequence[str], usual: Sequence[Path], report: Report) -> None:
        """`given` are the roots from the command line, and `usual` those that belong to the source."""
        self._report = report
        folders = [_given_folder(root) for root in given if not _is_bucket(root)]
        self.disk = Disk([*folders, *usual], report)
        self._given: list[Root] = [FolderRoot(folder, self.disk) for folder in folders]
        self._given += [BucketRoot(root) for root in given if _is_bucket(root)]
        self._roots = [*self._given, *(FolderRoot(folder, self.disk) for folder in usual)]
        # A run with no files has no folder either. Only a store in which no run is found is known to be missing.
        self._found_in: set[str] = set()
        self._not_found_in: Counter[str] = Counter()

    def files(self, location: FileLocation, folder: str = "") -> Iterator[File]:
        """Return the files at a location, or none. A location that is not found counts toward the closing report."""
        if (found := self.find(location, folder)) is not None:
            return found
        if self._is_in_a_root(location.uri):
            return iter(())
        recorded = _normalize(location.uri)
        if recorded.startswith("/") and holds_something(Path(recorded)):
            raise Unreadable(f"they are outside the source, at {location.uri}. To bring them, name it in --artifacts.")
        if location.uri and location.owner_id and not self._has_no_files(location):
            self._not_found_in[_store_uri(location)] += 1
        return iter(())

    def find(self, location: FileLocation, folder: str = "") -> Iterator[File] | None:
        """Return the files at a location, or None if no root has it."""
        if location.home and holds_something(Path(location.home)):
            self._found_in.add(_store_uri(location))
            return self.disk.files(Path(location.home, folder))
        for root in self._roots:
            for path in _paths(location, root):
                if root.has(path):
                    self._found_in.add(_store_uri(location))
                    return root.files(join(path, folder))
        return None

    def report_missing_stores(self) -> None:
        if self._given and not any(root.has("") for root in self._given):
            return
        for store, count in self._not_found_in.items():
            if store not in self._found_in:
                self._report.fail(
                    f"any files of {count} runs and logged models",
                    f"nothing of {store} was found. Say where it is with --artifacts, or name an empty folder there "
                    "if they have no files.",
                )

    def _is_in_a_root(self, uri: str) -> bool:
        return any(f"{_normalize(uri)}/".startswith(f"{root.uri}/") for root in self._roots)

    def _has_no_files(self, location: FileLocation) -> bool:
        store = _store_uri(location)
        if location.home and Path(location.home).is_relative_to(store):
            return True
        # A moved folder's own runs; or a folder of this machine, in which no client has stored anything.
        if location.home and store.rpartition("/")[2] in ("mlruns", *Path(location.home).parts[-6:-3]):
            return True
        return store.startswith("/") and Path(store).is_dir()


def _paths(location: FileLocation, root: Root) -> list[str]:
    """Return where in the root the location may be, the likeliest first."""
    recorded = _normalize(location.uri)
    names = [name for name in recorded.split("/") if name not in ("", ".")]
    if ".." in names:
        names = names[len(names) - names[::-1].index("..") :]
    elif f"{recorded}/".startswith(f"{root.uri}/"):
        return [recorded.removeprefix(root.uri).strip("/")]
    elif recorded.startswith(f"{addresses.SCHEME}:") and not location.owner_id:
        return ["/".join(names[1:])] if names[1:] else []
    if location.owner_id in names:
        # An id is unique, so any end of the URI that includes it is a safe match.
        return ["/".join(names[start:]) for start in range(names.index(location.owner_id) + 1)]
    root_name = root.uri.rpartition("/")[2]
    return ["/".join(names[start + 1 :]) for start, name in enumerate(names[:-1]) if name == root_name]


def _normalize(uri: str) -> str:
    """Return a file: URI as a path with forward slashes, and a proxied one as mlflow-artifacts:/ with no host."""
    if (proxied := proxied_path(uri)) is not None:
        return f"{addresses.SCHEME}:/{proxied}"
    if uri.lower().startswith("file:"):
        uri = re.sub(r"(?i)^file:(//(localhost)?(?=/))?", "", unquote(uri))
    return uri.replace("\\", "/").rstrip("/")


def proxied_path(uri: str) -> str | None:
    """Return the path in the store of a server that serves its files itself, or None for any other URI."""
    match = re.fullmatch(r"(?:mlflow-artifacts:(?://[^/]*)?|https?://.*?/api/2\.0/mlflow-artifacts/artifacts)(.*)", uri)
    return match[1].strip("/") if match else None


def _store_uri(location: FileLocation) -> str:
    """Return what stands before the experiment's id: the folder that holds the files of many runs."""
    return re.sub(rf"(/[0-9]+)?(/models)?/{re.escape(location.owner_id)}(/.*)?$", "", _normalize(location.uri))


def _is_bucket(root: str) -> bool:
    return root.lower().startswith("s3://")


def _given_folder(root: str) -> Path:
    if not root or not (folder := local_path(root)).is_dir():
        raise SourceUnavailable(f"--artifacts takes a folder or an s3:// URL, and '{root}' is neither.")
    return folder
