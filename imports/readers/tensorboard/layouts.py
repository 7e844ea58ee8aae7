"""Says which folders make up one run. Each is a run of its own, but for those that a writer makes inside a run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from imports.event_records import HPARAM_PREFIX, EventFolder, EventRun, Naming, Position
from imports.readers.tensorboard import hparams
from imports.readers.tensorboard.events import read_events
from imports.readers.tensorboard.folders import FoundFile, storable
from imports.records import Pairs
from imports.report import Report

Folders = Mapping[Path, list[FoundFile]]

_SPLITS = {"train", "validation", "valid", "val", "eval", "test"}


class _Part(NamedTuple):
    """How a folder belongs to one above it."""

    whole: Path
    naming: Naming


def group_into_runs(root: Path, folders: Folders, report: Report) -> list[EventRun]:
    """Return the runs, named by their paths from the root."""
    parts = dict(_scalar_parts(folders))
    others = {path: files for path, files in folders.items() if path not in parts}
    parts |= _hparam_parts(others)
    parts |= _split_parts(root, {path: files for path, files in others.items() if path not in parts})
    members = defaultdict(list)
    for path, files in folders.items():
        home, naming = path, Naming()
        while part := parts.get(home):
            home, naming = part.whole, Naming(part.naming.prefix + naming.prefix, naming.suffix + part.naming.suffix)
        members[home].append(EventFolder(storable(path), naming, [each.file for each in files]))
    return [
        EventRun(
            storable((root.name or root) if home == root else home.relative_to(root)),
            storable(home),
            own,
            partial(_params_beside, home, report),
        )
        for home, own in members.items()
    ]


def _scalar_parts(folders: Folders) -> Iterator[tuple[Path, _Part]]:
    """Find the folders of `add_scalars`. For its tag loss, PyTorch makes loss_train, and tensorboardX loss/train."""
    for path, files in folders.items():
        if len(tags := {each.first_tag for each in files} - {""}) != 1:
            continue
        [tag] = tags
        for above in filter(folders.__contains__, path.parents):
            name = storable(path.relative_to(above))
            if _plain(name).startswith(f"{_plain(tag)}_") and name[len(tag) + 1 :]:
                yield path, _Part(above, Naming(suffix=f"/{name[len(tag) + 1 :]}"))
                break


def _plain(name: str) -> str:
    """Return a name as it is in both a tag and a folder. The writers replace other characters in one or the other."""
    return re.sub(r"\W", "_", name)


def _hparam_parts(folders: Folders) -> Iterator[tuple[Path, _Part]]:
    """Find the folders of `add_hparams`. Where those of one writer differ, each is a trial, and a run of its own."""
    by_writer = defaultdict(list)
    for path, files in folders.items():
        if path.parent in folders and {each.first_tag for each in files} - {""} == {"_hparams_/experiment"}:
            by_writer[path.parent].append(path)
    for writer, paths in by_writer.items():
        sets = (_first_params(each.path) for path in paths for each in folders[path] if each.first_tag)
        first = next(sets)
        if all(each == first for each in sets):
            yield from ((path, _Part(writer, Naming(prefix=HPARAM_PREFIX))) for path in paths)


def _first_params(path: Path) -> Pairs:
    # Problems are reported when the file is imported.
    silent = Report(lambda message: None)
    with silent.guard(""):
        for batch in read_events(path, silent, Position(), Naming()):
            return batch.params
    return {}


def _split_parts(root: Path, folders: Folders) -> Iterator[tuple[Path, _Part]]:
    """Find train and its siblings, such as Keras's validation. Beside other runs, those may just be two runs' names."""
    by_parent = defaultdict(list)
    for path in folders.keys() - {root}:
        by_parent[path.parent].append(path)
    for parent, paths in by_parent.items():
        if not (train := folders.get(parent / "train")):
            continue
        # Only TensorFlow 2 names its files so. The manual of Keras has a folder "metrics" for one's own scalars.
        if any(each.file.name.endswith(".v2") for each in train):
            paths = [path for path in paths if path.name in {*_SPLITS, "metrics"}]
        elif len(paths) == 1 or any(path.name not in _SPLITS for path in paths):
            continue
        yield from ((path, _Part(parent, Naming(prefix=f"{path.name}/"))) for path in paths)


def _params_beside(folder: Path, report: Report) -> Pairs:
    with report.guard(str(path := folder / "hparams.yaml")):
        return hparams.from_yaml(path)
    return {}
