"""Tells the params that make a configuration from those that only say which repeat a candidate is."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from protocol import limits
from tracking.leaderboard.figures import is_seed, params_of
from tracking.sql import leaderboard as sql

# Where a run writes, and when and where it ran. A path that it reads, such as data_dir, is part of its configuration.
_CIRCUMSTANCE = re.compile(
    r"(?:^|[./_-])(?:(?:out(?:put)?|log(?:ging)?|save|result|run|work|tensorboard|tb|default_root)s?[_.-]?(?:dir|folder)"
    r"|(?:out(?:put)?|log|save)[_.-]?(?:path|file)|(?:run|job|trial)[_.-]?(?:uu)?id|uuid|timestamp|start_time"
    r"|host_?name|pid|master_port)$",
    re.IGNORECASE,
)
# These name either one run, or a configuration that nothing else in the params describes.
_LABEL = re.compile(
    r"(?:^|[./_-])(?:(?:run|exp(?:eriment)?|job|trial)[_.-]?name|hub_model_id|(?:checkpoint|ckpt|model)s?[_.-]?dir)$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Configurations:
    signatures: dict[int, object]
    """By candidate, something that is equal where the configurations are."""
    seeds: list[str]
    left_out: list[str]
    """The other params that differ between candidates, and were ignored for at least one."""
    ignored: list[str]
    """The params that are ignored for every candidate."""
    labels: dict[str, dict[int, str]]
    """By key and candidate, the names that count as part of a configuration."""


def tells_repeats_apart(key: str) -> bool:
    """Say whether the param is named like a seed, or like a run's own name or place."""
    return is_seed(key) or bool(_CIRCUMSTANCE.search(key) or _LABEL.search(key))


def configurations_of(ids: Collection[int]) -> Configurations:
    """Work out which of these candidates repeat one configuration."""
    keys = sorted(sql.distinct_param_keys(ids))
    seeds = [key for key in keys if is_seed(key)][: limits.FILTER_TERMS]
    circumstances = [key for key in keys if _CIRCUMSTANCE.search(key)][: limits.FILTER_TERMS]
    # Ultralytics logs its run's name as "name". Elsewhere that is as likely to be the model's.
    label_keys = [key for key in keys if _LABEL.search(key) or (key == "name" and "save_dir" in keys)]
    label_keys = label_keys[: limits.FILTER_TERMS]
    signatures = sql.param_signatures(ids, [*seeds, *circumstances, *label_keys], without=True)
    values = params_of(ids, [*circumstances, *label_keys]) if circumstances or label_keys else {}
    seed_of = sql.param_signatures(ids, seeds, without=False) if seeds and label_keys else {}
    labels = {key: _configuration_names(values[key], seed_of) for key in label_keys}
    for key, names in labels.items():
        for pk, name in names.items():
            signatures[pk] = (signatures.get(pk), key, name)
    left_out = [
        key
        for key in sorted(values)
        if len(set(values[key].values())) > 1 and len(labels.get(key, ())) < len(values[key])
    ]
    return Configurations(signatures, seeds, left_out, [*seeds, *circumstances], labels)


def _configuration_names(names: dict[int, str], seed_of: dict[int, object]) -> dict[int, str]:
    """Keep the names that several seeds share. Without a seed, nothing says that a candidate is a repeat."""
    seeds_by_name = defaultdict(set)
    for pk, name in names.items():
        seeds_by_name[name].add(seed_of.get(pk))
    return {pk: name for pk, name in names.items() if seed_of.get(pk) is None or len(seeds_by_name[name]) > 1}
