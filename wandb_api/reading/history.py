"""A candidate's history as the client's rows, put together again from its metrics, its media and the other values."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from database.fields import INT64
from database.tables import snapshot
from protocol import limits
from protocol.errors import InvalidParameter
from tracking.models import Candidate, Media, MediaKind
from tracking.series.by_step import StepReader, gather_steps
from tracking.series.summaries import exact_series
from tracking.sql import leaderboard as sql
from wandb_api.models import OtherValues
from wandb_api.reading.runs import history_keys, plain, system_names, times
from wandb_api.runs import run_of
from wandb_api.values import Object, to_text

ALL_STEPS = range(INT64[0], INT64[-1])
_ALWAYS_THERE = ("_step", "_timestamp", "_runtime")


@dataclass
class _Others:
    """The values of a history that are no numbers."""

    media: QuerySet[Media]
    stored: QuerySet[OtherValues]

    @classmethod
    def of(cls, candidate: Candidate, steps: range) -> "_Others":
        within = Q(step__gte=steps.start, step__lt=steps.stop)
        media = candidate.media.filter(within, kind__in=[MediaKind.TEXT, MediaKind.HISTOGRAM])
        return cls(media, OtherValues.objects.filter(within, run=candidate.pk))

    def steps(self, key: str | None = None) -> Iterator[Sequence[int]]:
        """Yield the steps that have this key, or any."""
        media, stored = self.media, self.stored
        if key is not None:
            # A nested object may have the name too, so the rows themselves have the last word.
            media, stored = media.filter(key=key), stored.filter(values__contains=f"{to_text(key)}:")
        for rows in media, stored:
            yield list(rows.order_by("step").values_list("step", flat=True).distinct())

    def at(self, steps: Sequence[int], keys: Collection[str] | None) -> Iterator[tuple[int, int, Object]]:
        """Yield a step, a time and some of its values."""
        media = self.media.filter(Q() if keys is None else Q(key__in=keys), step__in=steps)
        found: Iterator[tuple[int, int, Object]] = chain(
            (
                (each.step, each.timestamp, {each.key: _value(each)})
                for each in media.order_by("timestamp", "pk").iterator()
            ),
            (
                (each.step, each.timestamp, json.loads(each.values))
                for each in self.stored.filter(step__in=steps).order_by("timestamp", "pk").iterator(100)
            ),
        )
        size = 0
        for step, time, values in found:
            wanted = {key: value for key, value in values.items() if keys is None or key in keys}
            if (size := size + len(to_text(wanted))) > 20 * limits.SAMPLED_VALUES:
                raise InvalidParameter("That is too much for one reply. Ask for fewer keys or steps at once.")
            yield step, time, wanted


@snapshot()
def history(candidate: Candidate, samples: int, steps: range, keys: Sequence[str] | None = None) -> list[Object]:
    """Return at most so many rows, spread over the steps. With `keys`, only those, of the rows that have them all."""
    metrics = history_keys(run_of(candidate), sql.metric_keys([candidate.pk]))
    wanted = [key for key in dict.fromkeys(keys or ()) if key not in _ALWAYS_THERE]
    own = set(metrics).intersection(wanted) if wanted else metrics
    reader, others = StepReader(candidate.pk, own, steps), _Others.of(candidate, steps)
    if wanted:
        found = reader.common_steps({key: others.steps(key) for key in wanted})
    else:
        found = gather_steps(chain(*map(reader.steps, metrics), others.steps()))
    chosen = _spread(found, samples)
    rows = reader.rows(chosen)
    values: dict[int, Object] = {step: {k: plain(v) for k, v in row.values.items()} for step, row in rows.items()}
    latest = {step: row.timestamp for step, row in rows.items()}
    for step, time, more in others.at(chosen, wanted or None):
        values[step], latest[step] = (
            more | values[step] if time < latest[step] else values[step] | more,
            max(latest[step], time),
        )
    whole = [{**values[step], "_step": step, **times(candidate, latest[step])} for step in chosen]
    if keys is None:
        return whole
    return [{key: row[key] for key in keys} for row in whole if all(key in row for key in wanted)]


@snapshot()
def events(candidate: Candidate, samples: int) -> list[Object]:
    """Return at most so many rows of system figures."""
    names = system_names(run_of(candidate), sql.metric_keys([candidate.pk]))
    reader = StepReader(candidate.pk, names, ALL_STEPS)
    rows = reader.rows(_spread(gather_steps(chain(*map(reader.steps, names))), samples))
    return [
        {**{names[key]: plain(value) for key, value in values.items()}, "_wandb": True, **times(candidate, timestamp)}
        for timestamp, values in rows.values()
    ]


def describe_keys(candidate: Candidate) -> Object:
    """Return the last step of a history, and each of its keys with how often it has which type."""
    run, series = run_of(candidate), {each.key: each for each in exact_series([candidate.pk])}
    logged = [series[key] for key in history_keys(run, list(series))]
    counts: defaultdict[str, list[Object]] = defaultdict(list)
    for each in logged:
        counts[each.key].append({"type": "number", "count": each.count})
    last_steps = [run.last_step if run else -1, *(each.step for each in logged)]
    media = candidate.media.filter(Q(file=None) | Q(path__gt="")).order_by()
    for key, kind, count, last in media.values_list("key", "kind").annotate(Count("step", distinct=True), Max("step")):
        name = {"text": "string", "histogram": kind}.get(kind, f"{kind}-file")
        counts[key].append({"type": name, "count": count})
        last_steps.append(last)
    return {"lastStep": max(last_steps), "sets": [], "keys": {key: {"typeCounts": own} for key, own in counts.items()}}


def _spread(steps: Collection[int], samples: int) -> list[int]:
    if samples < 1 or min(samples, len(steps)) > limits.SAMPLED_STEPS:
        raise InvalidParameter(f"A reply holds 1 to {limits.SAMPLED_STEPS:,} steps. scan_history() reads them all.")
    ordered = sorted(steps)
    if len(ordered) <= samples or samples == 1:
        return ordered[-samples:]
    return [ordered[at * (len(ordered) - 1) // (samples - 1)] for at in range(samples)]


def _value(media: Media) -> Any:
    if media.kind == MediaKind.TEXT:
        return media.caption
    stored = media.histogram or {}
    return {
        "_type": "histogram",
        "values": list(map(plain, map(float, stored.get("counts", [])))),
        "bins": stored.get("edges", []),
    }
