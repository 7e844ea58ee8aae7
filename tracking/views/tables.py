"""Turns a board's page into the headings and rows of its table, of candidates or of groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

from django.utils.safestring import SafeString, mark_safe

from protocol.filters import Field, Sort
from tracking.leaderboard import groups
from tracking.leaderboard.figures import figures_of, params_of, values_of
from tracking.leaderboard.groups import Group
from tracking.leaderboard.objectives import higher_is_better
from tracking.leaderboard.silence import find_silent
from tracking.models import Candidate
from tracking.models.base import as_number
from tracking.views.board import DEFAULT_PARAM_COLUMNS, Board
from web.numbers import MISSING, format_column, format_number

LONG_TEXT = 28


@dataclass(slots=True)
class Heading:
    label: str
    next_sort: str
    order: str
    kind: str = ""
    is_number: bool = False


@dataclass(slots=True)
class Row:
    candidate: Candidate
    """In a group, its first member."""
    place: int | None
    depth: int = 0
    is_silent: bool = False
    group: Group | None = None
    parent: Candidate | None = None
    cells: list[str] = field(default_factory=list)

    @property
    def html(self) -> SafeString:
        """The cells' HTML. They are not templates, which would take most of a second for 300 columns."""
        return mark_safe("".join(self.cells))

    @property
    def name(self) -> str:
        return self.candidate.name[:200] or "Unnamed"

    @property
    def duration(self) -> int | None:
        return None if self.candidate.end_time is None else self.candidate.end_time - self.candidate.start_time


@dataclass(slots=True)
class Table:
    rows: list[Row]
    headings: list[Heading] = field(default_factory=list)
    fixed: dict[str, Heading] = field(default_factory=dict)

    def add(self, heading: Heading, cells: Sequence[str]) -> None:
        self.headings.append(heading)
        for row, cell in zip(self.rows, cells, strict=True):
            row.cells.append(cell)


def candidate_table(board: Board) -> Table:
    found = Candidate.objects.select_related("parent").in_bulk(list(board.page))
    ids = [pk for pk in board.page if pk in found]
    silent, place = find_silent(found.values()), board.ranking.place
    table = Table([Row(found[pk], place(pk), min(board.depths.get(pk, 0), 3), pk in silent) for pk in ids])
    labels = {"run_name": "Candidate", "status": "Status", "start_time": "Started", "duration": "Duration"}
    table.fixed = {key: _heading(board, Field("", key), label, key == "duration") for key, label in labels.items()}

    figures = figures_of(ids, _keys(board.columns, "metrics"), board.objective)
    params = params_of(ids, _keys(board.columns, "params"))
    best_steps = {}
    if board.objective and board.objective.summary != "last":
        best_steps = {pk: step for pk, (_, step) in figures[board.objective.metric].items()}
    for column in board.columns:
        if column.family == "params":
            _add_params(table, board, column, [params[column.key].get(pk) for pk in ids])
            continue
        own = figures[column.key]
        texts = format_column(own[pk][0] if pk in own else None for pk in ids)
        cells = [_metric_cell(own.get(pk), text, best_steps.get(pk)) for pk, text in zip(ids, texts, strict=True)]
        table.add(_heading(board, column, column.key, is_number=True), cells)
        if best_steps and column == board.columns[0]:
            steps = [f'<td class="num muted">{format_number(best_steps.get(pk))}</td>' for pk in ids]
            table.add(Heading("at step", "", "", is_number=True), steps)
    return table


def group_table(board: Board) -> Table:
    shown = [board.groups[at] for at in board.page]
    found = Candidate.objects.in_bulk([pk for group in shown for pk in (group.first, group.parent) if pk])
    table = Table([])
    for group in shown:
        place = groups.place(group, board.groups_by_score, board.ranking)
        table.rows.append(Row(found[group.first], place, group=group, parent=found.get(group.parent)))

    shared = board.shared_params(shown)
    for key in board.group_keys:
        _add_params(table, board, Field("params", key), [params.get(key) for params in shared])
    members = [pk for group in shown for pk in group.successful]
    keys, scored = _keys(board.columns, "metrics"), board.objective and board.objective.metric
    values = values_of(members, [key for key in keys if key != scored], board.objective)
    for key in keys:
        spreads = [group.spread(values.get(key, board.ranking.scores)) for group in shown]
        means = format_column(spread and spread.mean for spread in spreads)
        deviations = [format_number(spread and spread.deviation, 2, padded=True) for spread in spreads]
        cells = [
            f'<td class="num">{mean}<span class="suffix">{"" if deviation == MISSING else f"± {deviation}"}</span></td>'
            for mean, deviation in zip(means, deviations, strict=True)
        ]
        table.add(_heading(board, Field("metrics", key), key, is_number=True), cells)
    return table


@dataclass(slots=True)
class Verdict:
    """Who won, with what, and by how much."""

    candidate: Candidate | None
    score: str
    lead: str
    params: Mapping[str, str]
    group: Group | None = None
    deviation: str = ""
    is_close: bool = False
    """The lead is smaller than the spread between repeats."""


def verdict(board: Board) -> Verdict | None:
    """Return the board's winner, a candidate or a group. None if nothing has a score."""
    scores = board.ranking.scores
    if not board.groups:
        if not (top := board.ranking.by_score[:2]):
            return None
        keys = board.keys.varying[:DEFAULT_PARAM_COLUMNS]
        own = params_of(top[:1], keys)
        score, lead = _score_and_lead([scores[pk] for pk in top])
        params = {key: own[key][top[0]] for key in keys if own[key]}
        return Verdict(Candidate.objects.filter(pk=top[0]).first(), score, lead, params)
    spreads = [s for group in board.groups_by_score[:2] if (s := group.spread(scores)) and not math.isnan(s.mean)]
    if not spreads:
        return None
    best = board.groups_by_score[0]
    score, lead = _score_and_lead([spread.mean for spread in spreads])
    return Verdict(
        Candidate.objects.filter(pk=best.parent).first() if best.parent else None,
        score,
        lead,
        params=board.shared_params([best])[0],
        group=best,
        deviation="" if spreads[0].deviation is None else format_number(spreads[0].deviation, 2),
        is_close=bool(lead) and abs(spreads[0].mean - spreads[-1].mean) < max(s.deviation or 0 for s in spreads),
    )


def text_cell(text: str | None, classes: str = "") -> str:
    if text is None:
        return f'<td class="{classes} muted">{MISSING}</td>'
    if len(text) <= LONG_TEXT:
        return f'<td class="{classes} nowrap">{escape(text)}</td>'
    return f'<td class="{classes}"><span class="clip" title="{escape(text[:500])}">{escape(text[:80])}</span></td>'


def format_params(values: Sequence[str | None]) -> list[str | None]:
    """Return the values as logged, but round the long fractions that a sampler draws."""
    numbers = [as_number(value) if value and len(value) > 10 and "." in value else None for value in values]
    if not any(numbers):
        return list(values)
    texts = format_column(numbers)
    return [value if number is None else text for value, number, text in zip(values, numbers, texts, strict=True)]


def _score_and_lead(top: Sequence[float]) -> tuple[str, str]:
    lead = "" if len(top) < 2 else "0" if top[0] == top[1] else format_number(abs(top[0] - top[1]), 2)
    return format_column(top)[0], lead


def _add_params(table: Table, board: Board, column: Field, values: Sequence[str | None]) -> None:
    distinct = set(values) - {None}
    is_number = bool(distinct) and all(as_number(str(value)) is not None for value in distinct)
    cells = [text_cell(text, "num" if is_number else "") for text in format_params(values)]
    table.add(_heading(board, column, column.key, is_number), cells)


def _metric_cell(figure: tuple[float, int] | None, text: str, best_step: int | None) -> str:
    if figure is None:
        return f'<td class="num muted">{text}</td>'
    if best_step is not None and figure[1] != best_step:
        return f'<td class="num muted" title="Its last value: it has none at step {best_step}"><i>{text}</i></td>'
    return f'<td class="num" title="{figure[0]!r}">{text}</td>'


def _heading(board: Board, column: Field, label: str, is_number: bool) -> Heading:
    objective = board.objective
    sort = board.sort or (objective and Sort(Field("metrics", objective.metric), objective.maximize))
    if sort and sort.field == column:
        order, descending = "descending" if sort.descending else "ascending", not sort.descending
    elif column.family == "metrics":
        order, descending = "", bool(higher_is_better(column.key, objective))
    else:
        order, descending = "", column.key == "start_time"
    name = f"{column.family}.{column.key}" if column.family else column.key
    return Heading(label, f"-{name}" if descending else name, order, column.family.removesuffix("s"), is_number)


def _keys(columns: Sequence[Field], family: str) -> list[str]:
    return [column.key for column in columns if column.family == family]
