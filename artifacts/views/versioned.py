"""An experiment's artifacts, what an artifact's page says above its files, and deleting one."""

import json
from functools import cache
from typing import Any

from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from database.patterns import contains
from projects.actors import Actor
from projects.models import Feature
from protocol.text import encodable
from registry import selectors as registry
from tracking import artifacts, selectors
from tracking.models import Artifact
from tracking.services.artifacts import check_active, delete_artifact
from tracking.views.forms import developer_form
from web.forms import confirm
from web.pages import paginate, project_page, search_text

MAX_LISTED = 20


@project_page(Feature.TRACKING)
def artifact_list(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """List the newest version of each artifact or, with `?name=`, all versions of one."""
    experiment = selectors.get_experiment(actor.project, number)
    rows, query, name = artifacts.versions_in(experiment), search_text(request), request.GET.get("name", "")
    if name:
        rows = rows.filter(collection__name=name)
    else:
        newest = rows.filter(collection=OuterRef("collection")).order_by("-number").values("number")[:1]
        matches = Q(contains("collection__name", query)) | Q(collection__type=query)
        rows = rows.filter(matches, number=Subquery(newest), collection__is_internal=False)
    rows = rows.select_related("creator").prefetch_related("aliases").order_by("-number" if name else "-pk")
    context = {
        "experiment": experiment,
        "total": experiment.candidates.filter(deleted_at=None).count(),
        "page": paginate(request, rows),
        "query": query,
        "name": name,
    }
    return render(request, "artifacts/list.html", context)


@developer_form
def delete(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    artifact = artifacts.get_artifact(actor.project, pk)

    def save() -> HttpResponse:
        delete_artifact(actor, artifact)
        return redirect(reverse("artifacts:list", args=[actor.project.path, artifact.experiment.number]))

    def check() -> None:
        check_active(artifact)

    return confirm(
        request,
        save,
        check=check,
        title=f"Delete {artifact}?",
        intro="It goes to the trash, and loses its aliases. A model's version that was made of it keeps its files.",
        submit="Delete",
        cancel_url=artifact.get_absolute_url(),
    )


def about(artifact: Artifact) -> dict[str, Any]:
    """Return what artifacts/artifact_base.html says of an artifact."""
    uses = artifact.uses.select_related("candidate__experiment").order_by("-is_output", "pk")
    is_latest = artifact == artifacts.versions(artifact.collection).first()
    address = f"{artifact.experiment.name}/{artifact}"
    return {
        "artifact": artifact,
        "aliases": [*([Artifact.LATEST] if is_latest else []), *artifact.aliases.all()],
        "code": f"folder = run.use_artifact({address!r}).download()",
        "uses": uses[:MAX_LISTED],
        "more_uses": uses[MAX_LISTED:].count(),
        "linked": registry.versions(artifact.project).filter(artifact=artifact)[:MAX_LISTED],
        "metadata": lambda: _pairs(artifact.metadata),
        "references": cache(
            lambda: [(p, e.reference) for p, e in artifacts.entries_of(artifact).items() if e.reference]
        ),
    }


def _pairs(metadata: str) -> list[tuple[str, str]]:
    found = json.loads(metadata or "{}").items()
    texts = ((key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)) for key, value in found)
    return [(encodable(key), encodable(text)) for key, text in texts]
