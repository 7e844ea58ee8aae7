"""A chunk holds up to MAX_POINTS points of one series, in order and compressed. It never changes.

A column is compressed by planes: the first bytes of all its numbers, then the second bytes, and so on. Steps and
times are stored as differences. Most planes then hold one byte throughout, and take no room: the high bytes of small
differences, and the low bytes of values that came from a float32.
"""

import struct
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from operator import sub
from typing import NamedTuple

from tracking.series.formats import column_bytes, read_column, seal, unseal
from tracking.series.points import Block, Points

MAX_POINTS = 4096
FULL_POINTS = MAX_POINTS // 2
"""A chunk with so many points stays for good. Smaller ones are merged as their series grows."""
BLOCK_POINTS = 256
MAX_PLAIN_POINTS = 16

# The number of points, and the lengths in bytes of the packed steps and times. Plain columns have 0 for both.
_HEADER = struct.Struct("<HII")
_BLOCK = struct.Struct("<qqqqHHddd")
# Of such rows, a page of SQLite's holds only two, or one, and is left a third empty. Their halves fill it.
_WASTEFUL_BYTES = {*range(1270, 1500), *range(1900, 2900)}


class Chunk(NamedTuple):
    whole: Block
    blocks: bytes
    """What spares a chart from decoding it: a Block for each BLOCK_POINTS or so. A small chunk has none."""
    data: bytes


def encode_all(points: Points) -> Iterator[Chunk]:
    """Cut points that are in order into chunks."""
    start = 0
    while start < len(points):
        end = len(points)
        if end - start > MAX_POINTS:
            end = _roundest(points.steps, start + FULL_POINTS, start + MAX_POINTS)
        part = points if end - start == len(points) else points[start:end]
        data = encode(part)
        if len(part) < FULL_POINTS and len(data) in _WASTEFUL_BYTES:
            for half in part[: len(part) // 2], part[len(part) // 2 :]:
                yield Chunk(*describe(half), encode(half))
        else:
            yield Chunk(*describe(part), data)
        start = end


def encode(points: Points) -> bytes:
    steps, times, values = column_bytes(points.steps), column_bytes(points.times), column_bytes(points.values)
    if len(points) > MAX_PLAIN_POINTS:
        try:
            steps, times = _pack_differences(steps), _pack_differences(times)
            return seal(_HEADER.pack(len(points), len(steps), len(times)), steps, times, _pack(values))
        except struct.error:
            pass  # A difference does not fit into 64 bits.
    return seal(_HEADER.pack(len(points), 0, 0), steps, times, values)


def decode(data: bytes) -> Points:
    body = unseal(data)
    size, steps, times = _HEADER.unpack_from(body)
    times_at = _HEADER.size + (steps or 8 * size)
    values_at = times_at + (times or 8 * size)
    columns = body[_HEADER.size : times_at], body[times_at:values_at], body[values_at:]
    if not steps:
        return Points(*map(read_column, "qqd", columns))
    values = read_column("d", _unpack(columns[2], size))
    return Points(_unpack_differences(columns[0], size), _unpack_differences(columns[1], size), values)


def describe(points: Points) -> tuple[Block, bytes]:
    """Return a chunk's `whole` and `blocks`. Blocks begin at round steps, as a chart's do."""
    if len(points) <= 2 * BLOCK_POINTS:
        return Block.of(points), b""
    steps, blocks, start = points.steps, [], 0
    shift = ((steps[-1] - steps[0]) * BLOCK_POINTS // len(points)).bit_length()
    while start < len(points):
        end = min(bisect_left(steps, (steps[start] >> shift) + 1 << shift, start), start + 2 * BLOCK_POINTS)
        blocks.append(Block.of(points[start:end]))
        start = end
    return Block.spanning(blocks), seal(*(_BLOCK.pack(*block) for block in blocks))


def decode_blocks(blocks: bytes) -> list[Block]:
    return list(map(Block._make, _BLOCK.iter_unpack(unseal(blocks)))) if blocks else []


def _roundest(steps: "array[int]", lowest: int, highest: int) -> int:
    """Return where to cut, between these places, so that the next chunk begins at as round a step as it can."""
    if (before := steps[lowest - 1]) == steps[highest]:
        return highest
    shift = (before ^ steps[highest]).bit_length() - 1
    return max(bisect_left(steps, steps[highest] >> shift << shift, lowest, highest), lowest)


# The keys of a wide call share their steps and times.
@lru_cache(8)
def _pack_differences(raw: bytes) -> bytes:
    numbers = read_column("q", raw).tolist()
    return raw[:8] + _pack(struct.pack(f"<{len(numbers) - 1}q", *map(sub, numbers[1:], numbers)))


@lru_cache(8)
def _unpack_differences(packed: bytes, size: int) -> "array[int]":
    first = int.from_bytes(packed[:8], "little", signed=True)
    numbers = accumulate(read_column("q", _unpack(packed[8:], size - 1)), initial=first)
    return array("q", struct.pack(f"{size}q", *numbers))


def _pack(raw: bytes) -> bytes:
    """Return the first number, a bit for each plane that varies, and those planes as one raw deflate stream."""
    varying, deflated = 0, []
    # Noise has no repeats worth looking for, so this is as small as zlib's best, and many times faster.
    deflate = zlib.compressobj(wbits=-9, memLevel=7, strategy=zlib.Z_RLE)
    for at in range(8):
        plane = raw[at::8]
        if plane != plane[:1] * len(plane):
            varying |= 1 << at
            deflated += [deflate.compress(plane), deflate.flush(zlib.Z_BLOCK)]
    return b"".join([raw[:8], bytes([varying]), *deflated, deflate.flush()])


def _unpack(packed: bytes, size: int) -> bytearray:
    raw, planes = bytearray(packed[:8] * size), zlib.decompress(packed[9:], wbits=-15)
    for index, at in enumerate(at for at in range(8) if packed[8] >> at & 1):
        raw[at::8] = planes[index * size : (index + 1) * size]
    return raw
