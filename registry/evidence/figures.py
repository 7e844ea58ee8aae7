"""The one source of a version's figures, for every page, answer and record that shows them.

A figure is a value that was measured on the version's logged model. The final values of its run stand in for the
rest, but only where they can belong to no other model.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from registry.evidence.model_points import SYSTEM_PREFIX, Link, ModelPoints, SeriesByRun
from registry.evidence.run_models import RunModels
from registry.models import Version
from tracking.datasets import DatasetUse, datasets_used
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.models import Candidate, MetricSeries, Status
from tracking.series.summaries import exact_series

_TRAINING = re.compile(r"(?<![a-z])train", re.IGNORECASE)


class Data(Struct, frozen=True, order=True):
    """A dataset is its name and its digest: every unnamed data frame is called `dataset`."""

    name: str
    digest: str

    def __str__(self) -> str:
        return f"{self.name} ({self.digest})" if self.digest else self.name


class Figure(Struct, frozen=True):
    key: str
    value: float | Literal["NaN", "Infinity", "-Infinity"]
    """JSON has no number for those three."""
    step: int
    origin: Literal["model", "run"]
    """Whether it was logged for the model, or is a final value of the run that stands in."""
    run_id: str
    run_status: str
    dataset: Data | None = None
    """The one that it was logged with."""
    run_data: tuple[Data, ...] = ()
    """Without that, the inputs of its run on which it may have been measured."""
    is_data_unclear: bool = False
    """The run logged it several times at one step, and has several datasets: perhaps once for each."""

    @property
    def number(self) -> float:
        return float(self.value)

    @property
    def data(self) -> tuple[Data, ...]:
        return (self.dataset,) if self.dataset else self.run_data

    @property
    def label(self) -> str:
        return f"{self.key} on {self.dataset}" if self.dataset else self.key

    @property
    def is_finished(self) -> bool:
        return self.run_status == Status.FINISHED


class Figures(Struct, frozen=True):
    """What is known of how a version performs."""

    metrics: list[Figure] = []
    """The most telling first."""
    left_out: list[str] = []
    """The keys of the run's values that may be another model's."""
    why_left_out: str = ""
    datasets: list[DatasetUse] = []


def figures_of(versions: Sequence[Version]) -> list[Figures]:
    """Return the figures of each of these versions of one project, in a fixed number of queries."""
    if not versions:
        return []
    reader = _Reader(versions)
    return [reader.figures(version) for version in versions]


def curves_of(version: Version) -> set[str]:
    """Return the metrics whose whole history in the version's run is about no other model, and is a curve."""
    reader = _Reader([version])
    return {each.key for each in reader.exclusive_series(version) if each.count > 1 and each.step > 0}


def params_of(version: Version) -> dict[str, str]:
    """Return the params of the version's candidate and logged model. Where both have one, the model's own wins."""
    owners = [owner for owner in (version.candidate, version.logged_model) if owner]
    return dict(sorted({param.key: param.value for owner in owners for param in owner.params.all()}.items()))


class _Reader:
    """Loads what the figures of some versions are made from."""

    def __init__(self, versions: Sequence[Version]) -> None:
        project_id = versions[0].project_id
        sources = Candidate.objects.in_bulk({each.candidate_id for each in versions} - {None})
        self.run_models = RunModels(sources.values())
        self.model_ids = {each.pk: self.run_models.logged_model_of(each) for each in versions}
        model_ids = {pk for pk in self.model_ids.values() if pk}
        self.points = ModelPoints(project_id, model_ids, [each.eid for each in sources.values()])
        runs = Candidate.objects.filter(project=project_id, eid__in=self.points.run_ids)
        self.run_ids = {each.pk: each.eid for each in runs}
        self.statuses = {each.eid: each.status for each in runs}
        self.datasets = {self.run_ids[pk]: used for pk, used in datasets_used(self.run_ids).items()}
        self.series: SeriesByRun = defaultdict(dict)
        for each in exact_series(self.run_ids):
            if not each.key.startswith(SYSTEM_PREFIX):
                self.series[self.run_ids[each.candidate_id]][each.key] = each

    def figures(self, version: Version) -> Figures:
        model_id, run_id = self.model_ids[version.pk], self.run_ids.get(version.candidate_id or 0, "")
        found = [self._own_figure(link) for link in self.points.own(model_id, self.series)] if model_id else []
        own_keys = {figure.key for figure in found}
        why_shared = self.run_models.why_shared(version, model_id)
        for last in self.exclusive_series(version):
            if (key := last.key) not in own_keys:
                figure = Figure(key, _spelled(last.number), last.step, "run", run_id, self.statuses[run_id])
                found.append(self._with_run_data(figure))
        places = {key: place for place, key in enumerate(sort_by_relevance({figure.key for figure in found}))}
        found.sort(key=lambda figure: (places[figure.key], figure.data))
        left_out = {*self.series[run_id], *(self.points.linked_keys(model_id) if model_id else ())} - places.keys()
        why = (why_shared or "the run also scored another model") if left_out else ""
        return Figures(found, sort_by_relevance(left_out), why, self.datasets.get(run_id, []))

    def exclusive_series(self, version: Version) -> list[MetricSeries]:
        """Return the series of the version's run that can belong to no other model."""
        model_id, run_id = self.model_ids[version.pk], self.run_ids.get(version.candidate_id or 0, "")
        if self.run_models.why_shared(version, model_id):
            return []
        series = self.series[run_id].values()
        return [each for each in series if not self.points.scored_models(run_id, each.key) - {model_id}]

    def _own_figure(self, link: Link) -> Figure:
        point = link.point
        value = _spelled(math.nan if point.is_nan else point.value)
        figure = Figure(point.key, value, point.step, "model", point.run_id, self.statuses.get(point.run_id, "UNKNOWN"))
        if link.dataset_name or link.dataset_digest:
            return replace(figure, dataset=Data(link.dataset_name, link.dataset_digest))
        return self._with_run_data(figure)

    def _with_run_data(self, figure: Figure) -> Figure:
        """Add the run's datasets for training to a metric of training, and its others to any other. Or else all."""
        used = self.datasets.get(figure.run_id, [])
        is_training = bool(_TRAINING.search(figure.key))
        fitting = [each for each in used if bool(_TRAINING.search(each.context)) == is_training]
        data = tuple(sorted(Data(each.name, each.digest) for each in fitting or used))
        series = self.series[figure.run_id].get(figure.key)
        models = len(self.points.scored_models(figure.run_id, figure.key))
        is_repeated = series is not None and series.step == 0 and series.count > max(models, 1)
        return replace(figure, run_data=data, is_data_unclear=is_repeated and len(data) > 1)


def _spelled(number: float) -> float | Literal["NaN", "Infinity", "-Infinity"]:
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
