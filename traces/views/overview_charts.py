"""The overview's charts, in the shape that the workspace's curves are drawn from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from traces.overview.figures import Breakdown, Figures
from traces.usage import ALL_TOKENS
from traces.views.periods import Period
from traces.views.slices import ERRORS, PERCENTILES, Group, Slice, score_condition

Measure = Callable[[Figures], float | None]

_PERCENT = (0, 105)
"""With room for a line at 100."""


class Chart(NamedTuple):
    title: str
    measures: Mapping[str, Measure]
    """A line for each. In a chart with a line for each group, only the first is drawn."""
    url: str
    split_title: str = ""
    condition: str = ""
    order: str = ""
    note: str = ""
    range: tuple[float | None, float | None] = (0, None)
    """The ends of the axis. None follows the values."""


def charts(whole: Slice) -> Iterator[Chart]:
    """Yield the charts that these traces have something for."""
    figures = whole.figures
    yield Chart("Requests", {"Requests": lambda each: each.requests}, whole.link())
    yield Chart("Errors, % of requests", {"Errors, %": _error_percent}, whole.errors_url, condition=ERRORS)
    if figures.latency.bins:
        latencies = {f"p{percent}": partial(_seconds, percent) for percent in (95, *PERCENTILES)}
        yield Chart("Latency, s", latencies, whole.slowest_url, "Latency (p95), s", order="slowest")
    if figures.tokens:
        kinds = {"All": ALL_TOKENS, "Input": "input_tokens", "Output": "output_tokens"}
        note = "Without the calls that report none" if figures.tokenless else ""
        yield Chart("Tokens", {label: partial(_tokens, kind) for label, kind in kinds.items()}, whole.link(), note=note)
    if figures.cost.count:
        note = "Without the calls that have no price" if figures.unpriced else ""
        yield Chart("Cost, $", {"Cost, $": _cost}, whole.link(), note=note)
    for name, summary, *_, url in whole.scores:
        if summary.counted:
            unit, scale, ends = ("% pass", 100, _PERCENT) if summary.is_pass_or_fail else ("mean", 1, (None, None))
            measures = {unit: partial(_mean_score, name, scale)}
            yield Chart(f"{name}, {unit}", measures, url, condition=score_condition(name, summary), range=ends)


def drawing(
    chart: Chart, groups: Sequence[Group], period: Period, by_step: Mapping[int, Breakdown], *, is_split: bool
) -> dict[str, Any]:
    """Return what static/trace-overview.js draws a chart from: a line for each group, or for each measure of one."""
    if is_split:
        measure = next(iter(chart.measures.values()))
        lines = [(group.name, group, measure) for group in groups]
    else:
        lines = [(label, groups[0], measure) for label, measure in sorted(chart.measures.items())]
    steps = list(period.steps())
    x = [start / 1000 for start, _, _ in steps]
    drawn: list[dict[str, Any]] = []
    curves: list[dict[str, Any]] = []
    for colour, (label, group, measure) in enumerate(lines):
        figures = [group.figures(by_step.get(start)) for start, _, _ in steps]
        y = [measure(each) for each in figures]
        # A model without a price must not get a line at 0, from the steps in which it was not called.
        if any(value is not None and each.requests for value, each in zip(y, figures, strict=True)):
            own = {"label": label, "colour": colour, "dash": "", "members": [len(curves)]}
            drawn.append(own | {"condition": group.condition})
            curves.append({"x": x, "y": y})
    return {
        "x": "clock",
        "metrics": [chart.title],
        "lines": drawn,
        "curves": [curves],
        "notes": [chart.note],
        "settings": {"timeZone": "Etc/UTC", "range": chart.range},
        "steps": [[period.label(first), first, end] for _, first, end in steps],
        "condition": chart.condition,
        "order": chart.order,
        "hasKey": is_split or len(lines) > 1,
    }


def _error_percent(figures: Figures) -> float | None:
    return 100 * figures.errors / figures.requests if figures.requests else None


def _seconds(percent: int, figures: Figures) -> float | None:
    milliseconds = figures.latency.percentile(percent)
    return None if milliseconds is None else float(f"{milliseconds / 1000:.3g}")


def _tokens(kind: str, figures: Figures) -> float | None:
    return figures.token_count(kind) if figures.requests else 0


def _cost(figures: Figures) -> float | None:
    return figures.cost.known if figures.requests else 0


def _mean_score(name: str, scale: int, figures: Figures) -> float | None:
    mean = figures.score(name).mean
    return None if mean is None else scale * mean
