"""A version's card and performance, and its comparison with another. Its files are in operations.views."""

import math
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from database.fields import as_id
from projects.actors import Actor
from projects.models import Feature
from projects.views.numbers import MISSING, readable, readable_column
from protocol.errors import NotFound
from registry import selectors
from registry.models import Version
from registry.views.base import get_version, reading, versions_of
from registry.views.figures import figures, params
from registry.views.mlmodel import read_mlmodel
from tracking.leaderboard.objectives import higher_is_better, objective_of
from tracking.views.charts import charts_context, lines_of

MOST_CHOICES = 200
MOST_FILES = 200

Difference = tuple[str, str | None, str | None]


@reading
def card(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    tree = selectors.version_tree(version)
    mlmodel = read_mlmodel(tree)
    owner, path = selectors.source_owner(version)
    context = {
        "has_files": tree.files().exists(),
        "source_has_changed": selectors.source_has_changed(version),
        "mlmodel": mlmodel,
        "uri": repr(f"models:/{version.model.name}/{version.number}"),
        "folder": repr(f"/{mlmodel.folder}") if mlmodel and mlmodel.folder else "",
        "figures": [figure for figure in figures(version) if figure.series],
        "source_path": path if owner else "",
        "datasets": version.candidate.dataset_inputs.select_related("dataset")[:20] if version.candidate else [],
        "tags": version.tags.exclude(key=Version.SEMVER_TAG),
    }
    return _tab(request, version, "card", context)


@reading
def performance(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    version = get_version(actor, pk, public_id)
    found = figures(version)
    context: dict[str, Any] = {
        "final": [figure for figure in found if figure.series],
        "others": [figure for figure in found if not figure.series],
        "params": params(version).items(),
    }
    if version.candidate and Feature.TRACKING not in actor.disabled_features:
        curves = {figure.key for figure in found if figure.series and figure.series.count > 1}
        context |= charts_context(lines_of([version.candidate]), None)
        sections = [(prefix, [key for key in keys if key in curves]) for prefix, keys in context["sections"]]
        context |= {"sections": [section for section in sections if section[1]], "candidate": version.candidate}
    return _tab(request, version, "performance", context)


@reading
def compare(request: HttpRequest, actor: Actor, pk: int, public_id: int) -> HttpResponse:
    """With the version whose number is in `with`, or else with the one before."""
    version = get_version(actor, pk, public_id)
    others = versions_of(actor, version.model).exclude(pk=version.pk)
    if not (number := request.GET.get("with")):
        other = others.filter(number__lt=version.number).first() or others.last()
    elif not (other := others.filter(number=as_id(number.strip())).first()):
        raise NotFound(f"{version.model} has no other version with that number.")
    if other is None:
        return _tab(request, version, "compare", {})
    before, after = selectors.version_tree(other), selectors.version_tree(version)
    files = _differences(before.checksums(), after.checksums())
    context = {
        "other": other,
        "choices": sorted({other, *others[:MOST_CHOICES]}, key=lambda choice: -choice.number),
        "metrics": _metrics(other, version),
        "sections": [
            ("Parameters", _differences(params(other), params(version))),
            ("Signature and requirements", _differences(_interface(other), _interface(version))),
        ],
        "files": files[:MOST_FILES],
        "file_count": len(files),
    }
    return _tab(request, version, "compare", context)


def _tab(request: HttpRequest, version: Version, tab: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, f"registry/version_{tab}.html", {"version": version, "tab": tab, **context})


def _differences(before: dict[str, str], after: dict[str, str]) -> list[Difference]:
    return [
        (key, before.get(key), after.get(key)) for key in sorted(before | after) if before.get(key) != after.get(key)
    ]


def _metrics(other: Version, version: Version) -> list[tuple[str, ...]]:
    """Each row is a label, both values, the change, and whether that is better or worse if the name tells."""
    earlier, later = figures(other), figures(version)
    before, after = ({figure.label: figure.number for figure in each} for each in (earlier, later))
    objective = objective_of(version.candidate.experiment) if version.candidate else None
    rows = []
    for label, key in {figure.label: figure.key for figure in later + earlier}.items():
        old, new = before.get(label), after.get(label)
        change, verdict = MISSING, ""
        if old is not None and new is not None and not math.isnan(new - old):
            change = ("+" if new > old else "") + readable(new - old)
            if new != old and (higher := higher_is_better(key, objective)) is not None:
                verdict = "better" if (new > old) == higher else "worse"
        rows.append((label, *readable_column([old, new]), change, verdict))
    return rows


def _interface(version: Version) -> dict[str, str]:
    """What a caller of the model would notice."""
    if (mlmodel := read_mlmodel(selectors.version_tree(version))) is None:
        return {}
    found = {"flavors": ", ".join(mlmodel.flavors), "Python": mlmodel.python_version, "unreadable": mlmodel.problem}
    for part, columns in mlmodel.signature.items():
        for position, column in enumerate(columns, 1):
            found[f"{part}: {column.name or position}"] = column.type + ("" if column.is_required else ", optional")
    for requirement in mlmodel.requirements:
        found[f"requires {requirement.partition('==')[0]}"] = requirement
    return {key: value for key, value in found.items() if value}
