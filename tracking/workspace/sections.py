"""Arranges a page's keys into sections, with no set-up: what matters first, and the rest by prefix."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from protocol.paths import natural_sort_key
from tracking.leaderboard.metric_names import (
    MAX_READ_NAMES,
    direction_from_name,
    is_device_metric,
    is_loss,
    is_result,
    without_split,
)

MAIN, MEDIA, TABLES, OTHERS, FOUND = "Main", "Media", "Tables", "Other metrics", "Found"
MAX_MAIN_PANELS, MAX_MAIN_KEYS = 6, 60
# A section with more is a detail, such as a figure for each layer, and starts folded.
MAX_OPEN_SIZE, MAX_OPEN_SECTIONS = 12, 8
MIN_FAMILY = 6

_COUNTER = re.compile("epoch|step|iter|tokens|samples|examples|seen|flo(?:p|s)|hours|elapsed|episode", re.IGNORECASE)


class Item(NamedTuple):
    """What one panel shows: some metrics, or one key of some kind of media."""

    kind: str
    keys: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    items: Sequence[Item]
    starts_open: bool


def arrange(ordered: Sequence[str], media: Collection[tuple[str, str]], objective: str | None) -> list[Section]:
    """Return the sections in order. The metrics are sorted by relevance, and `media` are pairs of a kind and a key."""
    main = _main(ordered[:MAX_MAIN_KEYS], objective if objective in ordered else None)
    shown = {key for item in main for key in item.keys}
    grouped: defaultdict[str, list[Item]] = defaultdict(list)
    for key in ordered:
        if key not in shown:
            grouped[_prefix(key)].append(Item("metric", (key,)))
    for name in [name for name, items in grouped.items() if name.endswith("*") and len(items) < MIN_FAMILY]:
        grouped[OTHERS] += grouped.pop(name)
    pictures: dict[str, list[Item]] = {MEDIA: [], TABLES: [], "Histograms": []}
    for kind, key in sorted(media, key=lambda pair: (pair[0] == "html", natural_sort_key(pair[1]))):
        pictures[{"table": TABLES, "histogram": "Histograms"}.get(kind, MEDIA)].append(Item(kind, (key,)))
    sections = [
        Section(MAIN, main, True),
        *(Section(name, items, name == MEDIA or len(items) <= 3) for name, items in pictures.items()),
    ]

    def is_detail(name: str) -> bool:
        return len(grouped[name]) > MAX_OPEN_SIZE and name != OTHERS

    folded = {name for name in grouped if len(grouped) > 1000 or is_device_metric(name)}
    for at, name in enumerate(sorted(grouped, key=lambda name: (name in folded, is_detail(name)))):
        starts_open = at < MAX_OPEN_SECTIONS and name not in folded and not is_detail(name)
        sections.append(Section(name, grouped[name], starts_open))
    return [section for section in sections if section.items]


def found(metrics: Sequence[str], media: Collection[tuple[str, str]]) -> list[Section]:
    """Return the one section of a search."""
    items = [*(Item("metric", (key,)) for key in metrics), *(Item(k, (key,)) for k, key in sorted(media))]
    return [Section(FOUND, items, True)] if items else []


def counters_first(keys: Sequence[str]) -> list[str]:
    """Sort keys for the choice of an x axis."""
    return sorted(keys[:MAX_READ_NAMES], key=lambda key: not _is_counter(key))


def in_natural_order(items: Sequence[Item]) -> list[Item]:
    """Sort so that layer 2 comes before layer 10."""
    return sorted(items, key=lambda item: natural_sort_key(item.keys[0]))


def _main(keys: Sequence[str], objective: str | None) -> list[Item]:
    """Return the objective, the losses and the other results, each with the same figure of the other splits."""
    alike = defaultdict(list)
    for key in dict.fromkeys([*([objective] if objective else []), *keys]):
        if key == objective or (is_result(key) and not _is_counter(key)):
            alike[without_split(key)].append(key)
    groups = sorted(alike.values(), key=lambda own: (own[0] != objective, not is_loss(own[0])))
    telling = [own for own in groups if own[0] == objective or is_loss(own[0]) or len(own) > 1 or len(groups) <= 4]
    return [Item("metric", tuple(own[:4])) for own in telling[:MAX_MAIN_PANELS]]


def _is_counter(key: str) -> bool:
    return bool(_COUNTER.search(key)) and direction_from_name(key) is None


def _prefix(key: str) -> str:
    if (end := key.find("/", 1)) > 0:
        return key[: end + 1]
    # Without a slash, such as grad_norm.layer3 or f1_class_7, what comes before a dot or a number names a family.
    if start := re.match(r"(.+?)(?:\.|(?<=[-_ a-z]{2})\d)", key):
        return f"{start[1]}*"
    return "system/" if is_device_metric(key) else OTHERS
