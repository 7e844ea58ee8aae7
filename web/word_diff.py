"""What changed between two texts, word by word."""

import re
from typing import NamedTuple

from diff_match_patch import diff_match_patch

_TOKEN = re.compile(r"\{\{\s*+[\w.]++\s*+\}\}|\d++\.\d++|\w+|[^\S\n]+|.", re.DOTALL)
_ELEMENTS = {diff_match_patch.DIFF_DELETE: "del", diff_match_patch.DIFF_INSERT: "ins", diff_match_patch.DIFF_EQUAL: ""}


class Piece(NamedTuple):
    element: str
    """`del`, `ins`, or empty for what both texts have."""
    text: str


def word_diff(old: str, new: str, seconds: float = 0.5) -> list[Piece]:
    """Return both texts as one. What is left after so many seconds is shown as replaced whole."""
    # The library compares characters, so each distinct word stands in as one.
    letters: dict[str, str] = {}
    encoded = [
        "".join(letters.setdefault(token, chr(0x10000 + len(letters))) for token in _TOKEN.findall(text))
        for text in (old, new)
    ]
    words = {letter: token for token, letter in letters.items()}
    differ = diff_match_patch()
    differ.Diff_Timeout = seconds
    found = differ.diff_main(*encoded, checklines=False)
    return _merge_changes([Piece(_ELEMENTS[kind], "".join(map(words.__getitem__, run))) for kind, run in found])


def _merge_changes(pieces: list[Piece]) -> list[Piece]:
    """Join changes that only a space parts, so that a rewritten phrase reads as one change."""
    joined: list[Piece] = []
    removed = added = ""
    for at, piece in enumerate([*pieces, Piece("", "")]):
        if piece.element or (piece.text == " " and 0 < at < len(pieces) - 1):
            removed += piece.text * (piece.element != "ins")
            added += piece.text * (piece.element != "del")
        else:
            joined += [each for each in (Piece("del", removed), Piece("ins", added), piece) if each.text]
            removed = added = ""
    return joined
