"""Picks, among the points that are linked to a logged model, those that were measured on it.

A link alone does not prove that, since MLflow's client makes links by itself:

- `log_model` sends the run's values of its step again, for the new model. Without `step=`, that is step 0.
- `log_metric` without `model_id` names the first model that the run logged at that step, and `log_metrics` all of them.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Max, QuerySet

from database.statements import batches
from tracking.models import LoggedModel, LoggedModelMetric, MetricSeries, ModelLink

SYSTEM_PREFIX = "system/"

SeriesByRun = dict[str, dict[str, MetricSeries]]


class Point(NamedTuple):
    """One value in a run's series. Points sort as MLflow finds the latest."""

    step: int
    timestamp: int
    value: float
    is_nan: bool
    run_id: str
    key: str


class Link(NamedTuple):
    point: Point
    model: int
    dataset_name: str
    dataset_digest: str
    is_copy: bool


class ModelPoints:
    """The newest links of some logged models, and what their runs linked to other models at the same steps."""

    def __init__(self, project_id: int, model_ids: Collection[int], run_ids: Collection[str]) -> None:
        self._scored: dict[tuple[str, str], set[int]] = defaultdict(set)
        in_project = LoggedModelMetric.objects.filter(logged_model__project=project_id)
        # A model may have a point for each step of a long run, so each query that passes over them all counts.
        newest = _newest_steps(LoggedModelMetric.objects.filter(logged_model__in=model_ids))
        self.run_ids = {*run_ids, *(run_id for _, run_id, *_ in newest)}
        of_runs = in_project.filter(run_id__in=self.run_ids)
        for model, run_id, key, is_copy, _ in newest | _newest_steps(of_runs.exclude(logged_model__in=model_ids)):
            if not is_copy:
                self._scored[run_id, key].add(model)

        wanted = {(run_id, key, step) for _, run_id, key, _, step in newest}
        columns = (*Point._fields, "logged_model", "dataset_name", "dataset_digest", "is_copy")
        rows = defaultdict(list)
        for steps in batches(sorted({step for _, _, step in wanted})):
            for row in of_runs.filter(step__in=steps).values_list(*columns, "logged_model__created_ms"):
                if ((point := Point(*row[:6])).run_id, point.key, point.step) in wanted:
                    rows[point].append(row[6:])
        self._links: dict[int, list[Link]] = defaultdict(list)
        self._named: dict[Point, set[int]] = defaultdict(set)
        self._linked = {point: {row[0] for row in links} for point, links in rows.items()}
        for point, links in rows.items():
            for model, name, digest, is_copy, created_ms in links:
                if is_copy is None:
                    is_copy = len(self._linked[point]) > 1 and point.timestamp < created_ms
                # The client's copies name no dataset.
                link = Link(point, model, name, digest, is_copy and not (name or digest))
                self._links[model].append(link)
                if not link.is_copy:
                    self._named[point].add(model)

        self._eids = dict(LoggedModel.objects.filter(pk__in=model_ids).values_list("pk", "eid"))
        self._outputs: dict[tuple[str, int], list[str]] = defaultdict(list)
        outputs = ModelLink.objects.filter(candidate__project=project_id, candidate__eid__in=self.run_ids)
        outputs = outputs.filter(is_output=True).order_by("pk")
        for run_id, step, eid in outputs.values_list("candidate__eid", "step", "model_id"):
            self._outputs[run_id, step].append(eid)

    def scored_models(self, run_id: str, key: str) -> set[int]:
        """Return the logged models for which the run has logged this metric."""
        return self._scored.get((run_id, key), set())

    def linked_keys(self, model_id: int) -> set[str]:
        return {link.point.key for link in self._links[model_id]}

    def own(self, model_id: int, series: SeriesByRun) -> list[Link]:
        """Return the model's latest value of each metric on each dataset, of those that are surely its own."""
        groups = defaultdict(list)
        for link in self._links[model_id]:
            if not self._named[link.point] - {model_id} and not self._starts_a_curve(link, series):
                groups[link.point.key, link.dataset_name, link.dataset_digest].append(link)
        found = []
        for links in groups.values():
            if named := [link for link in links if not link.is_copy]:
                if not self._may_be_a_guess(latest := max(named), links):
                    found.append(latest)
            elif (latest := max(links)).point.step and self._linked[latest.point] == {model_id}:
                # A checkpoint: it was logged with the step of these values, and no other model was.
                found.append(latest)
        return found

    def _starts_a_curve(self, link: Link, series: SeriesByRun) -> bool:
        """Say whether the point is the first of a training curve, linked only because both are at step 0."""
        point = link.point
        last = series.get(point.run_id, {}).get(point.key)
        if last is None or point.step or last.step <= 0 or link.dataset_name or link.dataset_digest:
            return False
        has_other_models = bool(self.scored_models(point.run_id, point.key) - {link.model})
        return link.is_copy or (last.timestamp >= point.timestamp and not has_other_models)

    def _may_be_a_guess(self, link: Link, links: list[Link]) -> bool:
        """Say whether the client may have chosen this model, among several, for a value that named none."""
        if link.dataset_name or link.dataset_digest:
            return False
        run_id, step, key = link.point.run_id, link.point.step, link.point.key
        outputs = self._outputs[run_id, step]
        if len(outputs) < 2:
            return False
        scored = {
            min(models)
            for point, models in self._named.items()
            if len(models) == 1 and (point.run_id, point.step, point.key) == (run_id, step, key)
        }
        if len({each.point.value for each in links if (each.point.run_id, each.point.step) == (run_id, step)}) > 1:
            # So looks a loop that logs a model and a score each time: the first model gets them all.
            return len(scored) < len(outputs)
        # A model that came after the value has a copy of it. So one without was there, and may have been meant.
        had_rivals = len(self._linked[link.point]) < len(outputs)
        return had_rivals and len(scored) == 1 and outputs[0] == self._eids[link.model]


def _newest_steps(links: QuerySet[LoggedModelMetric]) -> set[tuple[int, str, str, bool | None, int]]:
    """Return the model, run id, key, `is_copy` and highest step of each series of links, on each dataset."""
    groups = links.values_list("logged_model", "key", "run_id", "is_copy", "dataset_name", "dataset_digest")
    return {
        (model, run_id, key, is_copy, step)
        for model, key, run_id, is_copy, _, _, step in groups.annotate(Max("step"))
        if not key.startswith(SYSTEM_PREFIX)
    }
