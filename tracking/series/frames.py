"""A frame holds the points of one call, as they came.

Its layout is the list of its keys, without repeats of the whole list. Its values are some rounds of those keys. So a
wide call is one round, and a batch of one key is many. Frames of one layout turn into series by slicing.
"""

import hashlib
import struct
import zlib
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain, cycle, repeat
from typing import NamedTuple

import msgspec

from tracking.records import Metric, Point, Steps
from tracking.series.formats import column_bytes, read_column, seal, unseal
from tracking.series.points import Points, in_order, is_rising

# The lengths in bytes of the keys, the steps and the times. The values take the rest.
_HEADER = struct.Struct("<III")
_MIN_COMPRESSED_KEYS = 200


class Frame(NamedTuple):
    """A frame's columns in the database."""

    layout: int
    """A hash of its keys."""
    size: int
    first_step: int
    last_step: int
    first_time: int
    last_time: int
    data: bytes


class Content(NamedTuple):
    """A frame's bytes, taken apart. Steps and times are one for each point, or one for each round."""

    keys: bytes
    steps: bytes
    times: bytes
    values: bytes


def encode(metrics: Sequence[Metric]) -> Frame:
    keys = [metric.key for metric in metrics]
    distinct = list(dict.fromkeys(keys))
    rounds = len(keys) // len(distinct)
    if len(distinct) < len(keys) and distinct * rounds != keys:
        distinct, rounds = keys, 1
    layout, packed_keys = _pack_keys(msgspec.json.encode(distinct))
    steps, first_step, last_step = _pack_numbers([metric.step or 0 for metric in metrics], rounds)
    times, first_time, last_time = _pack_numbers([metric.timestamp for metric in metrics], rounds)
    values = struct.pack(f"<{len(keys)}d", *[metric.value for metric in metrics])
    data = seal(_HEADER.pack(len(packed_keys), len(steps), len(times)), packed_keys, steps, times, values)
    return Frame(layout, len(keys), first_step, last_step, first_time, last_time, data)


def encode_steps(rounds: Steps) -> Frame:
    """Return a frame with a round for each step."""
    layout, keys = _pack_keys(msgspec.json.encode(rounds.keys))
    steps, times, values = column_bytes(rounds.steps), column_bytes(rounds.timestamps), column_bytes(rounds.values)
    data = seal(_HEADER.pack(len(keys), len(steps), len(times)), keys, steps, times, values)
    bounds = min(rounds.steps), max(rounds.steps), min(rounds.timestamps), max(rounds.timestamps)
    return Frame(layout, len(rounds.values), *bounds, data)


def decode(data: bytes) -> Content:
    body = unseal(data)
    keys, steps, times = _HEADER.unpack_from(body)
    steps_at = _HEADER.size + keys
    times_at, values_at = steps_at + steps, steps_at + steps + times
    return Content(body[_HEADER.size : steps_at], body[steps_at:times_at], body[times_at:values_at], body[values_at:])


def by_key(frames: Iterable[Content], wanted: Collection[str] | None = None) -> dict[str, Points]:
    """Return the frames' points, in order, for all keys or for the wanted ones."""
    alike = defaultdict(list)
    for frame in frames:
        size = len(frame.values)
        alike[frame.keys, len(frame.steps) == size, len(frame.times) == size].append(frame)
    parts = defaultdict(list)
    for (packed_keys, has_own_steps, has_own_times), group in alike.items():
        layout, places = _read_keys(packed_keys)
        width = len(layout)
        if not (keys := places if wanted is None else [key for key in wanted if key in places]):
            continue
        _, *columns = zip(*group, strict=True)
        steps, times, values = map(read_column, "qqd", map(b"".join, columns))
        for key in keys:
            for at in places[key]:
                own_steps = steps[at::width] if has_own_steps else steps
                parts[key].append(Points(own_steps, times[at::width] if has_own_times else times, values[at::width]))
    return {key: in_order(own) for key, own in parts.items()}


def latest(frames: Iterable[Content]) -> dict[str, Point]:
    """Return each key's latest point in these frames."""
    found: dict[str, Point] = {}
    for frame in frames:
        keys = _read_keys(frame.keys)[0]
        steps, times, values = map(read_column, "qqd", frame[1:])
        if len(steps) * len(keys) == len(values) and is_rising(steps):
            steps, times, values = steps[-1:], times[-len(times) // len(steps) :], values[-len(keys) :]
        each_step, each_time = (_for_each_point(column, len(values)) for column in (steps, times))
        for key, step, time, value in zip(cycle(keys), each_step, each_time, values):
            point = (step, time, value + 0.0, False) if value == value else (step, time, 0.0, True)
            if point > found.setdefault(key, point):
                found[key] = point
    return found


def _for_each_point(column: "array[int]", points: int) -> Iterable[int]:
    width = points // len(column)
    return column if width == 1 else chain.from_iterable(repeat(number, width) for number in column)


def _pack_numbers(numbers: list[int], rounds: int) -> tuple[bytes, int, int]:
    """Return the column's bytes, and its lowest and highest number."""
    if numbers[0] == numbers[-1] and numbers.count(first := numbers[0]) == len(numbers):
        return column_bytes(array("q", [first])) * rounds, first, first
    # On numbers that are in order already, this is faster than min() and max().
    ordered = sorted(numbers)
    return struct.pack(f"<{len(numbers)}q", *numbers), ordered[0], ordered[-1]


# A training script sends the same keys again and again.
@lru_cache(64)
def _pack_keys(listed: bytes) -> tuple[int, bytes]:
    layout = int.from_bytes(hashlib.blake2b(listed, digest_size=8).digest(), signed=True)
    return layout, listed if len(listed) < _MIN_COMPRESSED_KEYS else zlib.compress(listed, 1)


@lru_cache(16)
def _read_keys(packed: bytes) -> tuple[list[str], dict[str, list[int]]]:
    """Return the keys of a round, and each key's places in it."""
    keys = msgspec.json.decode(packed if packed.startswith(b"[") else zlib.decompress(packed))
    places: dict[str, list[int]] = {}
    for at, key in enumerate(keys):
        places.setdefault(key, []).append(at)
    return keys, places
