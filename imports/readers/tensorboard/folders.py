"""Finds the folders that have event files, and looks at how each file begins."""

import hashlib
import os
from collections import deque
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError

from imports.event_records import EventFile, Position
from imports.readers.tensorboard.events import note_left_out, read_events
from imports.readers.tensorboard.framing import RecordReader
from imports.readers.tensorboard.messages import Event, Summary, decode_text, tag_of
from imports.report import Report
from protocol.paths import natural_sort_key

_PEEK_BYTES = 4096


class FoundFile(NamedTuple):
    path: Path
    file: EventFile
    first_tag: str
    """Empty if it has no summary yet."""


def is_event_file(name: str) -> bool:
    """Say whether TensorBoard would read a file of this name. Hidden ones are the leavings of rsync and macOS."""
    return "tfevents" in name and not name.startswith(".") and not name.endswith(".profile-empty")


def storable(path: object) -> str:
    """Return a path as text that can be stored, whatever its bytes."""
    return decode_text(os.fsencode(str(path)))


def scan(root: Path, report: Report) -> dict[Path, list[FoundFile]]:
    """Return the event files of each folder that has any.

    Links are followed last, and no folder is entered twice. So a link such as `latest` adds nothing, and a loop ends.
    """
    found, seen, waiting = {}, set(), deque([root])
    while waiting:
        folder = waiting.popleft()
        with report.guard(f"the folder {folder}"):
            # A link to a folder above would bring everything beside the root.
            if (real := folder.resolve()) in seen or real in root.parents:
                continue
            seen.add(real)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: natural_sort_key(entry.name))
            folders = [entry for entry in entries if _is_folder(entry)]
            waiting.extendleft(Path(entry) for entry in reversed(folders) if not entry.is_symlink())
            waiting.extend(Path(entry) for entry in folders if entry.is_symlink())
            if files := _look_at_files([Path(entry) for entry in entries if not _is_folder(entry)], report):
                found[folder] = files
    return found


def _is_folder(entry: "os.DirEntry[str]") -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False  # A link that leads to itself.


def _look_at_files(paths: list[Path], report: Report) -> list[FoundFile]:
    files = []
    for path in paths:
        if is_event_file(path.name):
            with report.guard(str(path)):
                files.append(_look_at(path, report))
                report.count("event files", "new")
        elif path.name == "projector_config.pbtxt":
            note_left_out(report, "embeddings")
        elif path.name.endswith((".xplane.pb", ".pt.trace.json", ".pt.trace.json.gz")):
            note_left_out(report, "profiles")
    return files


def _look_at(path: Path, report: Report) -> FoundFile:
    """Read a file up to its first summary. With its time to the microsecond, that tells it from every other."""
    if not path.is_file():
        raise OSError("it is a broken link, or no regular file.")
    digest, tag, fingerprint = hashlib.blake2b(digest_size=12), "", ""
    with path.open("rb") as file:
        # Damage is reported when the whole file is read.
        reader = RecordReader(file, Position(), lambda reason: None)
        for record in chain.from_iterable(reader.blocks(_PEEK_BYTES)):
            digest.update(record)
            with suppress(DecodeError):
                if values := Summary.FromString(Event.FromString(record).summary).values:
                    tag, fingerprint = tag_of(values[0]), digest.hexdigest()
                    break
    read = partial(read_events, path, report)
    return FoundFile(path, EventFile(storable(path.name), reader.size, fingerprint, read), tag)
