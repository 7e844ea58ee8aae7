"""A run's config as params, and its `define_metric` calls as the experiment's definitions."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from projects.actors import Actor
from protocol import limits
from protocol.errors import Refusal
from tracking.leaderboard.definitions import TAG_PREFIX, Definition
from tracking.leaderboard.metric_names import direction_from_name
from tracking.leaderboard.objectives import goals_for
from tracking.models import Experiment
from tracking.services import objectives
from wandb_api.values import Object, Skipped, flatten

INTERNAL_KEYS = ("_wandb", "wandb_version")

# The numbers of the fields in the client's record of a metric, and those of the summaries and goals in it.
_NAME, _PATTERN, _X, _X_POSITION, _SUMMARIES, _GOAL = "1", "2", "4", "5", "7", "8"
_MIN, _MAX, _BEST, _LAST = 1, 2, 4, 5
_MINIMIZE, _MAXIMIZE = 1, 2


def params_of(config: Object, skipped: Skipped) -> dict[str, str]:
    """Return the params that a config stands for, and add to `skipped` what cannot be one."""
    values = {key: _unwrapped(value) for key, value in config.items() if key not in INTERNAL_KEYS}
    params: dict[str, str] = {}
    # A model's config may list thousands of labels, deep inside. Those give way first.
    for key, value in sorted(flatten(values), key=lambda pair: pair[0].count(".")):
        if len(params) == limits.LIST_ITEMS:
            skipped["config"] = f"Only {limits.LIST_ITEMS:,} of its values are params. wandb.Api() returns all.", None
            break
        try:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            params.setdefault(limits.check_name("key", key, limits.KEY), limits.check_text(key, text, limits.VALUE))
        except Refusal as refusal:
            skipped[f"config.{key}"] = str(refusal), None
    return params


def internal(config: Object) -> Object:
    """Return what the client keeps in the config for itself."""
    found = _unwrapped(config.get("_wandb"))
    return found if isinstance(found, dict) else {}


def definitions_of(config: Object) -> dict[str, Definition]:
    """Return what the run says about its metrics, by their names."""
    listed = internal(config).get("m")
    records = [each if isinstance(each, dict) else {} for each in listed] if isinstance(listed, list) else []
    return {name: definition for name, definition in _definitions(records) if definition != Definition()}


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


def _definitions(records: list[Object]) -> Iterator[tuple[str, Definition]]:
    for record in records:
        position = record.get(_X_POSITION, 0)
        x = records[position - 1].get(_NAME) if position in range(1, len(records) + 1) else record.get(_X)
        if not (name := _key(record.get(_NAME) or record.get(_PATTERN))):
            continue
        summaries = record[_SUMMARIES] if isinstance(record.get(_SUMMARIES), list) else []
        extremes = [each == _MAX for each in (_MIN, _MAX) if each in summaries]
        maximize = record[_GOAL] == _MAXIMIZE if record.get(_GOAL) in (_MINIMIZE, _MAXIMIZE) else None
        # The client now wants a summary in place of a goal. But the highest loss is not the best one.
        if maximize is None and len(extremes) == 1:
            maximize, extremes = (
                (extremes[0], extremes) if direction_from_name(name) in (None, *extremes) else (None, [])
            )
        if maximize is not None and (_BEST in summaries or maximize in extremes):
            extremes = [maximize]
        yield (
            name,
            Definition(
                x="" if (x := _key(x)) in (name, "_step", "_runtime", "_timestamp") else x,
                summary=("max" if extremes[0] else "min")
                if len(extremes) == 1
                else "last"
                if _LAST in summaries
                else "",
                direction="" if maximize is None else "maximize" if maximize else "minimize",
            ),
        )


def _key(name: Any) -> str:
    """Return the name of a metric, or nothing if no tag could have it. The client escapes the dots in it."""
    is_fit = isinstance(name, str) and name.isprintable() and len(TAG_PREFIX + name) <= limits.KEY
    return name.replace("\\.", ".") if is_fit else ""


def _unwrapped(entry: Any) -> Any:
    return entry["value"] if isinstance(entry, dict) and "value" in entry else entry
