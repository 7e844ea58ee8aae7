"""Lays out two versions side by side, for a Compare tab and for a release request. Either side may be empty."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from registry import prompts, selectors
from registry.evidence.comparison import Evidence, Row, Side
from registry.evidence.figures import Figure
from registry.models import Version
from registry.prompts import Template
from registry.views.mlmodel import read_mlmodel
from tracking.datasets import DatasetUse
from tracking.leaderboard.verdicts import FAILED_STATUSES, Outcome, Reason
from web.numbers import MISSING, format_column, format_number
from web.word_diff import word_diff

MAX_FILES = 200
MAX_DATASETS = 100

Difference = tuple[str, str | None, str | None]


class MetricRow(NamedTuple):
    label: str
    old: str
    new: str
    change: str
    verdict: str
    reason: str
    cells: list[tuple[str, list[str]]]
    """Both values, each with its notes."""
    key: str

    @property
    def lacks_direction(self) -> bool:
        return self.reason == Reason.NO_DIRECTION


def evidence_context(evidence: Evidence) -> dict[str, Any]:
    """Return the context of registry/comparison.html: all that can change."""
    sides = (evidence.before, evidence.after)
    old, new = (_own_tags(side) for side in sides)
    data = _data_rows(*(side.figures.datasets if side else [] for side in sides))
    return {
        "evidence": evidence,
        "names": [f"Version {side.version}" if side else "No version" for side in sides],
        "compared": [side for side in sides if side],
        "metrics": [_metric_row(row) for row in evidence.metrics],
        "tag_rows": [(key, old.get(key), new.get(key)) for key in sorted(old | new)],
        "data": data[:MAX_DATASETS],
        "data_count": len(data),
        "param_rows": _differences(*(side.params if side else {} for side in sides)),
    }


def files_context(old: Version | None, new: Version | None) -> dict[str, Any]:
    """Return the context of registry/comparison.html that the versions' files give, which a digest fixes."""
    pair = (old, new)
    files = _differences(*(selectors.version_tree(each).checksums() if each else {} for each in pair))
    return {
        "names": [f"Version {each.number}" if each else "No version" for each in pair],
        "has_file_comparison": True,
        "interface_rows": _differences(*(_interface(each) if each else {} for each in pair)),
        "has_outside_files": any(each and each.outside_uri for each in pair),
        "files": files[:MAX_FILES],
        "file_count": len(files),
    }


def template_comparison(old: Template, new: Template) -> dict[str, Any]:
    """Return the context of registry/template_comparison.html, for two versions of a prompt."""
    was, now = _texts(old), _texts(new)
    had, has = set(old.variables), set(new.variables)
    return {
        "sections": [
            (heading, word_diff(was.get(heading, ""), now.get(heading, "")), was.get(heading) == now.get(heading))
            for heading in now | was
        ],
        "added": sorted(has - had),
        "removed": sorted(had - has),
    }


def _texts(template: Template) -> dict[str, str]:
    text = "\n\n".join(f"[{part.heading}]\n{part.text}" if part.heading else part.text for part in template.messages)
    return {"Template": text, **dict(template.settings)}


def _own_tags(side: Side | None) -> dict[str, str]:
    """Return the tags, without those that hold a prompt's template and settings."""
    hidden = {*prompts.FIXED_TAGS, *prompts.SETTINGS} if side and prompts.has_prompt_tag(side.tags) else set()
    return {key: value for key, value in side.tags.items() if key not in hidden} if side else {}


def _data_rows(before: list[DatasetUse], after: list[DatasetUse]) -> list[tuple[str, list[list[DatasetUse]], str]]:
    """Return for each name and use its label, the datasets of both sides, and "Same" or "Changed"."""
    groups: dict[str, list[list[DatasetUse]]] = {}
    for side, datasets in enumerate((before, after)):
        for used in datasets:
            label = f"{used.name} ({used.context})" if used.context else used.name
            groups.setdefault(label, [[], []])[side].append(used)
    rows = []
    for label, sides in sorted(groups.items()):
        old, new = ({used.digest for used in side} for side in sides)
        rows.append((label, sides, "" if not (old and new) else "Same digest" if old == new else "Changed"))
    return rows


def _differences(before: Mapping[str, str], after: Mapping[str, str]) -> list[Difference]:
    return [
        (key, before.get(key), after.get(key)) for key in sorted({*before, *after}) if before.get(key) != after.get(key)
    ]


def _metric_row(row: Row) -> MetricRow:
    figures = (row.before, row.after)
    old, new = (figure.number if figure else None for figure in figures)
    change = MISSING
    if row.verdict == Outcome.TIE:
        old, change = new, "0"
    elif old is not None and new is not None and math.isfinite(new - old) and row.reason != Reason.UNLIKE_DATA:
        change = ("+" if new > old else "") + format_number(new - old)
    present = [figure for figure in figures if figure]
    is_like = len({figure.data for figure in present}) == 1
    label = max((figure.label for figure in present), key=len) if is_like else row.key
    texts = format_column([old, new])
    cells = [(text, _notes(figure, with_data=not is_like)) for text, figure in zip(texts, figures, strict=True)]
    verdict = "" if row.verdict == Outcome.CANNOT_SAY else str(row.verdict)
    return MetricRow(
        label, texts[0], texts[1], change, verdict, row.reason if len(present) == 2 else "", cells, row.key
    )


def _notes(figure: Figure | None, *, with_data: bool) -> list[str]:
    if figure is None:
        return []
    notes = ["from the run"] if figure.origin == "run" else [f"at step {figure.step}"] if figure.step else []
    if figure.run_status in FAILED_STATUSES:
        notes.append(f"run {figure.run_status.lower()}")
    if with_data:
        more = f" and {len(figure.data) - 2} more" if len(figure.data) > 2 else ""
        notes.append(f"on {', '.join(map(str, figure.data[:2]))}{more}" if figure.data else "on data that is not named")
    return notes


def _interface(version: Version) -> dict[str, str]:
    """Return what a caller of the model would notice: its flavors, signature and requirements."""
    if (mlmodel := read_mlmodel(selectors.version_tree(version))) is None:
        return {}
    found = {"flavors": ", ".join(mlmodel.flavors), "Python": mlmodel.python_version, "unreadable": mlmodel.problem}
    for part, columns in mlmodel.signature.items():
        for position, column in enumerate(columns, 1):
            found[f"{part}: {column.name or position}"] = column.type + ("" if column.is_required else ", optional")
    for requirement in mlmodel.requirements:
        found[f"requires {requirement.partition('==')[0]}"] = requirement
    return {key: value for key, value in found.items() if value}
