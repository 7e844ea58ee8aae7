"""Finds the media of one key, for the panels that show them by step."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.db.models import Max, QuerySet

from database.fields import INT64
from tracking.models import Media
from tracking.models.media import AWAITS_FILE
from tracking.views.panels.base import MAX_CHOICES, choice
from tracking.views.source import Line, Source, evenly

MAX_STOPS = 1000


def media_of(source: Source, kinds: Sequence[str], key: str) -> QuerySet[Media]:
    """Return the key's media of the lines in view. A group shows those of its best member."""
    owners = [line.members[0] for line in source.shown]
    return Media.objects.filter(~AWAITS_FILE, candidate__in=owners, kind__in=kinds, key=key)


def at_slider(source: Source, media: QuerySet[Media]) -> tuple[dict[str, Any], list[tuple[Line, int | None]]]:
    """Return the slider's stops and place, and each line that has any media with its last step up to there."""
    steps = list(media.order_by("step").values_list("step", flat=True).distinct())
    if not steps:
        return {}, []
    try:
        wanted = min(max(int(source.view.step), steps[0]), INT64[-1])
    except ValueError:
        wanted = steps[-1]
    step = max(each for each in steps if each <= wanted)
    stops = sorted({*evenly(steps, MAX_STOPS), step})
    last = dict(media.filter(step__lte=step).values_list("candidate").annotate(last=Max("step")))
    having = set(media.order_by().values_list("candidate", flat=True).distinct())
    slider = {"step": step, "at": stops.index(step), "last": len(stops) - 1, "stops": ",".join(map(str, stops))}
    return slider, [(line, last.get(line.members[0].pk)) for line in source.shown if line.members[0].pk in having]


def key_field(source: Source, kinds: Sequence[str], current: str) -> forms.Field:
    media = Media.objects.filter(candidate__in=[line.members[0] for line in source.lines], kind__in=kinds)
    keys = list(media.order_by("key").values_list("key", flat=True).distinct()[:MAX_CHOICES])
    return choice("Key", [(key, key) for key in keys], current or next(iter(keys), ""))
