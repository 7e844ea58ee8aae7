"""What an experiment tries to make small or large: as someone has set it, or as the metrics' names suggest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from tracking.leaderboard.definitions import DEFINITION_PREFIX, Definitions
from tracking.leaderboard.directions import DIRECTION_PREFIX, Directions, direction_tag, direction_word, parse_direction
from tracking.leaderboard.metric_names import MAX_READ_NAMES, direction_from_name, is_result, sort_by_relevance
from tracking.models import Experiment, ExperimentTag
from tracking.sql import leaderboard as sql

METRIC_TAG = "shortlist.objective.metric"
DIRECTION_TAG = "shortlist.objective.direction"
SUMMARY_TAG = "shortlist.objective.summary"
TAGS = (METRIC_TAG, DIRECTION_TAG, SUMMARY_TAG)
OPTUNA_TAG = "optuna.study_direction"
SUMMARIES = ("last", "min", "max")


@dataclass(frozen=True, slots=True)
class Objective:
    metric: str
    maximize: bool | None
    """None if it is not known which way is better. Then nothing is ranked."""
    summary: str = "last"
    """Which of a candidate's values counts."""
    is_guess: bool = False

    @property
    def direction(self) -> str:
        return direction_word(self.maximize)

    @property
    def counts_best(self) -> bool:
        """Whether a candidate's best value counts, and not its last or its worst."""
        return self.maximize is not None and self.summary == ("max" if self.maximize else "min")


class Goals:
    """An experiment's objective and its metrics' directions. Candidates are read only for what its tags leave open."""

    def __init__(self, experiment: Experiment, tags: Mapping[str, str]) -> None:
        self.experiment = experiment
        self.tags = tags

    @cached_property
    def metric_counts(self) -> Mapping[str, int]:
        """Every metric, with how many finished candidates have it. Others may not have reached their validation."""
        return sql.metric_counts([self.experiment.pk])[self.experiment.pk]

    @cached_property
    def study_directions(self) -> list[str]:
        """What its candidates' Optuna tags say."""
        return sql.tag_values([self.experiment.pk], OPTUNA_TAG)[self.experiment.pk]

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.tags)

    @cached_property
    def objective(self) -> Objective | None:
        """The objective, set or guessed. None if there is no metric to go by."""
        if not self._metric:
            return None
        summary = self.tags.get(SUMMARY_TAG, "").strip().lower() or self.definitions.of(self._metric).summary
        return Objective(
            self._metric,
            self.directions.higher_is_better(self._metric),
            summary if summary in SUMMARIES else "last",
            is_guess=not self.tags.get(METRIC_TAG),
        )

    @cached_property
    def directions(self) -> Directions:
        """The directions that people chose, for the objective or for single metrics, and else that of a study."""
        if self._stated is not None and self._metric:
            return self._chosen.choosing(self._metric, self._stated)
        # A study's direction is that of the value that it optimizes, which need not be this metric.
        if self._study is not None and self._metric and self._chosen.higher_is_better(self._metric) is None:
            return self._chosen.choosing(self._metric, self._study)
        return self._chosen

    @cached_property
    def _chosen(self) -> Directions:
        parsed = {tag: parse_direction(text) for tag, text in self.tags.items() if tag.startswith(DIRECTION_PREFIX)}
        chosen = {tag: maximize for tag, maximize in parsed.items() if maximize is not None}
        return Directions(self._defined_directions | chosen)

    @cached_property
    def _defined_directions(self) -> dict[str, bool]:
        directed = {name for name, each in self.definitions.by_name.items() if each.direction}
        keys = {*directed, *self.metric_counts} if any(name.endswith("*") for name in directed) else directed
        words = {key: self.definitions.of(key).direction for key in keys}
        return {direction_tag(key): word == "maximize" for key, word in words.items() if word}

    @cached_property
    def _stated(self) -> bool | None:
        return parse_direction(self.tags.get(DIRECTION_TAG, ""))

    @cached_property
    def _study(self) -> bool | None:
        return parse_direction(self.tags.get(OPTUNA_TAG) or " ".join(self.study_directions))

    @cached_property
    def _metric(self) -> str | None:
        return self.tags.get(METRIC_TAG) or self._guess()

    def _guess(self) -> str | None:
        counts, wanted = self.metric_counts, self._study if self._stated is None else self._stated
        eligible = [key for key in sort_by_relevance(counts)[:MAX_READ_NAMES] if is_result(key)]
        usual = max((counts[key] for key in eligible), default=0) / 2

        def unlikeliness(key: str) -> tuple[bool, ...]:
            """Put rare metrics last: a sweep's parent often has one of its own, which says nothing of its trials."""
            contradicts = wanted is not None and direction_from_name(key) is (not wanted)
            is_defined = direction_tag(key) in self._defined_directions
            return counts[key] <= usual, contradicts, not is_defined, self._chosen.higher_is_better(key) is None

        return min(eligible, key=unlikeliness, default=None)


def goals_of(experiments: Sequence[Experiment]) -> dict[int, Goals]:
    """Return each experiment's goals, by primary key."""
    tags: defaultdict[int, dict[str, str]] = defaultdict(dict)
    wanted = Q(key__in=[*TAGS, OPTUNA_TAG]) | Q(key__startswith=DIRECTION_PREFIX) | Q(key__startswith=DEFINITION_PREFIX)
    for pk, key, value in ExperimentTag.objects.filter(wanted, owner__in=experiments).values_list(
        "owner", "key", "value"
    ):
        tags[pk][key] = value
    return {each.pk: Goals(each, tags[each.pk]) for each in experiments}


def goals_for(experiment: Experiment) -> Goals:
    """Return one experiment's goals."""
    return goals_of([experiment])[experiment.pk]


def objectives_of(experiments: Sequence[Experiment]) -> dict[Experiment, Objective]:
    """Return many experiments' objectives, in three queries. One with nothing to go by is left out."""
    goals = goals_of(experiments)
    unset = [pk for pk, each in goals.items() if not each.tags.get(METRIC_TAG)]
    counts, studies = sql.metric_counts(unset), sql.tag_values(goals, OPTUNA_TAG)
    for pk, each in goals.items():
        each.metric_counts, each.study_directions = counts[pk], studies[pk]
    return {each.experiment: each.objective for each in goals.values() if each.objective}


def directions_of(experiments: Iterable[Experiment | None]) -> Directions:
    """Return the directions that hold for candidates of these experiments."""
    distinct = list({each for each in experiments if each})
    return Directions.merged([goals.directions for goals in goals_of(distinct).values()])
