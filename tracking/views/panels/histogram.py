"""Histograms over steps as a heat map, one for each candidate, on the same axes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, ClassVar

import msgspec
from django import forms

from protocol.errors import InvalidParameter, shorten
from tracking.media.histograms import Histogram
from tracking.models import MediaKind
from tracking.views.panels.axes import number_axis
from tracking.views.panels.base import Data, Empty, Panel
from tracking.views.panels.media_steps import key_field, media_of
from tracking.views.source import Line, Source, evenly

MAX_MAPS, MAX_COLUMNS, ROWS, SHADES = 4, 80, 40, 8
CODE = """counts, edges = numpy.histogram(weights, bins=64)
mlflow.log_dict({"counts": counts.tolist(), "edges": edges.tolist()}, f"weights/step_{step}.histogram.json")"""


class HeatMap(Panel, tag="histogram", frozen=True):
    label: ClassVar[str] = "Histograms"
    order: ClassVar[int] = 3

    key: str = ""

    def subject(self) -> str:
        return self.key

    def data(self, source: Source, pixels: int) -> Data:
        media = media_of(source, [MediaKind.HISTOGRAM], self.key)
        having = set(media.order_by().values_list("candidate", flat=True).distinct())
        lines = [line for line in source.shown if line.members[0].pk in having]
        read: list[tuple[Line, dict[int, Histogram]]] = []
        problems = []
        for line in lines[:MAX_MAPS]:
            # Of several at one step, the last stands.
            by_step = dict(
                media.filter(candidate=line.members[0]).order_by("step", "timestamp").values_list("step", "pk")
            )
            chosen = media.filter(pk__in=[by_step[step] for step in evenly(list(by_step), MAX_COLUMNS)])
            own = {}
            for step, stored in chosen.order_by("step").values_list("step", "histogram"):
                if stored and "problem" in stored:
                    problems.append(
                        f"The histogram of {line.label} at step {step} cannot be read: {shorten(stored['problem'])}."
                    )
                else:
                    own[step] = msgspec.convert(stored, Histogram)
            read += [(line, own)] if own else []
        if not read:
            raise InvalidParameter(problems[0]) if problems else Empty("No histograms yet.", CODE)

        spans = [each.span for _, own in read for each in own.values()]
        values = number_axis(
            {0: min(low for low, _ in spans), 1: max(high for _, high in spans)}, "linear", margin=0, round_ticks=True
        )
        steps = number_axis({step: step for _, own in read for step in own}, "linear", margin=0)
        assert values.ends
        low, high = values.ends
        grid = [low + (high - low) * at / ROWS for at in range(ROWS + 1)]
        maps, csv = [], [["candidate", "name", "step", "from", "to", "count"]]
        is_single = len(steps.positions) == 1
        for line, own in read:
            columns = [(steps.positions[step], each.shares(grid)) for step, each in own.items()]
            shades = _bars(columns[0][1]) if is_single else _shades(columns)
            maps.append({"label": line.label, "colour": line.colour, "shades": shades})
            candidate = line.members[0]
            csv += [
                list[Any]([candidate.iid, candidate.name, step, *edges, count])
                for step, each in own.items()
                for edges, count in zip(pairwise(each.edges), each.counts, strict=True)
            ]
        return {
            "maps": maps,
            "names_owners": len(source.shown) > 1,
            "x_ticks": (values if is_single else steps).marks(),
            "y_ticks": [] if is_single else values.marks(upward=True),
            "notes": problems[:1] + [f"The first {MAX_MAPS} of {len(lines)} candidates."] * (len(lines) > MAX_MAPS),
            "csv": csv,
        }

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        return {"key": key_field(source, [MediaKind.HISTOGRAM], self.key)}


def _shades(columns: Sequence[tuple[float, list[float]]]) -> list[tuple[str, str]]:
    """Return an opacity and an SVG path for each shade. Within a step, the fullest cell is the darkest."""
    places = [place for place, _ in columns]
    borders = [places[0], *((before + after) / 2 for before, after in pairwise(places)), places[-1]]
    paths = defaultdict(list)
    for (left, right), (_, shares) in zip(pairwise(borders), columns, strict=True):
        row, fullest = 0, max(shares) or 1
        for shade, cells in groupby(
            math.ceil(SHADES * math.sqrt(max(share, 0) / fullest)) for share in reversed(shares)
        ):
            height = len(list(cells))
            paths[shade].append(f"M{left:.2f} {row}H{max(right, left + 0.5):.2f}v{height}H{left:.2f}z")
            row += height
    return [(f"{shade / SHADES:.2f}", "".join(paths[shade])) for shade in sorted(paths) if shade]


def _bars(shares: Sequence[float]) -> list[tuple[str, str]]:
    width, scale = 100 / ROWS, ROWS / (max(shares) or 1)
    return [
        (
            "0.8",
            "".join(
                f"M{at * width} {ROWS}v{-share * scale:.2f}h{0.9 * width}V{ROWS}z" for at, share in enumerate(shares)
            ),
        )
    ]
