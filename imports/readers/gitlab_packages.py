"""Finds a GitLab project's files. Its packages API is the one listing that every release has."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from urllib.parse import quote, unquote

from imports.readers.fields import Fields
from imports.readers.http import Client, Refused
from imports.report import Report, Unreadable
from registry import labels

_GENERIC = re.compile(r".*/packages/generic/([^/]+)/([^/]+)/?")
_BY_HANDLE = re.compile(r"(?:.*/packages/ml_models|mlflow-artifacts:)/(candidate:)?([0-9]+)(?:/files)?/?")
_BY_NAME = re.compile(r".*/packages/ml_models/([^/]+)/([^/]+)/")
_OF_A_RUN = "candidate_"

Listing = dict[str, tuple[str, int | None]]
"""Each file's URL and size, by its path."""


def version_id(uri: str) -> int | None:
    """Return the id of the version whose files are at the URI, if they are a version's."""
    handle = _BY_HANDLE.fullmatch(uri)
    return int(handle[2]) if handle and not handle[1] else None


class Packages:
    """Lists packages, and remembers which belong to a run or a version, so that it can name the rest."""

    def __init__(self, client: Client, report: Report) -> None:
        self._client, self._report = client, report
        self._url = f"{client.url.rpartition('/ml/')[0]}/packages"
        self._of_versions: dict[int, tuple[str, str]] = {}
        self._claimed: set[tuple[str, str]] = set()
        self.is_listed = True
        """False once the listing of packages has failed."""

    def semvers(self, model: str) -> list[str]:
        """Return the semvers of a model's packages. Each version gets one when it is made."""
        return [version for name, version in self._ml_models if name == model and labels.is_semver(version)]

    def claim_for_run(self, uri: str) -> None:
        """Remember that a run has its files at the URI."""
        if (handle := _BY_HANDLE.fullmatch(uri)) and handle[1]:
            self._claimed.add(("", _OF_A_RUN + handle[2]))

    def claim_for_version(self, model: str, semver: str, id: int | None) -> str:
        """Remember that the version exists, and return the URI of its files. Before 16.8, that goes by name."""
        self._claimed.add((model, semver))
        if id is None:
            return f"{self._url}/ml_models/{quote(model, safe='')}/{quote(semver)}/"
        self._of_versions[id] = model, semver
        return f"mlflow-artifacts:/{id}"

    def listing(self, uri: str) -> Listing:
        """Return the files at a URI. GitLab's listings are flat, with escaped slashes and a row for each upload."""
        base, rows = self._find(uri)
        files: Listing = {}
        for name, size in rows:
            path = unquote(name)
            files[path] = f"{self._url}/{base}/{quote(path)}", None if path in files else size
        return files

    def report_unclaimed(self) -> None:
        """Name each package that has files, and belongs to no run or version that was read."""
        for key in self._ml_models:
            if key in self._claimed or not self._rows(self._ml_models[key]):
                continue
            what = f"the package {self._ml_models[key][0]['name']} {key[1]}"
            if key[1].startswith(_OF_A_RUN):
                self._report.note(f"Left in GitLab: {what}. Its run was deleted, or has other files now.")
            else:
                self._report.fail(what, "no model version that could be read has it. It is in the package registry.")

    def _find(self, uri: str) -> tuple[str, list[tuple[str, int | None]]]:
        """Return the path below /packages from which files are downloaded, and their names and sizes."""
        if generic := _GENERIC.fullmatch(uri):
            name, version = generic.groups()
            # The filter on the name matches a part of it.
            found = self._pages("", package_type="generic", package_name=name, package_version=version)
            exact = [each for each in found if (each["name"], each["version"]) == (name, version)]
            return f"generic/{name}/{version}", self._rows(exact)
        if handle := _BY_HANDLE.fullmatch(uri):
            path = f"{handle[1] or ''}{handle[2]}"
            if handle[1] and not uri.startswith("mlflow-artifacts:"):
                # From 17.9 on, such a run has no package, and a GET for its files would make one. Before, it may have.
                return f"ml_models/{path}/files", self._rows(self._ml_models.get(("", _OF_A_RUN + handle[2]), []))
            return f"ml_models/{path}/files", self._rows_by_handle(path)
        if named := _BY_NAME.fullmatch(uri):
            packages = self._ml_models.get((unquote(named[1]), unquote(named[2])), [])
            return f"ml_models/{named[1]}/{named[2]}", self._rows(packages)
        raise Unreadable(f"GitLab has no listing for {uri}.")

    def _rows_by_handle(self, handle: str) -> list[tuple[str, int | None]]:
        try:
            listed = self._client.call("GET", self._client.api("mlflow-artifacts/artifacts"), path=handle)
        except Refused as refusal:
            # The route came in about 17.5.
            key = self._of_versions.get(int(handle)) if handle.isdecimal() else None
            if not refusal.is_unknown_route or key is None or key not in self._ml_models:
                raise
            return self._rows(self._ml_models[key])
        return [(each["path"], each.get("file_size")) for each in listed.get("files") or []]

    def _rows(self, packages: list[Fields]) -> list[tuple[str, int | None]]:
        files = (file for package in packages for file in self._pages(f"/{int(package['id'])}/package_files"))
        return [(file["file_name"], file["size"]) for file in files]

    @cached_property
    def _ml_models(self) -> dict[tuple[str, str], list[Fields]]:
        """The ml_model packages by name and version. A run's has no name here, since its version is unique."""
        found, failures = defaultdict(list), self._report.failures
        with self._report.guard("the files and versions that only the package registry lists"):
            try:
                for each in self._pages("", package_type="ml_model"):
                    found["" if each["version"].startswith(_OF_A_RUN) else each["name"], each["version"]].append(each)
            except Refused as refusal:
                # A release from before this type of package refuses the filter.
                if refusal.status != 400:
                    raise
        self.is_listed = self._report.failures == failures
        return dict(found)

    def _pages(self, path: str, **arguments: str) -> Iterator[Fields]:
        for page in count(1):
            rows = self._client.call("GET", self._url + path, **arguments, page=page, per_page=100)
            yield from rows
            if len(rows) < 100:
                return
