"""A leaderboard as the query string asks for it: filter, objective, sort, groups and columns.

Put `Board(request, experiment, candidates)` in a template's context as `board`, and include
tracking/parts/leaderboard.html. With `row_actions=True`, each row also links to Artifacts and Promote.
"""

from collections.abc import Sequence
from functools import cached_property

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from database.fields import parse_id
from protocol import limits
from protocol.errors import InvalidParameter
from protocol.filters import Field, Sort
from tracking import selectors
from tracking.leaderboard import groups
from tracking.leaderboard.figures import Keys, keys_of, params_of
from tracking.leaderboard.groups import Group
from tracking.leaderboard.objectives import SUMMARIES, Objective, higher_is_better, objective_of
from tracking.leaderboard.ranking import Ranking, descendants, rank
from tracking.models import Candidate, Experiment
from tracking.selectors import Scope
from tracking.sql import leaderboard as sql
from tracking.views import filter_box

PAGE_SIZE = 50
DEFAULT_METRIC_COLUMNS, DEFAULT_PARAM_COLUMNS = 4, 8
SORTABLE = ("run_name", "status", "start_time", "duration")
LAYOUTS = {
    "": "No groups",
    "tree": "Children under their parents",
    "parent": "By parent",
    "seeds": "By all params but the seed",
    "params": "By the params ticked below",
}


class Board:
    def __init__(
        self, request: HttpRequest, experiment: Experiment, candidates: QuerySet[Candidate] | None = None
    ) -> None:
        self.query = request.GET
        self.experiment = experiment
        self.is_whole = candidates is None
        self.candidates = experiment.candidates.filter(deleted_at=None) if candidates is None else candidates
        self.filter = self.query.get("filter", "").strip()
        self.layout = self.query.get("group", "") if self.query.get("group") in LAYOUTS else ""
        self.group_by = self.query.getlist("by")[: limits.FILTER_TERMS]
        if self.layout == "params" and not self.group_by:
            self.layout = ""
        self.problem = ""
        try:
            self.matching = filter_box.matching(self.filter, self.candidates)
        except InvalidParameter as error:
            self.matching, self.problem = self.candidates.none(), filter_box.explain(self.filter, error)

    @cached_property
    def saved_objective(self) -> Objective | None:
        return objective_of(self.experiment)

    @cached_property
    def objective(self) -> Objective | None:
        if not (metric := self.query.get("objective", "")):
            return self.saved_objective
        direction, summary = self.query.get("direction"), self.query.get("summary", "")
        maximize = direction == "maximize" if direction else bool(higher_is_better(metric, self.saved_objective))
        return Objective(metric, maximize, summary if summary in SUMMARIES else "last")

    @cached_property
    def sort(self) -> Sort | None:
        text = self.query.get("sort", "")
        field = as_field(text.removeprefix("-"))
        return Sort(field, descending=text.startswith("-")) if field else None

    @cached_property
    def _ranking(self) -> Ranking:
        return rank(self.matching, self.objective, self.sort)

    @cached_property
    def _groups(self) -> list[Group]:
        if self.layout == "parent":
            return groups.by_parent(self._ranking)
        if self.layout == "seeds":
            return groups.by_params(self._ranking, self._sampled_keys.seeds[: limits.FILTER_TERMS], without=True)
        return groups.by_params(self._ranking, self.group_by) if self.layout == "params" else []

    @cached_property
    def opened_group(self) -> Group | None:
        """The group of the candidate that `within` names: its members are shown in place of the groups."""
        if "within" not in self.query:
            return None
        pk = self.candidates.filter(iid=parse_id(self.query["within"])).values_list("pk", flat=True).first()
        return next((group for group in self._groups if pk in group.members), None)

    @cached_property
    def ranking(self) -> Ranking:
        return self._ranking.only(self.opened_group.members) if self.opened_group else self._ranking

    @cached_property
    def groups_by_score(self) -> list[Group]:
        return [] if self.opened_group else groups.best_first(self._groups, self.ranking)

    @cached_property
    def groups(self) -> list[Group]:
        by_score = self.groups_by_score
        return groups.sort_groups(by_score, self.ranking, self.sort) if self.sort and by_score else by_score

    @cached_property
    def depths(self) -> dict[int, int]:
        return self.ranking.tree_depths() if self.layout == "tree" else {}

    @cached_property
    def page(self) -> Page[int]:
        """The page in view. It holds candidates' primary keys, or positions in `groups`."""
        rows = range(len(self.groups)) or list(self.depths) or self.ranking.order
        return Paginator(rows, PAGE_SIZE).get_page(self.query.get("page"))

    @cached_property
    def _sampled_keys(self) -> Keys:
        return keys_of(sql.newest_and_oldest([self.experiment.pk]) if self.is_whole else self._ranking.order[:200])

    @cached_property
    def keys(self) -> Keys:
        """The keys of a sample of the candidates, and any more that the rows in view have."""
        surveyed = self._sampled_keys
        shown = keys_of([self.groups[at].first for at in self.page] if self.groups else list(self.page))
        objective = [self.objective.metric] if self.objective else []
        return Keys(
            metrics=list(dict.fromkeys([*objective, *surveyed.metrics, *shown.metrics])),
            params=sorted({*surveyed.params, *shown.params}),
            varying=surveyed.varying or shown.varying,
        )

    @cached_property
    def chosen_columns(self) -> list[Field]:
        chosen = [field for name in self.query.getlist("column") if (field := as_field(name)) and field.family]
        if chosen:
            return list(dict.fromkeys(chosen))
        # One candidate has nothing to differ from.
        params = self.keys.varying or self.keys.params
        return _fields(self.keys.main_metrics[:DEFAULT_METRIC_COLUMNS], params[:DEFAULT_PARAM_COLUMNS])

    @cached_property
    def columns(self) -> list[Field]:
        """The columns to show. The objective always has one, the first."""
        columns = _fields(self.keys.metrics, self.keys.params) if "all" in self.query else self.chosen_columns
        return list(dict.fromkeys([*_fields([self.objective.metric] if self.objective else [], []), *columns]))

    @cached_property
    def group_keys(self) -> list[str]:
        """The params that tell the groups apart."""
        if self.layout != "seeds":
            return self.group_by if self.layout == "params" else []
        if "all" in self.query or "column" in self.query:
            return [each.key for each in self.columns if each.family == "params" and each.key not in self.keys.seeds]
        some = {group.first for group in (*self.groups[:100], *(self.groups[at] for at in self.page))}
        keys = sorted(key for key, count, differs in sql.param_keys(some) if differs or count < len(some))
        return [key for key in keys if key not in self._sampled_keys.seeds][:DEFAULT_PARAM_COLUMNS]

    def shared_params(self, some: Sequence[Group]) -> list[dict[str, str]]:
        """Return each group's values for `group_keys`."""
        params = params_of([group.first for group in some], self.group_keys)
        return [
            {key: params[key][group.first] for key in self.group_keys if group.first in params[key]} for group in some
        ]

    def column_choices(self) -> list[tuple[str, list[tuple[str, str, bool]]]]:
        chosen = set(self.chosen_columns)
        fields = dict.fromkeys([*_fields(self.keys.metrics, self.keys.params), *self.chosen_columns])
        return [
            (family, [(f"{family}.{each.key}", each.key, each in chosen) for each in fields if each.family == family])
            for family in ("metrics", "params")
        ]

    def group_choices(self) -> list[str]:
        return list(dict.fromkeys([*self.keys.varying, *self.group_by]))

    def layouts(self) -> list[tuple[str, str]]:
        return list(LAYOUTS.items())

    def examples(self) -> list[str]:
        return filter_box.examples(self.ranking, self.page[:1], self.keys.varying[:DEFAULT_PARAM_COLUMNS])

    def hints(self) -> list[tuple[str, str]]:
        return filter_box.hints(self.filter, self.candidates, _fields(self.keys.metrics, self.keys.params))


def children_board(request: HttpRequest, parent: Candidate) -> Board:
    active = selectors.candidates(parent.project, Scope.ACTIVE)
    return Board(request, parent.experiment, active.filter(pk__in=descendants([parent.pk])))


def as_field(name: str) -> Field | None:
    """Parse a column's name from the query string, where a key follows its family without quotes."""
    family, _, key = name.partition(".")
    if family in ("metrics", "params") and key:
        return Field(family, key)
    return Field("", name) if name in SORTABLE else None


def _fields(metrics: list[str], params: list[str]) -> list[Field]:
    return [*(Field("metrics", key) for key in metrics), *(Field("params", key) for key in params)]
