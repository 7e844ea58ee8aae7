"""The one rule for file paths, on every route that reads or writes a file."""

import re
from itertools import accumulate
from urllib.parse import urlparse

from protocol import limits
from protocol.errors import invalid_value


def clean_path(path: str) -> str:
    """Return the path as it is stored: relative, with no empty or `.` segment. The root is the empty path.

    The web server has decoded the path once, and nothing decodes it again: `%2e` is three characters of a name.
    """
    segments = [segment for segment in path.split("/") if segment not in ("", ".")]
    cleaned = "/".join(segments)
    if problem := _problem(path, segments, cleaned):
        raise invalid_value("path", path, f"Invalid path: {problem}.")
    return cleaned


def join(*paths: str) -> str:
    """Join paths with slashes, leaving out the empty ones."""
    return "/".join(path for path in paths if path)


def parent_folders(path: str) -> list[str]:
    """Return the folders that lead to a path, outermost first."""
    return list(accumulate(path.split("/")[:-1], join))


def why_not_fetchable(path: str) -> str:
    """Return why the MLflow client cannot download the file at this stored path, or nothing if it can.

    Clients 2 and 3 read each name in a listing as a URL, and ask for the outcome without quoting it.
    """
    if found := re.search(r"[#?]|%[0-9A-Fa-f]{2}", path):
        return f"it takes the '{found[0]}' for part of a URL"
    for name in path.split("/"):
        if name.startswith(" "):
            return "it drops the space at the start of a name"
        if (":" in name or ";" in name) and (asked := urlparse(name).geturl()) != name:
            return f"it reads '{name}' as a URL, and asks for '{asked}'"
    return ""


def _problem(path: str, segments: list[str], cleaned: str) -> str | None:
    if path.startswith("/") or (cleaned[1:3] == ":/" and cleaned[0].isascii() and cleaned[0].isalpha()):
        return "it must be relative"
    if ".." in segments:
        return "it cannot contain '..'"
    if "\\" in path:
        return "it cannot contain a backslash"
    if limits.CONTROL_CHARACTERS.search(path):
        return "it cannot contain control characters"
    try:
        encoded = cleaned.encode()
    except UnicodeEncodeError:
        return "it must be valid UTF-8"
    if len(encoded) > limits.PATH_BYTES:
        return f"it is longer than {limits.PATH_BYTES} bytes"
    # A longer name could be stored, but no client could save the file.
    if any(len(segment) > limits.PATH_SEGMENT_BYTES for segment in encoded.split(b"/")):
        return f"a name in it is longer than {limits.PATH_SEGMENT_BYTES} bytes"
    return None


def natural_sort_key(name: str) -> tuple[str, str]:
    """Return a key that sorts epoch_2 before epoch_10."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), name.lower()), name
