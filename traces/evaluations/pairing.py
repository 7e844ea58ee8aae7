"""Finds which traces of two evaluations are about the same example.

MLflow gives an example no id. Two evaluations may have scored one trace, or traces with equal inputs. But a trace may
also begin with the call of the model, and its inputs then hold the prompt that is being compared. So if no inputs are
equal, examples are told apart by what varies between them.
"""

import json
import os
import string
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec

from traces import values
from traces.evaluations.reading import Evaluation

Path = tuple[Any, ...]

_NO_INPUTS = (b"null", b"{}", b"[]", b'""')
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class Example(NamedTuple):
    """Its traces in both evaluations. It has several on a side that repeated it."""

    before: list[int]
    after: list[int]


@dataclass
class Pairing:
    paired: list[Example] = field(default_factory=list)
    other_expectations: list[Example] = field(default_factory=list)
    """The inputs are the same, but not the right answer, so the scores cannot be compared."""
    only_before: list[Example] = field(default_factory=list)
    only_after: list[Example] = field(default_factory=list)
    by_varying_parts: bool = False


def pair_examples(before: Evaluation, after: Evaluation) -> Pairing:
    """Return the examples of two evaluations, each kind in the order in which they were logged."""
    shared = set(before.traces).intersection(after.traces)
    pairing = Pairing(paired=[Example([pk], [pk]) for pk in sorted(shared)])
    left = [set(each.traces) - shared for each in (before, after)]
    if not all(left):
        found = _match(*(dict.fromkeys(sorted(own)) for own in left))
    else:
        sides = list(zip((before, after), left, strict=True))
        found = _match(*(_keys_of_whole(side, own) for side, own in sides))
        if not shared and not any(map(all, found)):
            loosely = _match(*(_keys_of_varying_parts(side, own) for side, own in sides))
            if any(map(all, loosely)):
                found, pairing.by_varying_parts = loosely, True
    expected = before.expectations() | after.expectations() if any(map(all, found)) else {}
    for example in found:
        if not all(example):
            (pairing.only_before if example.before else pairing.only_after).append(example)
        else:
            (pairing.other_expectations if _disagree(example, expected) else pairing.paired).append(example)
    return pairing


def _match(before: Mapping[int, Hashable], after: Mapping[int, Hashable]) -> list[Example]:
    """Gather the traces that have equal keys. One without a key is an example of its own."""
    found: dict[Hashable, Example] = {}
    for side, keys in ((1, after), (0, before)):
        for pk, key in keys.items():
            found.setdefault(pk if key is None else key, Example([], []))[side].append(pk)
    return list(found.values())


def _keys_of_whole(evaluation: Evaluation, traces: set[int]) -> dict[int, Hashable]:
    keys: dict[int, Hashable] = dict.fromkeys(sorted(traces))
    for pk, text in evaluation.inputs():
        if pk in traces and (canonical := _canonical(text)) not in _NO_INPUTS:
            keys[pk] = blake2b(canonical, digest_size=16).digest()
    return keys


def _keys_of_varying_parts(evaluation: Evaluation, traces: set[int]) -> dict[int, Hashable]:
    """Return what is left of each input without the settings and the template, which all of them share."""
    by_path: defaultdict[Path, dict[int, str]] = defaultdict(dict)
    # One copy of each text, since a system prompt is long.
    texts: dict[str, str] = {}
    for pk, stored in evaluation.inputs():
        for path, text in _leaves(stored) if pk in traces else ():
            by_path[path][pk] = texts.setdefault(text, text)
    parts: defaultdict[int, list[str]] = defaultdict(list)
    for own in by_path.values():
        if len(distinct := set(own.values())) == 1 and len(own) == len(traces):
            continue
        start, end = _shared_ends(distinct) if len(distinct) > 1 else (0, 0)
        for pk, text in own.items():
            parts[pk].append(text[start : len(text) - end])
    return {pk: tuple(sorted(parts[pk])) or None for pk in sorted(traces)}


def _shared_ends(texts: set[str]) -> tuple[int, int]:
    """Return how many characters all texts begin with, and end with. Neither cuts a word or a number."""
    start = _shared_start(list(texts))
    return start, _shared_start([text[start:][::-1] for text in texts])


def _shared_start(texts: list[str]) -> int:
    return len(os.path.commonprefix(texts).rstrip(string.ascii_letters + string.digits))  # noqa: RUF071


def _leaves(stored: str) -> list[tuple[Path, str]]:
    """Return each text or number in some JSON, after the keys that lead to it."""
    found: list[tuple[Path, str]] = []
    pending: list[tuple[Path, Any]] = [((), values.decode(stored))]
    for path, value in pending:
        if type(value) is dict:
            pending += [((path, key), each) for key, each in value.items()]
        elif type(value) is list:
            pending += [((path, key), each) for key, each in enumerate(value)]
        else:
            found.append((path, str(value)))
    return found


def _disagree(example: Example, expected: Mapping[int, Mapping[str, str]]) -> bool:
    """Say whether both sides have an expectation of one name, with different values."""
    if len(example.before) == len(example.after) == 1:
        [one], [other] = example
        if expected.get(one) == expected.get(other):
            return False
    old, new = ({pair for pk in side for pair in expected.get(pk, {}).items()} for side in example)
    names = {name for name, _ in old} & {name for name, _ in new}
    was, now = ({(name, _canonical(text)) for name, text in side if name in names} for side in (old, new))
    return was != now


def _canonical(stored: str) -> bytes:
    """Return a stored value as JSON, with its keys in order."""
    try:
        value = values.decode(stored)
        # msgspec would write these as null.
        is_odd = "NaN" in stored or "Infinity" in stored
        return json.dumps(value, sort_keys=True).encode() if is_odd else _encode_sorted(value)
    except (RecursionError, UnicodeEncodeError):
        return stored.encode()
