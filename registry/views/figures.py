"""Lays out the figures of many versions as the columns of a list."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from registry.evidence.figures import Figure, figures_of
from registry.models import Version
from tracking.leaderboard.metric_names import sort_by_relevance
from web.numbers import format_column

MAX_SCORE_COLUMNS = 5


class Cell(NamedTuple):
    text: str
    figure: Figure | None


def score_columns(versions: Sequence[Version]) -> tuple[list[Figure], list[list[Cell]]]:
    """Return a figure to head each column, and each version's cells. A column is a metric on one dataset."""
    rows = [{(each.key, each.dataset): each for each in found.metrics} for found in figures_of(versions)]
    uses = Counter(column for row in rows for column in row)
    places = {key: place for place, key in enumerate(sort_by_relevance({key for key, _ in uses}))}
    chosen = sorted(uses, key=lambda column: (-uses[column], places[column[0]]))[:MAX_SCORE_COLUMNS]
    columns = []
    for column in chosen:
        figures = [row.get(column) for row in rows]
        columns.append(list(map(Cell, format_column(each.number if each else None for each in figures), figures)))
    headings = [next(row[column] for row in rows if column in row) for column in chosen]
    return headings, [[column[row] for column in columns] for row in range(len(rows))]
