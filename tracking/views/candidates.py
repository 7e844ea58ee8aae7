"""A candidate's page, and changing its name, notes and tags."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from projects.actors import Actor
from projects.models import Feature
from protocol.errors import shorten
from protocol.filters import quote_value
from tracking import selectors
from tracking.artifacts import used_by
from tracking.datasets import datasets_used
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.leaderboard.objectives import Goals
from tracking.models import Candidate
from tracking.series.summaries import exact_series
from tracking.services import candidates as services
from tracking.silence import find_silent
from tracking.sql import leaderboard as sql
from tracking.views.board import children_board
from tracking.views.forms import NOTES_TAG, NameAndNotesForm, developer_form, name_and_notes
from tracking.views.lineage import lineage
from tracking.views.pulse import live_context
from tracking.views.source import Source
from tracking.views.workspace import Workspace
from tracking.workspace.view import View
from web.forms import confirm, form_page, post_data
from web.numbers import format_column
from web.pages import paginate, project_page

MAX_LISTED, MAX_METRICS = 20, 100


@project_page(Feature.TRACKING)
def candidate(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    found = selectors.get_candidate_by_iid(actor.project, iid)
    tags = dict(found.tags.values_list("key", "value"))
    view, live = View.parse(request.GET), live_context(actor, iids=[found.iid])
    board = children_board(view, found)
    workspace = Workspace(request, Source.of(actor, view, [found]), board.saved_objective)
    # Its own links keep what the table of its children has in the address.
    workspace.view = replace(view, panel=workspace.view.panel)
    keys = _metric_keys(found, workspace)
    page = paginate(request, keys, "metrics_page", MAX_METRICS)
    inputs = found.model_links.filter(is_output=False).values("model_id")
    context = {
        "workspace": workspace,
        "live": live,
        "candidate": found,
        "tab": "overview",
        "is_silent": not found.is_deleted and find_silent([found]),
        "alerts": found.alerts.order_by("-pk")[:MAX_LISTED],
        "more_alerts": found.alerts.all()[MAX_LISTED:].count(),
        "skipped": found.skipped_values.order_by("pk"),
        "duration": found.duration_ms,
        "metrics": _metrics(found, list(page), board.goals),
        "metrics_page": page,
        "params": list(found.params.values_list("key", "value")),
        "notes": tags.get(NOTES_TAG, ""),
        "tags": [(key, value) for key, value in tags.items() if not key.startswith("mlflow.")],
        "system_tags": [(key, value) for key, value in tags.items() if key.startswith("mlflow.") and key != NOTES_TAG],
        "author_filter": f"author = {quote_value(found.author)}",
        "lineage": lineage(tags),
        "datasets": datasets_used([found.pk], MAX_LISTED).get(found.pk, []),
        "more_datasets": found.dataset_inputs.all()[MAX_LISTED:].count(),
        "logged_models": found.logged_models.filter(deleted_at=None).order_by("-created_ms")[:MAX_LISTED],
        "used_models": selectors.logged_models(actor.project)
        .filter(eid__in=inputs)
        .select_related("candidate")[:MAX_LISTED],
        "artifacts": [_artifacts(found, is_output=False), _artifacts(found, is_output=True)],
        "board": board,
        "children": board.candidates.count(),
    }
    return render(request, "tracking/candidate.html", context)


@developer_form
def edit_candidate(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    found = selectors.get_candidate_by_iid(actor.project, iid)
    form = NameAndNotesForm(post_data(request), initial=name_and_notes(found))
    back = reverse("tracking:candidate", args=[actor.project.path, iid])

    def stored() -> dict[str, str]:
        return name_and_notes(Candidate.objects.get(pk=services.lock_for_update(actor, found.eid, is_activity=False)))

    def save(**changed: str) -> HttpResponse:
        tag_of = {"name": Candidate.NAME_TAG, "notes": NOTES_TAG}
        services.set_candidate_tags(actor, found.eid, {tag_of[name]: text for name, text in changed.items()})
        return redirect(back)

    return form_page(
        request,
        form,
        save,
        stored=stored,
        check=found.check_active,
        title="Edit the candidate",
        submit="Save",
        cancel_url=back,
    )


@developer_form
def remove_tag(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    found = selectors.get_candidate_by_iid(actor.project, iid)
    key, back = request.GET.get("key", ""), reverse("tracking:candidate", args=[actor.project.path, iid])

    def save() -> HttpResponse:
        services.delete_candidate_tag(actor, found.eid, key)
        return redirect(back)

    intro = f"The tag “{shorten(key)}” and its value leave {shorten(found.name, 80)} for good."
    return confirm(
        request,
        save,
        check=found.check_active,
        title="Remove the tag?",
        intro=intro,
        submit="Remove the tag",
        cancel_url=back,
    )


def _artifacts(found: Candidate, *, is_output: bool) -> dict[str, Any]:
    rows = used_by(found, is_output=is_output).filter(collection__is_internal=False).reverse()
    newest = list(rows[:MAX_LISTED])
    more = rows[MAX_LISTED:].count() if len(newest) == MAX_LISTED else 0
    return {"label": "Logged" if is_output else "Used", "newest": newest, "more": more}


def _metric_keys(found: Candidate, workspace: Workspace) -> list[str]:
    """Return the keys that the search lets through: the objective, those that are pinned, and the rest by relevance."""
    keys = sql.metric_keys([found.pk])
    keys = workspace.ordered_metrics if len(keys) == len(workspace.metrics) else sort_by_relevance(keys)
    first = [*([workspace.objective.metric] if workspace.objective else []), *workspace.pinned_metrics]
    keys = list(dict.fromkeys([*(key for key in first if key in keys), *keys]))
    return list(filter(workspace.pattern.matches, keys)) if workspace.pattern else keys


def _metrics(found: Candidate, keys: Sequence[str], goals: Goals) -> list[dict[str, Any]]:
    series = {each.key: each for each in exact_series([found.pk], keys)}
    rows = []
    for key in filter(series.__contains__, keys):
        each = series[key]
        last, lowest, highest = format_column([each.number, each.minimum, each.maximum])
        maximize = goals.directions.higher_is_better(key)
        rows.append({"series": each, "last": last, "lowest": lowest, "highest": highest, "maximize": maximize})
    return rows
