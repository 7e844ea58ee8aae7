"""Recognises the folders that have come before. Event files have no run id, so a folder is known by its files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple
from uuid import uuid4

import msgspec

from imports.event_records import EventFolder, EventRun, Naming, Position
from imports.models import Origin
from imports.records import Pairs
from imports.writer.context import WriteContext

KEY_PREFIX = "tensorboard "


class FolderState(msgspec.Struct):
    path: str
    naming: Naming
    """As it was at first, so that a series keeps its key."""
    fingerprints: set[str] = set()
    positions: dict[str, Position] = {}
    """By a file's name, how much of it has come."""


class RunState(msgspec.Struct):
    """What a candidate's origin keeps in its stamps."""

    folders: list[FolderState] = []
    first_ms: int = 0
    last_ms: int = 0
    params: Pairs = {}
    params_ms: int = 0
    outcome: tuple[int, bool] = (0, False)


@dataclass
class Target:
    """A candidate, or one to be made, and the folders that go to it."""

    run: EventRun
    origin: Origin
    state: RunState
    folders: list[tuple[EventFolder, FolderState]] = field(default_factory=list)


class _Known(NamedTuple):
    origin: Origin
    state: RunState
    folder: FolderState


def match_runs(context: WriteContext, runs: list[EventRun]) -> list[Target]:
    """Give each folder its candidate: the one that it went to before, or else that of the rest of its run."""
    matches = _match_folders(context, [folder for run in runs for folder in run.folders])
    targets: dict[str, Target] = {}
    for run in runs:
        home = next((matches[each.path][:2] for each in run.folders if each.path in matches), None)
        home = home or (context.new_origin(Origin.Kind.CANDIDATE, KEY_PREFIX + uuid4().hex), RunState())
        for folder in run.folders:
            if not (known := matches.get(folder.path)):
                known = _Known(*home, FolderState(folder.path, folder.naming))
                known.state.folders.append(known.folder)
            known.folder.path = folder.path
            known.folder.fingerprints |= _fingerprints(folder)
            target = targets.setdefault(known.origin.key, Target(run, known.origin, known.state))
            target.folders.append((folder, known.folder))
    return list(targets.values())


def _match_folders(context: WriteContext, folders: list[EventFolder]) -> dict[str, _Known]:
    """Pair folders, by path, with those that are known, the most alike first. So a copy beside its original is new."""
    by_clue: defaultdict[object, list[_Known]] = defaultdict(list)
    for known in _known_folders(context):
        for clue in (*known.folder.fingerprints, *((known.folder.path, name) for name in known.folder.positions)):
            by_clue[clue].append(known)
    pairs = []
    for folder in folders:
        clues = (*_fingerprints(folder), *((folder.path, file.name) for file in folder.files))
        for known in {id(each): each for clue in clues for each in by_clue.get(clue, ())}.values():
            if likeness := _likeness(folder, known.folder):
                pairs.append((likeness, folder.path, known))
    matches, taken = {}, set()
    for _, path, known in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if path not in matches and id(known) not in taken:
            matches[path] = known
            taken.add(id(known))
    return matches


def _known_folders(context: WriteContext) -> Iterator[_Known]:
    for origin in context.origins(Origin.Kind.CANDIDATE).filter(key__startswith=KEY_PREFIX).order_by("pk"):
        state = msgspec.convert(origin.stamps, RunState)
        yield from (_Known(origin, state, folder) for folder in state.folders)


def _likeness(folder: EventFolder, known: FolderState) -> tuple[int, ...] | None:
    """Rank a known folder that shares a file with this one. Return None if they are two forks of one run."""
    own, is_in_place = _fingerprints(folder), folder.path == known.path
    if not is_in_place and own - known.fingerprints and known.fingerprints - own:
        return None
    has_same_name = PurePath(folder.path).name == PurePath(known.path).name
    return is_in_place, len(own & known.fingerprints), own == known.fingerprints, has_same_name


def _fingerprints(folder: EventFolder) -> set[str]:
    return {file.fingerprint for file in folder.files} - {""}
