"""Fills the store of metrics in bulk, where the API would take hours. It runs in an instance's shell."""

from collections.abc import Callable, Sequence

from django.db import connection
from django.db.models import QuerySet

from database.statements import batches
from tracking.models import MetricSeries
from tracking.series import rows, store
from tracking.series.points import Block, Points


def fill_series(empty: QuerySet[MetricSeries], values_from: Callable[[float], Sequence[float]]) -> None:
    """Give series that have no points yet some, made from the value in each one's row."""
    for ids in batches(list(empty.values_list("pk", flat=True)), 5000):
        additions = [
            (each, Points.from_rows([(n, n, value, False) for n, value in enumerate(values_from(each.summary.value))]))
            for each in rows.series_where(f"id IN ({','.join(map(str, ids))})", [])
        ]
        store.apply(list(store.plan(additions)))


def copy_series(original: MetricSeries, candidate_ids: Sequence[int], keys: Sequence[str]) -> None:
    """Give each candidate a copy of a folded series under each key."""
    figures = {name: value for name, value in MetricSeries.objects.values().get(pk=original.pk).items() if name != "id"}
    columns = ", ".join([*Block._fields, "blocks", "data"])
    for pk in candidate_ids:
        copies = MetricSeries.objects.bulk_create(
            MetricSeries(**figures | {"candidate_id": pk, "key": key}) for key in keys
        )
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO tracking_metricchunk (series_id, {columns}) "
                f"SELECT %s, {columns} FROM tracking_metricchunk WHERE series_id = %s ORDER BY first_step",
                [(each.pk, original.pk) for each in copies],
            )
