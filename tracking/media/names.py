"""Says from a file's path, and its first bytes, which panel shows it and at which step."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

_KINDS = {
    **dict.fromkeys([".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp"], "image"),
    **dict.fromkeys([".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav"], "audio"),
    **dict.fromkeys([".mov", ".mp4", ".ogv", ".webm"], "video"),
    **dict.fromkeys([".htm", ".html"], "html"),
    **dict.fromkeys([".csv", ".parquet", ".tsv"], "table"),
}
HISTOGRAM_SUFFIX = ".histogram.json"

# As `log_image(key=, step=)` names its files. MLflow 2 has % for +, and # for the ~ that stands for a slash.
_KEYED_IMAGE = re.compile(r"images/([^/]+?)([+%])step\2(-?\d{1,18})\2timestamp\2(\d{1,18})\2[\w-]+(\2compressed)?\.\w+")
_STEP = re.compile(r"(?<![a-z])((?:step|epoch|iter(?:ation)?|update|episode)[-_= /]?)(\d{1,18})(?!\d)", re.I | re.ASCII)
# What tells the files of one kind apart: an id, or a number that is no part of a word such as f1 or resnet50.
_COUNTER = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|(?<![a-zA-Z0-9])\d+|\d{3,}")
_SPLIT_TABLE = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"columns"\s*:\s*\[')


class Placement(NamedTuple):
    kind: str
    key: str
    step: int = 0
    timestamp: int | None = None
    caption: str = ""


def place_file(path: str, *, is_table: bool = False) -> Placement | None:
    """Return where the file shows, or None if it is no media. `is_table` is what `starts_as_table` says of it."""
    if keyed := _KEYED_IMAGE.fullmatch(path):
        key = re.sub("[~#]", "/", keyed[1])
        return None if keyed[5] else Placement("image", key, int(keyed[3]), int(keyed[4]))
    # Those of `log_table` show in its cells.
    if path.startswith("table_images/"):
        return None
    parts = PurePosixPath(path)
    kind = "histogram" if path.lower().endswith(HISTOGRAM_SUFFIX) else _KINDS.get(parts.suffix.lower())
    if not (kind := "table" if is_table and parts.suffix.lower() == ".json" else kind):
        return None
    key, step = path[: -len(HISTOGRAM_SUFFIX)] if kind == "histogram" else path, 0
    if steps := list(_STEP.finditer(key)):
        key, step = _STEP.sub(r"\1*", key), int(steps[-1][2])
    if kind in ("histogram", "table"):
        return Placement(kind, key, step)
    folder, slash, name = key.rpartition("/")
    general = _COUNTER.sub("*", name.removesuffix(parts.suffix)) + parts.suffix
    return Placement(kind, folder + slash + general, step, caption=parts.stem if general != name else "")


def starts_as_table(head: bytes) -> bool:
    """Say whether JSON begins as that of `log_table` does."""
    return bool(_SPLIT_TABLE.match(head))
