import math
import random
import struct
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracking.records import Metric
from tracking.series import chunks, frames
from tracking.series.formats import Damaged
from tracking.series.points import Block, Points, in_order

INTEGERS = st.integers(-(2**63), 2**63 - 1) | st.integers(0, 300)


def as_bytes(points):
    return points.steps.tobytes(), points.times.tobytes(), points.values.tobytes()


def noisy(count):
    chance = random.Random(0)
    times = sorted(1_800_000_000_000 + 250 * step + chance.randrange(40) for step in range(count))
    values = array("f", [2 / (1 + step / 900) + chance.gauss(0, 0.1) for step in range(count)])
    return Points(array("q", range(count)), array("q", times), array("d", values))


@settings(max_examples=60)
@given(st.lists(st.tuples(INTEGERS, INTEGERS, st.floats() | st.floats(width=32)), min_size=1, max_size=40))
def test_a_chunk_gives_back_every_bit(rows):
    points = Points(*map(array, "qqd", zip(*sorted(rows, key=lambda row: row[0]), strict=True)))

    [chunk] = chunks.encode_all(points)

    assert as_bytes(chunks.decode(chunk.data)) == as_bytes(points)
    assert all(map(math.isfinite, chunk.whole))


@pytest.mark.parametrize("count", [100, 450, 700, 3000, 20_000])
def test_a_noisy_float32_point_takes_under_6_bytes(count):
    made = list(chunks.encode_all(points := noisy(count)))

    assert sum(len(chunk.data) + len(chunk.blocks) for chunk in made) < 6 * count
    assert as_bytes(in_order([chunks.decode(chunk.data) for chunk in made])) == as_bytes(points)


def test_chunks_and_their_blocks_begin_at_round_steps():
    made = list(chunks.encode_all(noisy(13_000)[700:]))

    assert [chunk.whole.first_step for chunk in made] == [700, 4096, 8192, 12_288]
    assert [block.first_step for block in chunks.decode_blocks(made[1].blocks)] == list(range(4096, 8192, 256))


def test_the_mean_of_the_largest_floats_is_finite():
    points = Points.from_rows([(step, 0, 1.7976931348623157e308, False) for step in range(7)] + [(7, 0, 0, True)])

    assert Block.of(points)[4:] == (8, 1, *[1.7976931348623157e308] * 3)


def test_what_version_1_wrote_stays_readable():
    chunk = bytes.fromhex(
        "376c4fa5011200130000002500000000000000000000000100000000000000000300e803000000000000010000000000000001626466"
        "65e7e4e6e5171416159794969557040c000000000000000000c062b8f0e0c5872f3ffe3030b1b07170f1f0090802c4600f010e700018"
        "00"
    )
    frame = bytes.fromhex(
        "dca3c08a010900000008000000080000005b2261222c2262225d03000000000000000900000000000000000000000000e03f00000000"
        "0000f0bf"
    )

    assert chunks.decode(chunk).rows() == [(step, 1000 + step * step, step / 4, False) for step in range(18)]
    assert frames.latest([frames.decode(frame)]) == {"a": (3, 9, 0.5, False), "b": (3, 9, -1.0, False)}


def test_any_changed_byte_is_noticed():
    for data, decode in (
        (chunks.encode(noisy(20)), chunks.decode),
        (frames.encode([Metric("a", 1, 2)]).data, frames.decode),
    ):
        for at in range(len(data)):
            with pytest.raises(Damaged):
                decode(data[:at] + struct.pack("B", data[at] ^ 1) + data[at + 1 :])
            with pytest.raises(Damaged):
                decode(data[:at])
