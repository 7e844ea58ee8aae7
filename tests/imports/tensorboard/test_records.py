"""Files that are cut, damaged or growing."""

import io
import random
import tracemalloc
from itertools import accumulate, chain

import pytest

from benchmarks.event_files import first_record, header, record, simple_value
from imports.event_records import Naming, Position
from imports.readers.tensorboard import events, framing
from imports.report import Report
from tests.support.event_logs import PNG, START, append, at, image, points_of, scalars, steps_by_run, text, write_log
from tracking.models import Candidate, Media

DATA = [random.Random(size).randbytes(size) for size in (30, 1, 70, 30, 9)]
WHOLE = b"".join(map(record, DATA))
ENDS = list(accumulate(len(record(each)) for each in DATA))


def read(content, start=Position(), block_bytes=64):  # noqa: B008
    problems = []
    reader = framing.RecordReader(io.BytesIO(content), start, problems.append)
    return list(chain.from_iterable(reader.blocks(block_bytes))), problems, reader


@pytest.mark.once
@pytest.mark.parametrize("block_bytes", [12, 64, 4096])
def test_a_file_cut_at_any_byte_gives_its_whole_records_and_later_the_rest(block_bytes):
    for size in range(len(WHOLE) + 1):
        whole = sum(end <= size for end in ENDS)

        records, problems, reader = read(WHOLE[:size], block_bytes=block_bytes)

        assert (records, problems, reader.is_cut) == (DATA[:whole], [], size not in (0, *ENDS))
        assert read(WHOLE, reader.position, block_bytes)[:2] == (DATA[whole:], [])


@pytest.mark.once
def test_any_flipped_bit_is_reported_and_costs_only_its_record():
    for bit in range(8 * len(WHOLE)):
        content, hit = bytearray(WHOLE), sum(end <= bit // 8 for end in ENDS)
        content[bit // 8] ^= 1 << bit % 8

        records, problems, _ = read(bytes(content))

        assert records == DATA[:hit] + DATA[hit + 1 :]
        assert problems == [f"the bytes {[0, *ENDS][hit]} to {ENDS[hit]} of its {len(WHOLE)} are damaged."]


@pytest.mark.once
def test_the_next_record_is_found_across_the_edge_of_a_block(monkeypatch):
    monkeypatch.setattr(framing, "BLOCK_BYTES", 32)
    for gap in range(1, 80):
        records, problems, _ = read(WHOLE + bytes(gap) + WHOLE)

        assert (records, len(problems)) == (DATA * 2, 1)


@pytest.mark.parametrize("seed", range(4))
def test_a_file_that_grows_by_any_bytes_ends_as_if_imported_once(run, logs, seed, monkeypatch):
    monkeypatch.setattr(events, "BATCH_MEDIA", 1)
    numbers = random.Random(seed)
    steps = (at(n, simple_value("loss", n), text("note", f"{n}"), image("view", PNG + bytes([n]))) for n in range(12))
    content = first_record(float(START)) + b"".join(steps)
    path, added = write_log(logs / "a"), 0

    for size in [*sorted(numbers.sample(range(len(content)), 8)), len(content)]:
        path.write_bytes(content[:size])
        added += run().count("metric points", "new")

    candidate = Candidate.objects.get()
    assert points_of(candidate) == {"loss": [(n, (START + n + 1) * 1000, n) for n in range(12)]}
    assert (added, candidate.start_time, candidate.end_time) == (12, START * 1000, (START + 12) * 1000)
    assert sorted(Media.objects.values_list("step", "kind")) == [(n, k) for n in range(12) for k in ("image", "text")]
    assert not Media.objects.filter(kind="image", file=None).exists()


def test_a_cut_file_is_no_failure_but_is_named(run, logs):
    path = write_log(logs / "a", scalars("loss", range(3))[:-1])

    assert f"Cut or still being written: {path}" in run().said
    assert steps_by_run() == {"a": {"loss": [0, 1]}}


@pytest.mark.parametrize("step", [0, 2])
def test_damage_is_listed_until_the_file_is_mended(run, logs, step):
    path = write_log(logs / "a", scalars("loss", range(5)))
    sound = path.read_bytes()
    path.write_bytes(sound.replace(simple_value("loss", step), simple_value("loss", 99)))

    run("are damaged")
    assert steps_by_run() == {"a": {"loss": [each for each in range(5) if each != step]}}
    assert run("are damaged").changes == 0

    path.write_bytes(sound)
    assert run().count("metric points", "new") == 1
    assert steps_by_run() == {"a": {"loss": list(range(5))}}


@pytest.mark.parametrize(
    ("middle", "problem"),
    [
        (header(2**63), "claims 9,223,372,036,854,775,808 bytes"),
        (header(2**31), "claims 2,147,483,648 bytes"),
        (bytes(5000), "are damaged"),
        (record(b"\xff\xff"), "no events"),
        (record(b"\x2a\x02\xff\xff"), "cannot be parsed"),
    ],
    ids=["huge", "large", "zeros", "event", "summary"],
)
def test_what_follows_a_bad_record_still_comes(run, logs, middle, problem):
    write_log(logs / "a", scalars("loss", [0]), middle, scalars("loss", [1]))

    run(problem)

    assert steps_by_run() == {"a": {"loss": [0, 1]}}


def test_a_file_of_another_kind_is_listed_and_makes_no_candidate(run, logs):
    write_log(logs / "a").write_text("step,loss\n0,0.5\n")
    write_log(logs / "b", scalars("loss", [0]))

    run("it is no event file")

    assert steps_by_run() == {"b": {"loss": [0]}}


def test_only_the_first_problems_of_a_file_are_listed(run, logs):
    write_log(logs / "a", *(scalars("loss", [step]) + b"\xff" * 20 for step in range(50)))

    assert "Any more problems" in run(*["are damaged"] * events.MAX_PROBLEMS_PER_FILE).problems[-1]
    assert steps_by_run() == {"a": {"loss": list(range(50))}}


def test_a_plugin_that_was_named_before_the_last_import_is_still_known(run, logs):
    path = write_log(logs / "a", at(0, text("note", "first")))
    run()
    append(path, at(1, text("note", "second", name="")))

    run()

    assert list(Media.objects.order_by("step").values_list("caption", flat=True)) == ["first", "second"]


@pytest.mark.once
def test_memory_does_not_grow_with_the_file(logs, monkeypatch):
    monkeypatch.setattr(events, "BATCH_BYTES", 100_000)
    peaks, block = [], scalars("loss", range(1000, 2000))
    for repeats in (20, 60):
        path = write_log(logs, block * repeats, header(200_000_000))
        tracemalloc.start()
        batches = events.read_events(path, Report(print), Position(), Naming())
        assert sum(len(batch.points["loss"]) for batch in batches) == 1000 * repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[1] < 1.2 * peaks[0] < 10_000_000


def test_no_point_is_lost_between_blocks_batches_or_transactions(run, logs, monkeypatch):
    monkeypatch.setattr(events, "BATCH_BYTES", 1)
    monkeypatch.setattr("imports.writer.tensorboard.candidates.POINTS_PER_TRANSACTION", 3000)
    path = write_log(logs / "a", scalars("rare", [0]), scalars("loss", range(15_000)), scalars("rare", [1]))
    assert path.stat().st_size > 2 * framing.BLOCK_BYTES

    assert run().count("metric points", "new") == 15_002
    assert steps_by_run() == {"a": {"loss": list(range(15_000)), "rare": [0, 1]}}
