"""What the menus and banners above a leaderboard offer, for tracking/parts/toolbar.html."""

from dataclasses import dataclass, replace

from tracking.views import filter_box
from tracking.views.board import DEFAULT_PARAM_COLUMNS, LAYOUTS, Board, as_fields
from tracking.views.search_box import Hint


@dataclass(frozen=True)
class Toolbar:
    board: Board

    def examples(self) -> list[str]:
        board = self.board
        return filter_box.examples(board.ranking, board.ids_in_view[:1], board.keys.varying[:DEFAULT_PARAM_COLUMNS])

    def hints(self) -> list[Hint]:
        board = self.board
        if not board.filter:
            return []
        return filter_box.hints(board.filter, board.candidates, as_fields(board.keys.metrics, board.keys.params))

    def layouts(self) -> list[tuple[str, str]]:
        has_groups = self.board.layout == "group" or self.board.has_named_groups
        return [(name, label) for name, label in LAYOUTS.items() if name != "group" or has_groups]

    def group_choices(self) -> list[str]:
        return list(dict.fromkeys([*self.board.keys.varying, *self.board.group_by]))

    def column_choices(self) -> list[tuple[str, list[tuple[str, str, bool]]]]:
        """Return, by family, each column's name in an address, its key, and whether it is chosen."""
        board = self.board
        chosen = set(board.chosen_columns)
        fields = dict.fromkeys([*as_fields(board.listed_metrics, board.keys.params), *board.chosen_columns])
        return [
            (family, [(f"{family}.{each.key}", each.key, each in chosen) for each in fields if each.family == family])
            for family in ("metrics", "params")
        ]

    def brush_chips(self) -> list[tuple[str, list[str]]]:
        """Return each brush in words, with the others."""
        brushes = self.board.brushes
        return [(brush.words, [other.spec for other in brushes if other != brush]) for brush in brushes]

    def has_own_objective(self) -> bool:
        """Say whether the view has another objective than everyone else sees."""
        saved = self.board.saved_objective
        return self.board.objective not in (saved, saved and replace(saved, is_guess=False))
