"""Reads the numbers in tensors, and both forms of histogram."""

import math
import struct
from typing import Any

from imports.report import Unreadable
from tracking.media.histograms import MAX_BINS, Histogram

MAX_NUMBERS = 3_000_000
STRING = 7
_BFLOAT16 = 14
# By dtype: the code by which `struct` reads the packed form, and the field that holds the other.
_NUMBER_TYPES = {
    1: ("f", "floats"),
    2: ("d", "doubles"),
    3: ("i", "ints"),
    4: ("B", "ints"),
    5: ("h", "ints"),
    6: ("b", "ints"),
    9: ("q", "int64s"),
    10: ("?", "bools"),
    _BFLOAT16: ("H", "halves"),
    17: ("H", "ints"),
    19: ("e", "halves"),
    22: ("I", "uint32s"),
    23: ("Q", "uint64s"),
}


def shape_of(tensor: Any) -> list[int]:
    return [dimension.size for dimension in tensor.shape.dimensions]


def is_one_number(tensor: Any) -> bool:
    return tensor.dtype in _NUMBER_TYPES and all(size == 1 for size in shape_of(tensor))


def numbers_of(tensor: Any) -> list[float]:
    """Return a tensor's numbers, row by row."""
    if tensor.dtype not in _NUMBER_TYPES:
        raise Unreadable(f"its tensor has the dtype {tensor.dtype}, which is not a real number that can be read.")
    (code, field), count = _NUMBER_TYPES[tensor.dtype], math.prod(shape_of(tensor))
    content, numbers = tensor.content, list(getattr(tensor, field))
    if field == "halves" and not content:
        # Each is listed as its bits.
        content = b"".join((bits & 0xFFFF).to_bytes(2, "little") for bits in numbers)
    is_whole = not tensor.content or len(content) == count * struct.calcsize(f"<{code}")
    if not (is_whole and len(numbers) <= count <= MAX_NUMBERS):
        raise Unreadable("its tensor's values do not fit its shape.")
    if content:
        numbers = [number for (number,) in struct.iter_unpack(f"<{code}", content)]
    if tensor.dtype == _BFLOAT16:
        numbers = [struct.unpack("<f", struct.pack("<I", bits << 16))[0] for bits in numbers]
    # A list may leave out the repeats of its last number, and an empty one stands for zeros.
    return [*map(float, numbers), *[float(numbers[-1]) if numbers else 0.0] * (count - len(numbers))]


def histogram_from_tensor(tensor: Any) -> Histogram | None:
    """Read rows of a left edge, a right edge and a count. Return None if there are none."""
    if shape_of(tensor)[1:] != [3]:
        raise Unreadable("a histogram's tensor needs three columns.")
    numbers = numbers_of(tensor)
    edges: list[float] = numbers[:1]
    counts: list[float] = []
    for left, right, count in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
        if left > edges[-1]:
            edges.append(left)
            counts.append(0)
        edges.append(right)
        counts.append(count)
    return _histogram(edges, counts) if counts else None


def histogram_from_buckets(message: Any) -> Histogram | None:
    """Read the older form, which has each bucket's right edge. Return None if all are empty.

    Its outer buckets may reach to the largest float, so the least and the greatest value are the outer edges.
    """
    limits, counts, low, high = list(message.limits), list(message.counts), message.min, message.max
    if len(limits) != len(counts):
        raise Unreadable("a histogram needs as many limits as counts.")
    if not (filled := [at for at, count in enumerate(counts) if count]):
        return None
    inner = limits[filled[0] : filled[-1]]
    return _histogram([min([low, *inner]), *inner, max([high, *inner])], counts[filled[0] : filled[-1] + 1])


def _histogram(edges: list[float], counts: list[float]) -> Histogram:
    """Return the histogram, with neighbouring bins joined if it has too many."""
    if (width := math.ceil(len(counts) / MAX_BINS)) > 1:
        edges = [*edges[:-1:width], edges[-1]]
        counts = [sum(counts[at : at + width]) for at in range(0, len(counts), width)]
    try:
        return Histogram(edges, counts)
    except ValueError as error:
        raise Unreadable(f"{error}.") from None
