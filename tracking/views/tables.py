"""Turns a board's page into the headings and rows of its table, of candidates or of groups."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.safestring import SafeString, mark_safe

from protocol.filters import Field, Sort
from protocol.floats import as_number
from tracking.leaderboard.figures import figures_of, params_of, values_of
from tracking.leaderboard.groups import Group, Spread
from tracking.models import Candidate
from tracking.silence import find_silent
from tracking.views.board import Board
from tracking.views.cells import NAME_WIDTH, colour_of, shorten_apart, stand_in_cell, text_cells
from web.numbers import format_column, format_number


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
    is_provisional: bool = False
    short_name: str = ""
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
    def colour(self) -> int | None:
        return None if self.group else colour_of(self.candidate.iid)

    @property
    def name(self) -> str:
        return self.candidate.name[:200] or "Unnamed"


@dataclass(slots=True)
class Table:
    rows: list[Row]
    headings: list[Heading] = field(default_factory=list)
    fixed: dict[str, Heading] = field(default_factory=dict)

    @property
    def has_unfinished(self) -> bool:
        return any(row.is_provisional for row in self.rows)

    def add(self, heading: Heading, cells: Sequence[str]) -> None:
        self.headings.append(heading)
        for row, cell in zip(self.rows, cells, strict=True):
            row.cells.append(cell)


def candidate_table(board: Board) -> Table:
    found = Candidate.objects.select_related("parent").in_bulk(board.ids_in_view)
    ids = [pk for pk in board.ids_in_view if pk in found]
    silent, standings = find_silent(found.values()), board.ranking.standings
    table = Table([Row(found[pk], standings.place(pk), standings.is_provisional(pk)) for pk in ids])
    for row in table.rows:
        row.depth, row.is_silent = min(board.depths.get(row.candidate.pk, 0), 3), row.candidate.pk in silent
    _name_rows(table.rows, [found[pk].name for pk in ids])
    labels = {"run_name": "Candidate", "status": "Status", "start_time": "Started", "duration": "Duration"}
    table.fixed = {key: _heading(board, Field("", key), label, key == "duration") for key, label in labels.items()}

    figures = figures_of(ids, board.metric_columns, board.objective)
    params = params_of(ids, board.param_columns)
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
    shown = board.groups_in_view
    found = Candidate.objects.in_bulk([pk for group in shown for pk in (group.first, group.parent) if pk])
    table = Table([])
    for group in shown:
        place, parent = board.group_standings.place(group), found.get(group.parent)
        table.rows.append(Row(found[group.first], place, bool(group.unfinished), group=group, parent=parent))
    _name_rows(table.rows, [row.parent.name if row.parent else "" for row in table.rows])

    shared = board.shared_params(shown)
    for key in board.group_keys:
        _add_params(table, board, Field("params", key), [params.get(key) for params in shared])
    members = [pk for group in shown for pk in group.successful]
    keys, scored = board.metric_columns, board.objective and board.objective.metric
    values = values_of(members, [key for key in keys if key != scored], board.objective)
    for key in keys:
        spreads = [group.spread(values.get(key, board.ranking.scores)) for group in shown]
        means = format_column(spread and spread.mean for spread in spreads)
        cells = list(map(_mean_cell, shown, spreads, means))
        table.add(_heading(board, Field("metrics", key), key, is_number=True), cells)
    return table


def _add_params(table: Table, board: Board, column: Field, values: Sequence[str | None]) -> None:
    distinct = set(values) - {None}
    is_number = bool(distinct) and all(as_number(str(value)) is not None for value in distinct)
    cells = text_cells(values, ["num" if is_number else ""] * len(values))
    table.add(_heading(board, column, column.key, is_number), cells)


def _metric_cell(figure: tuple[float, int | None] | None, text: str, best_step: int | None) -> str:
    if figure is None:
        return f'<td class="num muted">{text}</td>'
    if best_step is not None and figure[1] != best_step:
        return stand_in_cell(text, "num")
    return f'<td class="num" title="{figure[0]!r}">{text}</td>'


def _mean_cell(group: Group, spread: Spread | None, mean: str) -> str:
    notes = []
    if spread and spread.deviation is not None:
        notes.append(f"± {format_number(spread.deviation, 2, padded=True)}")
    if spread and spread.size < len(group.successful):
        notes.append(f"(of {spread.size:,})")
    return f'<td class="num">{mean}<span class="suffix">{" ".join(notes)}</span></td>'


def _name_rows(rows: Sequence[Row], names: Sequence[str]) -> None:
    for row, name in zip(rows, shorten_apart(names, NAME_WIDTH), strict=True):
        row.short_name = name or "Unnamed"


def _heading(board: Board, column: Field, label: str, is_number: bool) -> Heading:
    objective = board.objective
    sort = board.sort
    if not sort and objective and objective.maximize is not None:
        sort = Sort(Field("metrics", objective.metric), objective.maximize)
    if sort and sort.field == column:
        order, descending = "descending" if sort.descending else "ascending", not sort.descending
    elif column.family == "metrics":
        order, descending = "", bool(board.directions.higher_is_better(column.key))
    else:
        order, descending = "", column.key == "start_time"
    name = f"{column.family}.{column.key}" if column.family else column.key
    return Heading(label, f"-{name}" if descending else name, order, column.family.removesuffix("s"), is_number)
