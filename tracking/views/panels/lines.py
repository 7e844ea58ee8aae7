"""Curves of one or more metrics. The script draws them from the buckets that this gives."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

from django import forms
from msgspec import Meta

from protocol.errors import shorten
from protocol.paths import natural_sort_key
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.series import rows as series_rows
from tracking.series.against import sample_against
from tracking.series.history import history
from tracking.series.samples import Bucket, Curve, Window, sample
from tracking.series.steps import SeriesSet
from tracking.sql import leaderboard as sql
from tracking.views.panels.axes import Scale
from tracking.views.panels.base import Data, Empty, Panel, Rows, choice, named
from tracking.views.source import Source
from tracking.workspace.patterns import Pattern, is_pattern
from tracking.workspace.view import MAX_SMOOTHING

MAX_METRICS, MAX_CURVES = 20, 400
MAX_PIXELS, MAX_BUCKETS = 2000, 60_000
AXES = {"step": "Step", "time": "Time since the start", "clock": "Time of day"}

Bound = Annotated[float, Meta(gt=-1e300, lt=1e300)] | None


class Lines(Panel, tag="lines", frozen=True):
    label: ClassVar[str] = "Curves"
    order: ClassVar[int] = 0
    has_script: ClassVar[bool] = True
    draws_itself: ClassVar[bool] = True

    metrics: Annotated[tuple[str, ...], Meta(max_length=MAX_METRICS)] = ()
    """Keys or patterns. Each of the other settings, where it is empty, is the view's."""
    x: str = ""
    x_scale: Scale = ""
    y_scale: Scale = ""
    y_min: Bound = None
    y_max: Bound = None
    outliers: Literal["", "shown", "ignored"] = ""
    smooth: Annotated[float, Meta(ge=0, le=MAX_SMOOTHING)] | None = None

    def subject(self) -> str:
        return ", ".join(self.metrics)

    def data(self, source: Source, pixels: int) -> Data:
        view, iids = source.view, {each.pk: each.iid for line in source.shown for each in line.members}
        every = self._keys(source)
        keys = every[: min(MAX_METRICS, max(MAX_CURVES // len(iids), 2))]
        x, window = self._axis(source, keys), _window(view.zoom)
        is_log_x = self.x_scale == "log" if self.x_scale else view.log_x
        buckets = max(min(pixels, MAX_PIXELS, MAX_BUCKETS // (len(iids) * len(keys))), 50)
        if x.startswith("metrics."):
            own_window = window if window and window.axis == x else None
            found = sample_against(iids, keys, x.removeprefix("metrics."), window=own_window, buckets=buckets)
            if not found.curves and not found.damaged:
                name = x.removeprefix("metrics.")
                code = f"mlflow.log_metrics({{{keys[0]!r}: value, {name!r}: x}}, step=step)"
                raise Empty(f"No step has both this and {shorten(name, 80)}.", code)
        else:
            axis = x if x in AXES else "step"
            found = sample(iids, keys, axis=axis, window=window, buckets=buckets, is_log=is_log_x and axis != "clock")
        unit = 1000 if found.axis in ("time", "clock") else 1
        notes = [f"{len(keys)} of {len(every):,} metrics"] * (len(keys) < len(every))
        notes += ["by time: it has no steps"] * (found.axis == "time" and x != "time")
        notes += [f"damaged in #{iids[pk]}" for pk in dict.fromkeys(found.damaged)]
        return {
            "x": found.axis,
            "width": found.width / unit,
            "metrics": keys,
            "lines": [
                {
                    "label": each.label,
                    "colour": each.colour,
                    "dash": each.dash,
                    "members": [m.iid for m in each.members],
                }
                for each in source.shown
            ],
            "curves": [
                {str(iid): _curve(found.curves[pk, key], unit) for pk, iid in iids.items() if (pk, key) in found.curves}
                for key in keys
            ],
            "notes": notes,
            "settings": {
                "log": self.y_scale == "log" if self.y_scale else None,
                "logX": is_log_x and found.axis != "clock",
                "ignoreOutliers": self.outliers == "ignored" if self.outliers else None,
                "smooth": self.smooth,
                "range": [self.y_min, self.y_max],
            },
        }

    @classmethod
    def rows(cls, data: Data) -> Rows:
        yield "candidate", "metric", data["x"], "mean", "count", "minimum", "maximum"
        for key, curves in zip(data["metrics"], data["curves"], strict=True):
            for iid, own in curves.items():
                counts = own.get("n") or [1] * len(own["x"])
                for row in zip(
                    own["x"], own["y"], counts, own.get("low", own["y"]), own.get("high", own["y"]), strict=True
                ):
                    yield iid, key, *row

    def all_rows(self, source: Source) -> Rows:
        """Return every point, with those of an abandoned attempt marked."""
        x = self._axis(source, own := self._keys(source))
        keys = dict.fromkeys([*own, *([x.removeprefix("metrics.")] if x.startswith("metrics.") else [])])
        return self._points(source, list(keys))

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        keys = sort_by_relevance(sql.metric_keys([each.pk for line in source.lines for each in line.members]))
        as_page = ("", "As the page")
        scales = [as_page, ("linear", "Linear"), ("log", "Log")]
        return {
            "metrics": _LinesField(
                help_text="One to a line: a key, a pattern such as */loss, or a regular expression."
                + (f" There are {shorten(', '.join(keys[:12]), 200)}{' and more' * (len(keys) > 12)}." if keys else "")
            ),
            "x": choice("X axis", [as_page, *AXES.items(), *named("metrics", keys)], self.x),
            "x_scale": choice("X scale", scales),
            "y_scale": choice("Y scale", scales),
            "y_min": forms.FloatField(label="Lowest y", required=False),
            "y_max": forms.FloatField(label="Highest y", required=False),
            "outliers": choice("Outliers", [as_page, ("shown", "Shown"), ("ignored", "Ignored")]),
            "smooth": forms.FloatField(
                label="Smoothing",
                required=False,
                min_value=0,
                max_value=MAX_SMOOTHING,
                help_text="Such as 0.9. Empty is as the page.",
            ),
        }

    def __post_init__(self) -> None:
        if self.y_min is not None and self.y_max is not None and self.y_min >= self.y_max:
            raise ValueError("the lowest y must be below the highest")

    def _axis(self, source: Source, keys: Sequence[str]) -> str:
        """Return the chosen axis, or else the metric that all keys are defined against, if no curve is lost by it."""
        if chosen := self.x or source.view.x:
            return chosen
        x, *others = {source.definitions.of(key).x for key in keys}
        if others or not x or x in keys:
            return "step"
        found = series_rows.series_of([each.pk for line in source.shown for each in line.members], [*keys, x])
        lacking = {each.candidate_id for each in found} - {each.candidate_id for each in found if each.key == x}
        return "step" if lacking else f"metrics.{x}"

    def _keys(self, source: Source) -> list[str]:
        if not (ids := [each.pk for line in source.shown for each in line.members]):
            raise Empty("No candidate is shown.")
        known = {each.key for each in series_rows.series_of(ids, self.metrics)}
        patterns = {each: Pattern(each) for each in self.metrics if each not in known and is_pattern(each)}
        every = sql.metric_keys(ids) if patterns else []
        keys = []
        for each in self.metrics:
            if each in patterns:
                keys += sorted(filter(patterns[each].matches, every), key=natural_sort_key)
            elif each in known:
                keys.append(each)
        if not keys:
            name = next((each for each in self.metrics if each not in patterns), "val/loss")
            raise Empty(
                "No metric matches." if patterns else "No points yet.", f"mlflow.log_metric({name!r}, value, step=step)"
            )
        return list(dict.fromkeys(keys))

    def _points(self, source: Source, keys: Sequence[str]) -> Iterator[Sequence[Any]]:
        yield "candidate", "name", "metric", "step", "timestamp", "value", "abandoned"
        for each in (each for line in source.shown for each in line.members):
            found = SeriesSet([each.pk], keys)
            for series in sorted(found, key=lambda own: natural_sort_key(own.key)):
                rewinds = found.rewinds(series)
                for points in history(each.project_id, each.eid, series.key):
                    for step, time, value in zip(points.steps, points.times, points.values, strict=True):
                        is_abandoned = any(rewind.abandons(step, time) for rewind in rewinds)
                        yield each.iid, each.name, series.key, step, time, value, int(is_abandoned)


class _LinesField(forms.CharField):
    widget = forms.Textarea({"rows": 4, "spellcheck": "false"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, tuple) else value

    def clean(self, value: Any) -> list[str]:
        entries = list(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))
        if len(entries) > MAX_METRICS:
            raise forms.ValidationError(f"A panel holds at most {MAX_METRICS} metrics.")
        return entries


def _window(zoom: str) -> Window | None:
    try:
        axis, *ends = zoom.rsplit("~", 2)
        low, high = (float(end) * (1000 if axis in ("time", "clock") else 1) for end in ends)
    except ValueError:
        return None
    return (
        Window(axis, max(low, -(2**63)), min(high, 2**63)) if low < high and low < 2**63 and high > -(2**63) else None
    )


def _curve(curve: Curve, unit: int) -> dict[str, Any]:
    columns = _columns(curve.buckets, unit)
    if abandoned := [_columns(each, unit) for each in curve.abandoned if each]:
        columns["abandoned"] = [
            {name: each[name] for name in ("x", "y", "marks") if name in each} for each in abandoned
        ]
    return columns


def _columns(buckets: Sequence[Bucket], unit: int) -> dict[str, Any]:
    """Return each bucket's place and mean, and the places of those with NaN or infinity.

    Where buckets hold several points, add how many are finite, and their extremes. With none, the figures are null.
    """
    is_exact = all(bucket.size == 1 for bucket in buckets)
    digits = _digits([bucket.mean for bucket in buckets if bucket.size > bucket.non_finite], 7 if is_exact else 5)

    def figures(name: str) -> list[float | None]:
        at = Bucket._fields.index(name)
        return [float(f"{each[at]:.{digits}g}") if each.size > each.non_finite else None for each in buckets]

    places = [each.first if each.first == each.last else (each.first + each.last) // 2 for each in buckets]
    places = places if unit == 1 else [place / unit for place in places]
    columns: dict[str, Any] = {"x": places, "y": figures("mean")}
    if marks := [place for place, bucket in zip(places, buckets, strict=True) if bucket.non_finite]:
        columns["marks"] = marks
    if not is_exact:
        columns["n"] = [bucket.size - bucket.non_finite for bucket in buckets]
        columns["low"], columns["high"] = figures("minimum"), figures("maximum")
    return columns


def _digits(values: Sequence[float], usual: int) -> int:
    """Return how many digits to send. A curve that moves little, far from zero, needs more."""
    spread = max(values, default=0) - min(values, default=0)
    if not 0 < spread < math.inf:
        return 7
    return min(usual + max(int(math.log10(max(map(abs, values)) / spread)), 0), 17)
