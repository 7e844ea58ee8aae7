"""Two versions side by side, for a Compare tab and for a release request. Either side may be empty."""

import math
from typing import Any

from registry import selectors
from registry.models import Version
from registry.prompts import Template
from registry.views.figures import figures, params
from registry.views.mlmodel import read_mlmodel
from registry.views.word_diff import word_diff
from tracking.leaderboard.objectives import higher_is_better, objective_of
from web.numbers import MISSING, format_column, format_number

MAX_FILES = 200

Difference = tuple[str, str | None, str | None]


def comparison(old: Version | None, new: Version | None) -> dict[str, Any]:
    """Return the context of registry/comparison.html, for two versions of a model."""
    pair = (old, new)
    files = _differences(*(selectors.version_tree(each).checksums() if each else {} for each in pair))
    data_before, data_after = (_dataset_digests(each) if each else {} for each in pair)
    return {
        "names": [f"Version {each.number}" if each else "No version" for each in pair],
        "metrics": _metrics(old, new),
        "data": [(name, data_before.get(name), data_after.get(name)) for name in sorted(data_before | data_after)],
        "sections": [
            ("Parameters", _differences(*(params(each) if each else {} for each in pair))),
            ("Signature and requirements", _differences(*(_interface(each) if each else {} for each in pair))),
        ],
        "has_outside_files": any(each and each.outside_uri for each in pair),
        "files": files[:MAX_FILES],
        "file_count": len(files),
    }


def template_comparison(old: Version | None, new: Version | None) -> dict[str, Any]:
    """Return the context of registry/template_comparison.html, for two versions of a prompt."""
    templates = [Template.of(each) if each else Template({}) for each in (old, new)]
    was, now = map(_texts, templates)
    had, has = (set(each.variables) for each in templates)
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


def _dataset_digests(version: Version) -> dict[str, str]:
    """Return the digests of each dataset that the version's candidate logged, by name and use."""
    found: dict[str, list[str]] = {}
    if version.candidate:
        used = version.candidate.dataset_inputs.order_by("dataset__digest")
        for name, context, digest in used.values_list("dataset__name", "context", "dataset__digest"):
            found.setdefault(f"{name} ({context})" if context else name, []).append(digest)
    return {name: ", ".join(digests) for name, digests in found.items()}


def _differences(before: dict[str, str], after: dict[str, str]) -> list[Difference]:
    return [
        (key, before.get(key), after.get(key)) for key in sorted(before | after) if before.get(key) != after.get(key)
    ]


def _metrics(other: Version | None, version: Version | None) -> list[tuple[str, ...]]:
    """Return a row per metric: its label, both values, the change, and "better" or "worse" if the name tells."""
    earlier, later = (figures(each) if each else [] for each in (other, version))
    before, after = ({figure.label: figure.number for figure in each} for each in (earlier, later))
    objective = objective_of(version.candidate.experiment) if version and version.candidate else None
    rows = []
    for label, key in {figure.label: figure.key for figure in later + earlier}.items():
        old, new = before.get(label), after.get(label)
        change, verdict = MISSING, ""
        if old is not None and new is not None and not math.isnan(new - old):
            change = ("+" if new > old else "") + format_number(new - old)
            if new != old and (higher := higher_is_better(key, objective)) is not None:
                verdict = "better" if (new > old) == higher else "worse"
        rows.append((label, *format_column([old, new]), change, verdict))
    return rows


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
