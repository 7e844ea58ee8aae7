"""Reads TensorBoard's event files, with neither TensorFlow nor TensorBoard."""

import os
import re
from pathlib import Path

from imports.event_records import EventRun
from imports.readers.tensorboard.folders import is_event_file, scan
from imports.readers.tensorboard.layouts import group_into_runs
from imports.report import Report, SourceUnavailable, printable


def log_folder(path: str) -> Path:
    """Return the folder that a user's path names, or say what to give instead."""
    if re.match(r"\w{2,}://", path):
        raise SourceUnavailable("PATH must be a folder on this machine. Copy or mount the logs first.")
    if not path:
        raise SourceUnavailable("PATH is empty. Give the folder that you would give to tensorboard --logdir.")
    folder = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's raises for an unknown user)
    if folder.is_dir():
        return folder
    if not folder.exists():
        raise SourceUnavailable(printable(f"{folder} does not exist."))
    hint = f"Give its folder, {folder.parent}." if is_event_file(folder.name) else "Give a folder of event files."
    raise SourceUnavailable(printable(f"{folder} is a file. {hint}"))


def find_runs(root: Path, report: Report) -> list[EventRun]:
    """Return the runs at any depth below a folder. Only the beginning of each file is read."""
    if folders := scan(root, report):
        return group_into_runs(root, folders, report)
    raise SourceUnavailable(printable(f"{root} has no event files: no file in or below it is named *tfevents*."))
