"""Makes event files for tests, imports them, and reads back what came."""

import struct
from itertools import count

from benchmarks.event_files import event, field, first_record, plugin, simple_value
from tests.support.importing import run_import
from tracking.models import Candidate
from tracking.series.history import history

START = 1_700_000_000
PNG = b"\x89PNG\r\n\x1a\n"

_microseconds = count(1)


def import_logs(project, path, *arguments):
    return run_import(project, path, *arguments, command="import_tensorboard")


def write_log(folder, *records, name="events.out.tfevents.1.host"):
    """Write an event file. As a real one does, each begins at a time of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(first_record(START + next(_microseconds) / 1e6) + b"".join(records))
    return folder / name


def append(path, *records):
    with path.open("ab") as file:
        file.write(b"".join(records))


def at(step, *values, after=0):
    """The record of a step, which takes one second."""
    return event(float(START + after + step + 1), step, *values)


def scalars(tag, steps, after=0):
    """The records of a series whose values are its steps."""
    return b"".join(at(step, simple_value(tag, step), after=after) for step in steps)


def tensor(tag, name, dtype, shape, content):
    dimensions = b"".join(field(2, field(1, size)) for size in shape)
    return field(1, tag) + field(8, field(1, dtype) + field(2, dimensions) + content) + (plugin(name) if name else b"")


def text(tag, words, name="text"):
    return tensor(tag, name, 7, [], field(8, words))


def image(tag, content):
    return field(1, tag) + field(4, field(4, content))


def doubles(numbers):
    return struct.pack(f"<{len(numbers)}d", *numbers)


def histogram(tag, low, high, limits, counts):
    return field(1, tag) + field(
        5, field(1, low) + field(2, high) + field(6, doubles(limits)) + field(7, doubles(counts))
    )


def hparams(after=0, **values):
    """The first two records of `add_hparams`. Each value is a string."""
    pairs = b"".join(field(1, field(1, name) + field(2, field(3, value))) for name, value in values.items())
    experiment = field(1, "_hparams_/experiment") + plugin("hparams", field(2, b""))
    start = field(1, "_hparams_/session_start_info") + plugin("hparams", field(3, pairs))
    return at(0, experiment, after=after) + at(0, start, after=after)


def steps_by_run():
    """By each candidate's name and each key, the steps of its points."""
    candidates = Candidate.objects.all()
    found = {each.name: {key: [row[0] for row in rows] for key, rows in points_of(each).items()} for each in candidates}
    assert len(found) == len(candidates)
    return found


def points_of(candidate):
    """By key, the step, time and value of each point, in the order of time."""
    return {
        key: [
            point
            for piece in history(candidate.project_id, candidate.eid, key)
            for point in zip(piece.steps, piece.times, piece.values, strict=True)
        ]
        for key in candidate.metrics.values_list("key", flat=True)
    }


def params_of(name):
    return dict(Candidate.objects.get(name=name).params.values_list("key", "value"))
