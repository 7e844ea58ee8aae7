import math
import shutil

from tests.support.commands import assert_fails, assert_verify_passes, rows_of, run_until_killed
from tests.support.processes import ROOT
from tests.support.released import as_release_left_it
from tests.support.series import history
from tracking.models import Candidate, MetricPoint, MetricSeries
from tracking.series import check, conversion

ALL_POINTS = """
from tracking.models import MetricPoint, MetricSeries
print(MetricPoint.objects.count(), sum(MetricSeries.objects.values_list("count", flat=True)))
"""


def test_rows_become_chunks_in_steps_that_end_anywhere(api, monkeypatch):
    monkeypatch.setattr(conversion, "POINTS_PER_STEP", 7)
    candidate = Candidate.objects.get(eid=api.new_run())
    values = [0.0, math.inf, 0.1 + 0.2, -math.inf, 5e-324]
    old = {
        "one": [(0, 1, 2.5, False)],
        "zero": [(0, 1, 0.0, False)],
        "resumed": [(at % 12, at, values[at % 5], at % 10 == 5) for at in range(30)],
        "one moment": [(0, 0, float(at), False) for at in range(20)],
    }
    for key, points in old.items():
        series = MetricSeries.objects.create(candidate=candidate, key=key, count=0, value=0, step=0, timestamp=0)
        MetricPoint.objects.bulk_create(
            MetricPoint(series=series, step=step, timestamp=time, value=value, is_nan=is_nan)
            for step, time, value, is_nan in points
        )

    while conversion.is_needed():
        assert next(conversion.convert()) <= 7

    spelled = {math.inf: "Infinity", -math.inf: "-Infinity"}
    for key, points in old.items():
        expected = [(step, time, "NaN" if is_nan else spelled.get(v, v)) for step, time, v, is_nan in points]
        assert history(api, candidate.eid, key) == expected
    assert list(check.series_faults()) == []


def test_an_upgrade_that_is_killed_halfway_goes_on_at_the_next_start(make_instance):
    instance = as_release_left_it(make_instance(empty=True))
    points = len(rows_of(instance.folder / "release/backup", "tracking_metricpoint"))

    run_until_killed(instance, "migrate", at="tracking.series.conversion.execute", call=1)

    assert_fails(instance.run("backup", instance.folder / "backup", check=False), "is not fully upgraded")
    assert "Converting metrics: 100%" in instance.start().log
    assert instance.shell(ALL_POINTS) == f"0 {points}"
    assert_verify_passes(instance)


def test_a_restore_that_is_killed_while_it_converts_is_finished_by_the_next(make_instance, tmp_path):
    shutil.unpack_archive(ROOT / "tests/promises/releases/0.1.0.tar.xz", tmp_path)
    instance, backup = make_instance(), tmp_path / "backup"
    run_until_killed(instance, "restore", backup, at="tracking.series.conversion.execute", call=1)

    assert "Restored the backup" in instance.run("restore", backup).stderr

    assert instance.shell(ALL_POINTS) == f"0 {len(rows_of(backup, 'tracking_metricpoint'))}"
    assert_fails(instance.run("restore", backup, check=False), "This instance is in use")
