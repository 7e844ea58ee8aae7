"""Reads a run's config: its params, and what the client keeps there about its processes."""

import json
from contextlib import suppress
from datetime import datetime
from typing import Any

from protocol import limits
from protocol.errors import Refusal
from wandb_api.values import Object, Skipped, as_milliseconds, flatten

INTERNAL_KEYS = ("_wandb", "wandb_version")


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


def program_of(config: Object) -> str:
    """Return the script of the run's first process, if the config names it."""
    return next((each["program"] for each in _processes(config) if isinstance(each.get("program"), str)), "")


def earliest_start(config: Object) -> int | None:
    """Return when the run's first process started, if the config says so. The run may be uploaded days later."""
    starts = []
    for each in _processes(config):
        with suppress(ValueError, TypeError, KeyError, OverflowError):
            starts.append(as_milliseconds(datetime.fromisoformat(each["startedAt"]).timestamp()))
    return min(filter(None, starts), default=None)


def _processes(config: Object) -> list[Object]:
    found = internal(config).get("e")
    return [each for each in found.values() if isinstance(each, dict)] if isinstance(found, dict) else []


def _unwrapped(entry: Any) -> Any:
    return entry["value"] if isinstance(entry, dict) and "value" in entry else entry
