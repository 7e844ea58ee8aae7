"""Tells which usernames a reader could take for each other, by Unicode's list of confusable characters (UTS #39)."""

import unicodedata
from collections.abc import Iterable
from functools import cache

# Hangul's fillers count as letters, and show nothing.
_INVISIBLE = "\u115f\u1160\u3164\uffa0"
_DIRECTION_MARK = "\u200e"


def find_look_alike(name: str, others: Iterable[str]) -> str | None:
    """Return the first of the others that differs from the name only in letter case or by look-alike characters."""
    shapes = _shapes(name)
    return next((other for other in others if shapes & _shapes(other)), None)


def _shapes(name: str) -> set[str]:
    """Return what the name looks like in small letters. There are two, since a capital I passes for an l and an i."""
    name = unicodedata.normalize("NFKC", name)
    return {_skeleton(name.casefold()), _skeleton(_skeleton(name).casefold())}


def _skeleton(text: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", text).translate(_prototypes()))


@cache
def _prototypes() -> dict[int, str]:
    """Map each confusable character to the one that stands for its group. The data is read with the first new name."""
    from confusable_homoglyphs.utils import load

    # The library lists each pair both ways round, so a group's prototype is the one with several entries.
    alike = {
        text.strip(_DIRECTION_MARK): [each["c"].strip(_DIRECTION_MARK) for each in entries]
        for text, entries in load("confusables.json").items()
    }
    prototypes = {
        ord(text): other
        for text, (other, *more) in alike.items()
        if len(text) == 1 and not more and (len(other) > 1 or len(alike[other]) > 1 or other < text)
    }
    return prototypes | dict.fromkeys(map(ord, _INVISIBLE), "")
