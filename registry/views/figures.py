"""The metrics and params that the registry's pages show."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from registry.models import Version
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.models import MetricSeries
from web.numbers import format_column

MAX_SCORE_COLUMNS = 5
_SYSTEM = "system/"


@dataclass(frozen=True)
class Figure:
    key: str
    number: float
    step: int
    series: MetricSeries | None = None
    """With one, this is the candidate's final value. Without, it was logged for the model, at `step`."""
    dataset: str = ""

    @property
    def label(self) -> str:
        if self.series:
            return self.key
        return f"{self.key} at step {self.step}" + (f" on {self.dataset}" if self.dataset else "")


def score_columns(candidate_ids: Sequence[int | None]) -> tuple[list[str], list[list[str]]]:
    """Return the metrics that most of these candidates have, and each candidate's final values of them."""
    series = MetricSeries.objects.filter(candidate__in=candidate_ids).exclude(key__startswith=_SYSTEM)
    rows = series.values_list("candidate", "key", "value", "is_nan")
    values = {(candidate, key): math.nan if is_nan else value for candidate, key, value, is_nan in rows}
    uses = Counter(key for _, key in values)
    keys = sorted(sort_by_relevance(uses), key=lambda key: -uses[key])[:MAX_SCORE_COLUMNS]
    columns = [format_column(values.get((pk or 0, key)) for pk in candidate_ids) for key in keys]
    return keys, [[column[row] for column in columns] for row in range(len(candidate_ids))]


def figures(version: Version) -> list[Figure]:
    """Return the candidate's final values, and then what else was logged for the model.

    After `log_model` without `step=`, MLflow links the metrics of step 0 to the model. They must not pass for results.
    """
    series = version.candidate.metrics.exclude(key__startswith=_SYSTEM) if version.candidate else []
    by_key = {each.key: Figure(each.key, each.number, each.step, each) for each in series}
    final = [by_key[key] for key in sort_by_relevance(by_key)]
    if version.logged_model is None:
        return final
    rank = Window(RowNumber(), partition_by=[F("key"), F("dataset_name")], order_by=["-step", "-timestamp", "-value"])
    latest = version.logged_model.metrics.annotate(rank=rank).filter(rank=1).order_by("key", "dataset_name")
    shown = {(figure.key, figure.step, repr(figure.number)) for figure in final}
    return final + [
        Figure(point.key, point.number, point.step, dataset=point.dataset_name)
        for point in latest
        if (point.key, point.step, repr(point.number)) not in shown
    ]


def params(version: Version) -> dict[str, str]:
    """Return the params of the version's logged model and candidate. Where both have one, the candidate's wins."""
    owners = [owner for owner in (version.logged_model, version.candidate) if owner]
    return dict(sorted({param.key: param.value for owner in owners for param in owner.params.all()}.items()))
