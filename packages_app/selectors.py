"""Reads packages, and the files in them as a tree of folders."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q, QuerySet

from database.fields import parse_id
from packages_app.models import Package, PackageFile, ProjectUsage
from projects.models import Project
from protocol.errors import InvalidParameter, NotFound, shorten
from protocol.paths import clean_path, join, parent_folders


def packages(project: Project) -> QuerySet[Package]:
    return Package.objects.filter(project=project)


def get_package(project: Project, package_id: int | str) -> Package:
    if package := packages(project).filter(pk=parse_id(package_id)).first():
        return package
    raise NotFound("404 Package Not Found")


def usage_of(project: Project) -> ProjectUsage:
    return ProjectUsage.objects.filter(project=project).first() or ProjectUsage(project=project)


def in_folder(folder: str) -> Q:
    """Match the files at any depth in a folder, as a range that the index can walk: '0' follows '/'."""
    return Q(path__gt=f"{folder}/", path__lt=f"{folder}0") if folder else Q()


@dataclass(slots=True)
class Entry:
    """A file, or a folder with the totals of what is in it."""

    name: str
    is_dir: bool
    size: int
    file_count: int
    sha256: str
    uploaded_at: datetime


@dataclass(frozen=True, slots=True)
class Tree:
    """What an owner shows as its files: a package, a folder in it, or one file. With no package, it is empty.

    The methods take and give paths relative to `root`, and apply the path rule to those they take.
    """

    package_id: int | None = None
    root: str = ""
    only: str | None = None

    @classmethod
    def at(cls, package_id: int | None, path: str) -> "Tree":
        """Return the folder at this path, or a tree of only the file at it."""
        if path and cls(package_id).files().filter(path=path).exists():
            return cls(package_id, path.rpartition("/")[0], only=path)
        return cls(package_id, path)

    def files(self, folder: str = "") -> QuerySet[PackageFile]:
        """Return the files at any depth. Their `path` is the package's: see `relative`."""
        scope = in_folder(join(self.root, clean_path(folder)))
        if self.package_id is None:
            return PackageFile.objects.none()
        files = PackageFile.objects.filter(scope, package=self.package_id).order_by("path")
        return files.filter(path=self.only) if self.only else files

    @property
    def layers(self) -> "tuple[Tree, ...]":
        """The plain trees that this one is made of."""
        return (self,)

    def over(self, base: "Tree") -> "Tree":
        """Return this tree's files, together with those of `base` that none of them is in the way of."""
        return LayeredTree(self.package_id, self.root, self.only, base=base)

    def relative(self, file: PackageFile) -> str:
        return self._relative(file.package_id, file.path)

    def _relative(self, package_id: int, path: str) -> str:
        return path[len(self.root) + 1 :] if self.root else path

    def checksums(self) -> dict[str, str]:
        """Return each file's SHA-256, by its path."""
        rows = self.files().values_list("package", "path", "blob__sha256")
        return {self._relative(package_id, path): sha256 for package_id, path, sha256 in rows}

    def find(self, path: str) -> PackageFile | None:
        return self.files().filter(path=join(self.root, clean_path(path))).select_related("blob").first()

    def file(self, path: str) -> PackageFile:
        """Return the file, as `find` does, but refuse if it is missing or a folder."""
        if found := self.find(path):
            return found
        if self.files(path).exists():
            raise InvalidParameter(f"Artifact path refers to a directory, not a file: '{shorten(path)}'")
        what = f"is no file '{shorten(path)}'" if path else "are no files here"
        raise NotFound(f"404 Not Found: there {what}.")

    def entries(self, folder: str = "") -> list[Entry]:
        """List one level, by name. A file or a missing folder has no entries: clients list before they download."""
        folder = clean_path(folder)
        start = len(folder) + 1 if folder else 0
        entries: dict[str, Entry] = {}
        rows = self.files(folder).values_list("package", "path", "blob__size", "blob__sha256", "uploaded_at")
        for package_id, path, size, sha256, uploaded_at in rows:
            name, slash, _ = self._relative(package_id, path)[start:].partition("/")
            entry = entries.setdefault(name, Entry(name, bool(slash), 0, 0, "" if slash else sha256, uploaded_at))
            entry.size += size
            entry.file_count += 1
            entry.uploaded_at = max(entry.uploaded_at, uploaded_at)
        return [entries[name] for name in sorted(entries)]


@dataclass(frozen=True)
class LayeredTree(Tree):
    """A tree laid over one of another package. `package_id`, `root` and `only` are the upper tree's."""

    base: Tree = field(kw_only=True)

    @property
    def layers(self) -> tuple[Tree, Tree]:
        return Tree(self.package_id, self.root, self.only), self.base

    def files(self, folder: str = "") -> QuerySet[PackageFile]:
        top = self.layers[0]
        paths = top.checksums().keys()
        taken = paths | {parent for path in paths for parent in parent_folders(path)}
        hidden = [
            join(self.base.root, path)
            for path in self.base.checksums()
            if path in taken or not paths.isdisjoint(parent_folders(path))
        ]
        return top.files(folder) | self.base.files(folder).exclude(path__in=hidden)

    def find(self, path: str) -> PackageFile | None:
        lower = self.files().filter(package=self.base.package_id or 0, path=join(self.base.root, clean_path(path)))
        return self.layers[0].find(path) or lower.select_related("blob").first()

    def _relative(self, package_id: int, path: str) -> str:
        if package_id == self.package_id:
            return super()._relative(package_id, path)
        return self.base._relative(package_id, path)
