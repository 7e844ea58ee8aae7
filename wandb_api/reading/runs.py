"""A candidate's config, summary and state. What other clients or people have added to it is there too."""

import json

from tracking.models import Candidate, Status
from tracking.series.summaries import exact_series
from tracking.silence import lost_heartbeat
from wandb_api.models import Run
from wandb_api.runs import run_of
from wandb_api.values import Object
from wandb_api.writing.config import params_of
from wandb_api.writing.history import SYSTEM_PREFIX, system_key

CRASHED = "crashed"
STATES = {
    Status.RUNNING: "running",
    Status.SCHEDULED: "pending",
    Status.FINISHED: "finished",
    Status.FAILED: "failed",
    Status.KILLED: "killed",
}


def state_of(candidate: Candidate) -> str:
    if candidate.status == Status.RUNNING and Candidate.objects.filter(lost_heartbeat(), pk=candidate.pk).exists():
        return CRASHED
    return STATES[Status(candidate.status)]


def config_of(candidate: Candidate) -> Object:
    """Return the config as the client sent it, with the params that it does not account for as text."""
    run = run_of(candidate)
    config: Object = json.loads(run.config) if run else {}
    own = params_of(config, {})
    params = candidate.params.values_list("key", "value")
    return {key: {"value": text} for key, text in params if key not in own} | config


def summary_of(candidate: Candidate) -> Object:
    """Return the summary as the client sent it, with the last values of what another client has logged since."""
    run = run_of(candidate)
    summary: Object = json.loads(run.summary) if run else {}
    series = exact_series([candidate.pk])
    logged = set(history_keys(run, [each.key for each in series]))
    # Each of several processes sends its own last values, in any order.
    is_shared = run is not None and run.writers.exists()
    later = [each for each in series if each.key in logged and (not run or each.timestamp > run.last_time)]
    summary |= {each.key: plain(each.number) for each in later}
    if is_shared:
        own = (each for each in series if each.key in logged and isinstance(summary.get(each.key), int | float))
        summary |= {each.key: plain(each.number) for each in own}
    if later and not run:
        last = max(each.timestamp for each in later)
        summary |= {"_step": max(each.step for each in later), **times(candidate, last)}
    return summary | {"_step": run.last_step} if run and is_shared and run.last_step >= 0 else summary


def history_keys(run: Run | None, keys: list[str]) -> list[str]:
    """Return those of a candidate's metrics that its history has: no system figure, and none from the summary."""
    apart = {*system_names(run, keys), *(json.loads(run.results) if run else ())}
    return [key for key in keys if key not in apart]


def system_names(run: Run | None, keys: list[str]) -> dict[str, str]:
    """Return, by their keys, what the client calls those of a candidate's metrics that are system figures."""
    if run and run.event_lines:
        return {system_key(name): name for name in json.loads(run.last_event)}
    own = [key for key in keys if key.startswith(SYSTEM_PREFIX) and not (run and run.history_lines)]
    return {key: "system." + key.removeprefix(SYSTEM_PREFIX) for key in own}


def times(candidate: Candidate, timestamp: int) -> Object:
    """Return a line's `_timestamp` and `_runtime`. The latter leaves out the pauses of a run that was resumed."""
    origins = run.origins if (run := run_of(candidate)) else []
    first = origins[0][1] if origins else candidate.start_time
    origin = next((origin for since, origin in reversed(origins) if since <= timestamp), first)
    return {"_timestamp": timestamp / 1000, "_runtime": max(timestamp - origin, 0) / 1000}


def plain(number: float) -> float:
    """Return a whole number as an integer, as the client itself would have sent it."""
    return int(number) if (number.is_integer() and 0 < abs(number) < 2**53) or str(number) == "0.0" else number
