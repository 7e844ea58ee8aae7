"""A leaderboard as a view asks for it: filter, objective, sort, groups and columns.

Put `Board(view, experiment, candidates)` in a template's context as `board`, and include
tracking/parts/leaderboard.html. With `row_actions=True`, each row also links to Artifacts and Promote.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

from database.fields import parse_id
from protocol.errors import InvalidParameter
from protocol.filters import Field, Sort
from tracking import selectors
from tracking.leaderboard import groups
from tracking.leaderboard.brushes import parse_brushes
from tracking.leaderboard.directions import Directions, parse_direction
from tracking.leaderboard.figures import Keys, keys_of, params_of, sort_params, telling_apart
from tracking.leaderboard.groups import Group
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.leaderboard.objectives import SUMMARIES, Goals, Objective, goals_for
from tracking.leaderboard.ranking import Ranking, best_first, rank, rank_first
from tracking.leaderboard.repeats import Configurations, configurations_of
from tracking.leaderboard.standings import Standings
from tracking.models import Candidate, CandidateTag, Experiment
from tracking.nesting import SHOWN_GENERATIONS, descendants
from tracking.selectors import Scope
from tracking.sql import leaderboard as sql
from tracking.views import filter_box
from tracking.views.search_box import explain
from tracking.workspace.view import View

PAGE_SIZE = 50
MIN_RANKED = 500
MAX_LISTED_METRICS = 300
DEFAULT_METRIC_COLUMNS, DEFAULT_PARAM_COLUMNS = 4, 8
SORTABLE = ("run_name", "status", "start_time", "duration")
LAYOUTS = {
    "": "No groups",
    "tree": "Children under their parents",
    "parent": "By parent",
    "group": "By the group that their script named",
    "seeds": "By all params but the seed",
    "params": "By the params ticked below",
}


class Board:
    def __init__(
        self,
        view: View,
        experiment: Experiment,
        candidates: QuerySet[Candidate] | None = None,
        *,
        is_paged: bool = False,
    ) -> None:
        """With `is_paged`, the ranking may end after the page in view, or after the first MIN_RANKED rows."""
        self.is_paged = is_paged
        self.view = view
        self.experiment = experiment
        self.is_whole = candidates is None
        self.candidates = experiment.candidates.filter(deleted_at=None) if candidates is None else candidates
        self.filter, self.brushes = view.filter, parse_brushes(view.brush)
        self.layout, self.group_by = view.group if view.group in LAYOUTS else "", list(view.by)
        if self.layout == "params" and not self.group_by:
            self.layout = ""
        self.problem = ""
        try:
            self._filtered = filter_box.matching(self.filter, self.candidates)
        except InvalidParameter as error:
            self._filtered, self.problem = self.candidates.none(), explain(self.filter, error)

    @cached_property
    def matching(self) -> QuerySet[Candidate]:
        if not self.brushes:
            return self._filtered
        ids = set(self._filtered.order_by().values_list("pk", flat=True))
        for brush in self.brushes:
            ids = brush.among(ids, self.objective)
        return Candidate.objects.filter(pk__in=ids)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.filter or self.brushes)

    @cached_property
    def goals(self) -> Goals:
        return goals_for(self.experiment)

    @cached_property
    def saved_directions(self) -> Directions:
        return self.goals.directions

    @property
    def saved_objective(self) -> Objective | None:
        return self.goals.objective

    @cached_property
    def objective(self) -> Objective | None:
        """The objective of this view. A direction belongs to its metric, unless the view gives another."""
        saved = None if self.view.objective else self.saved_objective
        if not (metric := saved.metric if saved else self.view.objective):
            return None
        chosen = None if saved else parse_direction(self.view.direction)
        maximize = self.saved_directions.choosing(metric, chosen).higher_is_better(metric)
        if saved:
            return replace(saved, maximize=maximize)
        summary = self.view.summary
        if summary == "best" and maximize is not None:
            summary = "max" if maximize else "min"
        return Objective(metric, maximize, summary if summary in SUMMARIES else "last")

    @cached_property
    def directions(self) -> Directions:
        objective, saved = self.objective, self.saved_directions
        return saved.choosing(objective.metric, objective.maximize) if objective else saved

    @cached_property
    def sort(self) -> Sort | None:
        text = self.view.sort
        field = as_field(text.removeprefix("-"))
        return Sort(field, descending=text.startswith("-")) if field else None

    @cached_property
    def _ranking(self) -> Ranking:
        if not self._ranks_first_rows:
            return rank(self.matching, self.objective, self.sort)
        count = max(self._page_of(self.row_count).end_index(), MIN_RANKED)
        return rank_first(self.experiment, self.matching, self.row_count, self.objective, count)

    @property
    def _ranks_first_rows(self) -> bool:
        return self.is_paged and not (self.sort or self.layout)

    @cached_property
    def total(self) -> int:
        """The number of candidates without the filter."""
        return self.candidates.count()

    @cached_property
    def row_count(self) -> int:
        """The number of candidates that the filter, and an opened group, let through."""
        if not self._ranks_first_rows:
            return len(self.ranking.order)
        return self.matching.count() if self.is_narrowed else self.total

    @cached_property
    def configurations(self) -> Configurations:
        return configurations_of(self._ranking.order)

    @cached_property
    def _group_names(self) -> dict[int, str]:
        tags = CandidateTag.objects.filter(key=Candidate.GROUP_TAG, owner__in=self._ranking.order)
        return dict(tags.values_list("owner", "value"))

    @property
    def has_named_groups(self) -> bool:
        """Whether a script has named the group of one of the first candidates."""
        first = self._ranking.order[:MIN_RANKED]
        return CandidateTag.objects.filter(key=Candidate.GROUP_TAG, owner__in=first).exists()

    @cached_property
    def _groups(self) -> list[Group]:
        ranking = self._ranking
        if self.layout == "parent":
            return groups.by_parent(ranking)
        if self.layout == "group":
            return groups.by_name(ranking, self._group_names)
        if self.layout == "seeds":
            return groups.by_signature(ranking, self.configurations.signatures)
        if self.layout == "params":
            return groups.by_signature(ranking, sql.param_signatures(ranking.order, self.group_by, without=False))
        return []

    @cached_property
    def opened_group(self) -> Group | None:
        """The group of the candidate that `within` names: its members are shown in place of the groups."""
        if not self.view.within:
            return None
        pk = self.candidates.filter(iid=parse_id(self.view.within)).values_list("pk", flat=True).first()
        return next((group for group in self._groups if pk in group.members), None)

    @cached_property
    def ranking(self) -> Ranking:
        return self._ranking.only(self.opened_group.members) if self.opened_group else self._ranking

    @cached_property
    def group_standings(self) -> Standings[Group]:
        # Candidates that have no parent, or no group, have nothing in common, so their mean competes with no other.
        rivals = self._groups
        if self.layout in ("parent", "group"):
            rivals = [g for g in rivals if (g.parent if self.layout == "parent" else g.first in self._group_names)]
        return groups.standings_of(rivals, self._ranking)

    @cached_property
    def groups(self) -> list[Group]:
        if self.opened_group or not self._groups:
            return []
        by_score = best_first(self._groups, self.group_standings)
        if self.layout == "group" and self.sort and self.sort.field.family == "params":
            return sorted(by_score, key=lambda g: self._group_names.get(g.first, ""), reverse=self.sort.descending)
        return groups.sort_groups(by_score, self.ranking, self.sort) if self.sort else by_score

    @property
    def standings(self) -> Standings[Any]:
        """The standings of what the rows are: groups, or candidates."""
        return self.group_standings if self.groups else self.ranking.standings

    @property
    def row_order(self) -> list[int]:
        """The candidates in the order of their rows, when there are no groups."""
        return list(self.depths) or self.ranking.order

    @cached_property
    def depths(self) -> dict[int, int]:
        return self.ranking.tree_depths() if self.layout == "tree" else {}

    @cached_property
    def page(self) -> Page[int]:
        """The page in view. It holds only the rows' positions."""
        return self._page_of(len(self.groups) or self.row_count)

    @cached_property
    def groups_in_view(self) -> list[Group]:
        return self.groups[self._rows_in_view]

    @cached_property
    def ids_in_view(self) -> list[int]:
        """The candidates of the page's rows. A group's first member stands for it."""
        return [group.first for group in self.groups_in_view] or self.row_order[self._rows_in_view]

    @property
    def _rows_in_view(self) -> slice:
        return slice(max(self.page.start_index() - 1, 0), self.page.end_index())

    def _page_of(self, rows: int) -> Page[int]:
        return Paginator(range(rows), PAGE_SIZE).get_page(self.view.page)

    @cached_property
    def keys(self) -> Keys:
        """The metrics of all candidates, and the params of the rows in view and of a sample of the others."""
        surveyed = keys_of(sql.newest_and_oldest(self.experiment.pk) if self.is_whole else self._ranking.order[:200])
        shown = keys_of(self.ids_in_view)
        objective = [self.objective.metric] if self.objective else []
        rest = {*self.goals.metric_counts, *shown.metrics} if self.is_whole else sql.metric_keys(self._ranking.order)
        return Keys(
            metrics=list(dict.fromkeys([*objective, *sort_by_relevance(rest)])),
            params=sorted({*surveyed.params, *shown.params}),
            varying=list(dict.fromkeys([*surveyed.varying, *shown.varying])),
        )

    @cached_property
    def main_params(self) -> list[str]:
        """The first params that vary, and any more that it takes to tell the rows in view apart."""
        keys, ids = self.keys.varying, self.ids_in_view
        first, more = keys[:DEFAULT_PARAM_COLUMNS], keys[DEFAULT_PARAM_COLUMNS:]
        return telling_apart(ids, first, more, params_of(ids, keys)) if more else first

    @cached_property
    def chosen_columns(self) -> list[Field]:
        chosen = [field for name in self.view.column if (field := as_field(name)) and field.family]
        if chosen:
            return list(dict.fromkeys(chosen))
        # One candidate has nothing to differ from.
        params = self.main_params or self.keys.params[:DEFAULT_PARAM_COLUMNS]
        return as_fields(self.keys.main_metrics[:DEFAULT_METRIC_COLUMNS], params)

    @cached_property
    def columns(self) -> list[Field]:
        """The columns to show. The objective always has one, the first."""
        columns = as_fields(self.listed_metrics, self.keys.params) if self.view.all else self.chosen_columns
        return list(dict.fromkeys([*as_fields([self.objective.metric] if self.objective else [], []), *columns]))

    @cached_property
    def group_keys(self) -> list[str]:
        """The params that tell the groups apart."""
        if self.layout != "seeds":
            return {"params": self.group_by, "group": ["group"]}.get(self.layout, [])
        some = [*self.groups[:100], *self.groups_in_view]
        ids = {group.first for group in some}
        differing = [key for key, count, differs in sql.param_keys(ids) if differs or count < len(ids)]
        params = self.configuration_params(some, sort_params(differing))
        differing = [key for key, values in params.items() if len({values.get(pk) for pk in ids}) > 1]
        first = differing[:DEFAULT_PARAM_COLUMNS]
        if self.view.all or self.view.column:
            params |= (chosen := self.configuration_params(some, self.param_columns))
            first = list(chosen)
        return telling_apart(ids, first, differing, params)

    def configuration_params(self, some: Sequence[Group], keys: Sequence[str]) -> dict[str, dict[int, str]]:
        """Return, by key and first member, the values of those of these params that a group's members all share."""
        if self.layout == "group":
            return dict.fromkeys(keys, self._group_names)
        params = params_of([group.first for group in some], keys)
        if self.layout != "seeds":
            return {key: params[key] for key in keys}
        ignored, labels = self.configurations.ignored, self.configurations.labels
        return {key: labels.get(key, params[key]) for key in keys if key not in ignored and labels.get(key, True)}

    def shared_params(self, some: Sequence[Group]) -> list[dict[str, str]]:
        """Return each group's values for `group_keys`."""
        params = self.configuration_params(some, self.group_keys)
        return [{key: own[group.first] for key, own in params.items() if group.first in own} for group in some]

    @property
    def listed_metrics(self) -> list[str]:
        """The metrics that menus offer."""
        return self.keys.metrics[:MAX_LISTED_METRICS]

    @property
    def metric_columns(self) -> list[str]:
        return _keys_of(self.columns, "metrics")

    @property
    def param_columns(self) -> list[str]:
        return _keys_of(self.columns, "params")


def children_board(view: View, parent: Candidate) -> Board:
    active = selectors.candidates(parent.project, Scope.ACTIVE)
    below = descendants([parent.pk], generations=SHOWN_GENERATIONS)
    return Board(view, parent.experiment, active.filter(pk__in=list(below)))


def as_field(name: str) -> Field | None:
    """Parse a column's name from the query string, where a key follows its family without quotes."""
    family, _, key = name.partition(".")
    if family in ("metrics", "params") and key:
        return Field(family, key)
    return Field("", name) if name in SORTABLE else None


def as_fields(metrics: list[str], params: list[str]) -> list[Field]:
    """Return the columns of these metrics and params."""
    return [*(Field("metrics", key) for key in metrics), *(Field("params", key) for key in params)]


def _keys_of(columns: Sequence[Field], family: str) -> list[str]:
    return [column.key for column in columns if column.family == family]
