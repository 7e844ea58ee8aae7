"""The tree beside the artifact browser: each folder on the way to the open one, with its neighbours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from artifacts.views.places import Place
from packages_app.selectors import Entry
from protocol.paths import join
from tracking.models import LoggedModel

NEIGHBOURS = 12
"""On each side. The folder's own page lists all."""
MOST_UNFOLDED = 500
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


def outline(place: Place, path: str, listed: Sequence[Entry] = ()) -> list[Level]:
    """`listed` is what the open folder holds, in order."""
    top = place.within(None) if place.logged_model else place
    names = path.split("/") if path else []
    models = list(place.logged_models())
    levels = []
    if place.logged_model:
        levels.append(_level(top, "", [*models, *_children(_paths(top))], place.logged_model))
        models = []
    paths, folder = _paths(place) if names else [], ""
    for name in names:
        children = _children(paths)
        opened = next((child for child in children if child[1] == name), None)
        levels.append(_level(place, folder, [*models, *children], opened))
        paths = [each.removeprefix(f"{name}/") for each in paths if each.startswith(f"{name}/")]
        models, folder = [], join(folder, name)
    if (models or listed) and len(paths) <= MOST_UNFOLDED:
        levels.append(_level(place, folder, [*models, *((not entry.is_dir, entry.name) for entry in listed)], None))
    return levels


def natural(name: str) -> tuple[str, str]:
    """A key that sorts epoch_2 before epoch_10."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name.lower()), name


def _paths(place: Place) -> list[str]:
    start = len(place.tree.root) + 1 if place.tree.root else 0
    return [path[start:] for path in place.tree.files().values_list("path", flat=True)]


def _children(paths: list[str]) -> list[tuple[bool, str]]:
    """Whether each is a file, and its name; folders first."""
    return sorted(
        {("/" not in path, path.partition("/")[0]) for path in paths}, key=lambda each: (each[0], natural(each[1]))
    )


def _level(
    place: Place,
    folder: str,
    items: list[LoggedModel | tuple[bool, str]],
    opened: LoggedModel | tuple[bool, str] | None,
) -> Level:
    def node(item: LoggedModel | tuple[bool, str]) -> Node:
        if isinstance(item, LoggedModel):
            return Node(item.name, "model", place.within(item).url())
        return Node(item[1], "file" if item[0] else "folder", place.url(join(folder, item[1])))

    at = items.index(opened) if opened else 0
    start = max(at - NEIGHBOURS, 0)
    end = min(start + 2 * NEIGHBOURS + 1, len(items))
    after = items[at + 1 if opened else 0 : end]
    return Level(
        list(map(node, items[start:at])),
        node(opened) if opened else None,
        list(map(node, after)),
        start,
        len(items) - end,
    )
