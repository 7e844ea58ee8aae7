"""The tree beside the artifact browser: each folder on the way to the open one, with its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

from artifacts.views.artifact_roots import ArtifactRoot
from packages_app.selectors import Entry
from protocol.paths import join, natural_sort_key
from tracking.models import LoggedModel

MAX_NEIGHBOURS = 12
"""On each side. The folder's own page lists all."""
MAX_UNFOLDED = 500
"""A folder with more files stays folded on its own page, which lists them anyway."""


@dataclass(frozen=True)
class Node:
    name: str
    kind: str
    """model, folder or file"""
    url: str


@dataclass(frozen=True)
class Level:
    """What the tree shows of one folder. The next level is nested in `opened`."""

    before: list[Node]
    opened: Node | None
    after: list[Node]
    skipped_before: int
    skipped_after: int


def outline(root: ArtifactRoot, path: str, listed: Sequence[Entry] = ()) -> list[Level]:
    """Return the tree's levels from the top down to `path`. `listed` is what the open folder holds, in order."""
    names = path.split("/") if path else []
    models = list(root.logged_models())
    levels = []
    if root.logged_model:
        top = root.within(None)
        levels.append(_level(top, "", models, _children(_paths(top)), models.index(root.logged_model)))
        models = []
    paths, folder = _paths(root) if names else [], ""
    for name in names:
        children = _children(paths)
        at = next((at for at, (_, each) in enumerate(children, len(models)) if each == name), None)
        levels.append(_level(root, folder, models, children, at))
        paths = [each.removeprefix(f"{name}/") for each in paths if each.startswith(f"{name}/")]
        models, folder = [], join(folder, name)
    if (models or listed) and len(paths) <= MAX_UNFOLDED:
        levels.append(_level(root, folder, models, [(not entry.is_dir, entry.name) for entry in listed], None))
    return levels


def _paths(root: ArtifactRoot) -> list[str]:
    start = len(root.tree.root) + 1 if root.tree.root else 0
    return [path[start:] for path in root.tree.files().values_list("path", flat=True)]


def _children(paths: list[str]) -> list[tuple[bool, str]]:
    """Return what is directly in a folder as (is_file, name), folders first."""
    return sorted(
        {("/" not in path, path.partition("/")[0]) for path in paths},
        key=lambda each: (each[0], natural_sort_key(each[1])),
    )


def _level(
    root: ArtifactRoot, folder: str, models: list[LoggedModel], children: list[tuple[bool, str]], opened_at: int | None
) -> Level:
    """Return the nodes around the opened one. The logged models come first, and `opened_at` counts them too."""
    total = len(models) + len(children)
    start = max((opened_at or 0) - MAX_NEIGHBOURS, 0)
    end = min(start + 2 * MAX_NEIGHBOURS + 1, total)
    nodes = [Node(model.name, "model", root.within(model).url()) for model in models[start:end]]
    for is_file, name in children[max(start - len(models), 0) : max(end - len(models), 0)]:
        nodes.append(Node(name, "file" if is_file else "folder", root.url(join(folder, name))))
    if opened_at is None:
        return Level([], None, nodes, start, total - end)
    at = opened_at - start
    return Level(nodes[:at], nodes[at], nodes[at + 1 :], start, total - end)
