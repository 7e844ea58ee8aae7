"""Keeps what people say about an experiment's metrics in its tags, where scripts can read and set it too."""

from collections.abc import Mapping

import msgspec

from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from tracking.leaderboard.definitions import DEFINITION_PREFIX, Definition
from tracking.leaderboard.directions import direction_tag, direction_word, parse_direction
from tracking.leaderboard.objectives import DIRECTION_TAG, METRIC_TAG, SUMMARY_TAG, goals_for
from tracking.models import Experiment
from tracking.services.experiments import set_experiment_tags


@write_transaction()
def set_direction(actor: Actor, experiment: Experiment, metric: str, *, maximize: bool) -> None:
    """Keep which way is better for this metric, whether or not it is the objective."""
    word = direction_word(maximize)
    set_experiment_tags(actor, experiment, {direction_tag(limits.check_name("metric", metric, limits.KEY)): word})
    goals = goals_for(experiment)
    if DIRECTION_TAG in goals.tags and goals.objective and goals.objective.metric == metric:
        set_experiment_tags(actor, experiment, {DIRECTION_TAG: word})


@write_transaction()
def set_experiment_objective(
    actor: Actor, experiment: Experiment, metric: str, *, maximize: bool, summary: str
) -> None:
    """Make this metric the objective. The earlier objective's metric keeps the direction that was set for it."""
    set_direction(actor, experiment, metric, maximize=maximize)
    goals = goals_for(experiment)
    tags = {METRIC_TAG: metric, DIRECTION_TAG: direction_word(maximize), SUMMARY_TAG: summary}
    if parse_direction(goals.tags.get(DIRECTION_TAG, "")) is not None and (earlier := goals.objective):
        tags[direction_tag(earlier.metric)] = earlier.direction
    set_experiment_tags(actor, experiment, tags)


@write_transaction()
def define_metrics(actor: Actor, experiment: Experiment, definitions: Mapping[str, Definition]) -> None:
    """Keep what a script says about its metrics, by their names. The latest word counts."""
    tags = {DEFINITION_PREFIX + name: msgspec.json.encode(each).decode() for name, each in definitions.items()}
    set_experiment_tags(actor, experiment, tags)
