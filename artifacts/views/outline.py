"""The tree beside the artifact browser: each folder on the way to the open one, with its neighbours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from artifacts.views.artifact_roots import ArtifactRoot
from packages_app.selectors import Entry
from protocol.paths import join
from tracking.models import LoggedModel

MAX_NEIGHBOURS = 12
"""On each side. The folder's own page lists all."""
MAX_UNFOLDED = 500
"""A folder with more files stays folded on its own page, which lists them anyway."""
_NUMBER = re.compile("[0-9]+")


@dataclass(frozen=True)
class Node:
    name: str
    kind: str
    """model, folder or file"""
    url: str


@dataclass(frozen=True)
class Level:
    """The next level is nested in `opened`."""

    before: list[Node]
    opened: Node | None
    after: list[Node]
    skipped_before: int
    skipped_after: int


def outline(root: ArtifactRoot, path: str, listed: Sequence[Entry] = ()) -> list[Level]:
    """`listed` is what the open folder holds, in order."""
    top = root.within(None) if root.logged_model else root
    names = path.split("/") if path else []
    models = list(root.logged_models())
    levels = []
    if root.logged_model:
        levels.append(_level(top, "", [*models, *_children(_paths(top))], root.logged_model))
        models = []
    paths, folder = _paths(root) if names else [], ""
    for name in names:
        children = _children(paths)
        opened = next((child for child in children if child[1] == name), None)
        levels.append(_level(root, folder, [*models, *children], opened))
        paths = [each.removeprefix(f"{name}/") for each in paths if each.startswith(f"{name}/")]
        models, folder = [], join(folder, name)
    if (models or listed) and len(paths) <= MAX_UNFOLDED:
        levels.append(_level(root, folder, [*models, *((not entry.is_dir, entry.name) for entry in listed)], None))
    return levels


def natural_sort_key(name: str) -> tuple[str, str]:
    """A key that sorts epoch_2 before epoch_10."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name.lower()), name


def _paths(root: ArtifactRoot) -> list[str]:
    start = len(root.tree.root) + 1 if root.tree.root else 0
    return [path[start:] for path in root.tree.files().values_list("path", flat=True)]


def _children(paths: list[str]) -> list[tuple[bool, str]]:
    """Whether each is a file, and its name; folders first."""
    return sorted(
        {("/" not in path, path.partition("/")[0]) for path in paths},
        key=lambda each: (each[0], natural_sort_key(each[1])),
    )


def _level(
    root: ArtifactRoot,
    folder: str,
    items: list[LoggedModel | tuple[bool, str]],
    opened: LoggedModel | tuple[bool, str] | None,
) -> Level:
    def node(item: LoggedModel | tuple[bool, str]) -> Node:
        if isinstance(item, LoggedModel):
            return Node(item.name, "model", root.within(item).url())
        return Node(item[1], "file" if item[0] else "folder", root.url(join(folder, item[1])))

    at = items.index(opened) if opened else 0
    start = max(at - MAX_NEIGHBOURS, 0)
    end = min(start + 2 * MAX_NEIGHBOURS + 1, len(items))
    after = items[at + 1 if opened else 0 : end]
    return Level(
        list(map(node, items[start:at])),
        node(opened) if opened else None,
        list(map(node, after)),
        start,
        len(items) - end,
    )
