"""Lays out the figures of many versions as the columns of a list."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from registry.evidence.figures import Figure, figures_of
from registry.models import Version
from tracking.leaderboard.metric_names import sort_by_relevance
from web.numbers import format_column

MAX_SCORE_COLUMNS = 5


class Value(NamedTuple):
    text: str
    figure: Figure


def score_columns(versions: Sequence[Version]) -> tuple[list[str], list[list[list[Value]]]]:
    """Return the metrics that most of the versions have, and each version's values of each: one for each dataset."""
    rows = [found.metrics for found in figures_of(versions)]
    uses = Counter(key for row in rows for key in {figure.key for figure in row})
    keys = sorted(sort_by_relevance(uses), key=lambda key: -uses[key])[:MAX_SCORE_COLUMNS]
    columns = []
    for key in keys:
        cells = [[figure for figure in row if figure.key == key] for row in rows]
        texts = iter(format_column(figure.number for cell in cells for figure in cell))
        columns.append([[Value(next(texts), figure) for figure in cell] for cell in cells])
    return keys, [[column[row] for column in columns] for row in range(len(rows))]
