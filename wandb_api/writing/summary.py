"""A run's summary. Its numbers that no history has become metrics with one point."""

import json
import math
from collections.abc import Collection
from typing import Any

from projects.actors import Actor
from protocol.errors import Refusal
from tracking.models import MetricSeries
from tracking.series.summaries import exact_series, latest
from tracking.services import logging
from tracking.sql import leaderboard as sql
from wandb_api.models import Run
from wandb_api.values import Object, Skipped, as_float, flatten, to_text

OVERRIDE_SUFFIX = ".summary"


def store_summary(actor: Actor, run: Run, summary: Object, skipped: Skipped, *, is_final: bool) -> None:
    """Keep the summary, and make the run's results agree with it. The caller holds the lock, and saves the run.

    Only once all of the history is here does a value that differs from the last one show that the script has set it.
    """
    run.summary, earlier = to_text(summary), json.loads(run.results)
    numbers = _numbers(summary, skipped)
    logged = set(sql.metric_keys([run.pk])) - earlier.keys()
    results = {key: value for key, value in numbers.items() if key not in logged}
    for series in _that_may_differ(run, {key: numbers[key] for key in logged & numbers.keys()}) if is_final else ():
        key = series.key + OVERRIDE_SUFFIX
        is_own = series.timestamp <= run.last_time and key not in logged and _is_key(key, skipped)
        if is_own and not _same(numbers[series.key], series.number):
            results[key] = numbers[series.key]
    changes: dict[str, float | None] = dict.fromkeys(earlier.keys() - results.keys())
    changes |= {key: value for key, value in results.items() if not _same(value, earlier.get(key))}
    if changes:
        logging.set_results(actor, run.candidate.eid, changes, max(run.last_time, run.candidate.start_time, 0))
        run.results = to_text(results)


def with_true_extremes(candidate_id: int, summary: Object) -> Object:
    """Return the summary with the `min` and `max` of each whole metric. A client counts only its own process's."""
    parts = {key: value for key, value in summary.items() if isinstance(value, dict) and value.keys() & {"min", "max"}}
    for series in exact_series([candidate_id], parts) if parts else ():
        true = {"min": series.minimum, "max": series.maximum}
        stale = {name: number for name, number in true.items() if _is_beyond(name, number, parts[series.key].get(name))}
        parts[series.key] = parts[series.key] | stale
    return summary | parts


def _is_beyond(extreme: str, number: float | None, sent: Any) -> bool:
    if number is None or (known := as_float(sent)) is None:
        return False
    return number < known if extreme == "min" else number > known


def make_way(actor: Actor, run: Run, keys: Collection[str]) -> None:
    """Delete the results that a history is now coming for: a summary may be sent ahead of its lines."""
    results = json.loads(run.results)
    if superseded := results.keys() & keys:
        logging.set_results(actor, run.candidate.eid, dict.fromkeys(superseded), 0)
        run.results = to_text({key: value for key, value in results.items() if key not in superseded})


def _that_may_differ(run: Run, numbers: dict[str, float]) -> list[MetricSeries]:
    """Return the series whose latest point is not this number. Only their other points are worth reading."""
    last = {key: math.nan if value is None else value for _, key, value, _, _ in latest([run.pk])}
    keys = [key for key, number in numbers.items() if not _same(number, last.get(key))]
    return exact_series([run.pk], keys) if keys else []


def _numbers(summary: Object, skipped: Skipped) -> dict[str, float]:
    own = {key: value for key, value in summary.items() if key not in ("_step", "_runtime", "_timestamp", "_wandb")}
    found = ((key, as_float(value)) for key, value in flatten(own))
    return {key: number for key, number in found if number is not None and _is_key(key, skipped)}


def _is_key(key: str, skipped: Skipped) -> bool:
    try:
        return bool(logging.check_metric_key(key))
    except Refusal as refusal:
        skipped.setdefault(key, (str(refusal), None))
        return False


def _same(number: float, other: float | None) -> bool:
    return number == other or (number != number and other != other)
