"""A run's `define_metric` calls, which arrive in its config, as the experiment's definitions."""

from typing import Any

import msgspec

from projects.actors import Actor
from protocol import limits
from tracking.leaderboard.definitions import DEFINITION_PREFIX, Definition
from tracking.leaderboard.metric_names import direction_from_name
from tracking.leaderboard.objectives import goals_for
from tracking.models import Experiment
from tracking.services import objectives
from wandb_api.values import Object
from wandb_api.writing.config import internal

# The numbers of the fields in the client's record of a metric, and those of the summaries and goals in it.
_NAME, _PATTERN, _X, _X_POSITION, _SUMMARIES, _GOAL = "1", "2", "4", "5", "7", "8"
_MIN, _MAX, _BEST, _LAST = 1, 2, 4, 5
_MINIMIZE, _MAXIMIZE = 1, 2


def definitions_of(config: Object) -> dict[str, Definition]:
    """Return what the run says about its metrics, by their names."""
    listed = internal(config).get("m")
    records = [each if isinstance(each, dict) else {} for each in listed] if isinstance(listed, list) else []
    found = {}
    for record in records:
        if name := _key(record.get(_NAME) or record.get(_PATTERN)):
            definition = msgspec.structs.replace(_goal(name, record), x=_axis(name, record, records))
            if definition != Definition():
                found[name] = definition
    return found


def define_metrics(actor: Actor, experiment: Experiment, definitions: dict[str, Definition]) -> None:
    """Give the experiment those of the definitions that tell it something new. What one leaves out stays."""
    known = goals_for(experiment).definitions
    definitions = {
        name: msgspec.structs.replace(known.by_name.get(name, each), **msgspec.to_builtins(each))
        for name, each in definitions.items()
    }
    patterns = {name: each for name, each in definitions.items() if name.endswith("*")}
    # Older clients repeat a pattern's definition for each metric that fits it.
    new = {
        name: each
        for name, each in definitions.items()
        if known.by_name.get(name) != each
        and (name in patterns or name in known.by_name or each != _of_longest_pattern(name, patterns))
    }
    if new:
        objectives.define_metrics(actor, experiment, dict(list(new.items())[: limits.BATCH_TOTAL]))


def _of_longest_pattern(key: str, patterns: dict[str, Definition]) -> Definition | None:
    return patterns.get(max((name for name in patterns if key.startswith(name[:-1])), key=len, default=""))


def _axis(name: str, record: Object, records: list[Object]) -> str:
    """Return the metric that this one is drawn against. A record names it, or gives its position, from 1."""
    position = record.get(_X_POSITION)
    is_listed = isinstance(position, int) and 1 <= position <= len(records)
    x = _key(records[record[_X_POSITION] - 1].get(_NAME) if is_listed else record.get(_X))
    return "" if x in (name, "_step", "_runtime", "_timestamp") else x


def _goal(name: str, record: Object) -> Definition:
    """Return the metric's direction, and which of its values counts."""
    summaries = record[_SUMMARIES] if isinstance(record.get(_SUMMARIES), list) else []
    extremes = [each == _MAX for each in (_MIN, _MAX) if each in summaries]
    # For these two, true is the highest value, false the lowest, and None neither.
    counts, best = extremes[0] if len(extremes) == 1 else None, None
    if record.get(_GOAL) in (_MINIMIZE, _MAXIMIZE):
        best = record[_GOAL] == _MAXIMIZE
        if _BEST in summaries or best in extremes:
            counts = best
    # The client now wants a summary in place of a goal. But the highest loss is not the best one.
    elif direction_from_name(name) in (None, counts):
        best = counts
    else:
        counts = None
    return Definition(
        summary=("last" if _LAST in summaries else "") if counts is None else ("max" if counts else "min"),
        direction="" if best is None else ("maximize" if best else "minimize"),
    )


def _key(name: Any) -> str:
    """Return the name of a metric, or nothing if no tag could have it. The client escapes the dots in it."""
    is_fit = isinstance(name, str) and name.isprintable() and len(DEFINITION_PREFIX + name) <= limits.KEY
    return name.replace("\\.", ".") if is_fit else ""
