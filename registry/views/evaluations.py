"""Lays out how the evaluations of two versions compare, for a Compare tab and for a release request."""

from typing import Any

from django.urls import reverse

from projects.actors import Actor
from projects.models import Feature
from registry.evidence.evaluations import Evaluated
from traces.evaluations.comparison import Kind
from traces.evaluations.pairing import Example
from traces.views.changed_examples import example_rows
from traces.views.changes import change_rows
from tracking import selectors as tracking


def evaluations_context(actor: Actor, evaluations: list[Evaluated]) -> dict[str, Any]:
    """Return the context of registry/evaluations.html. The examples and links are of what is still there."""
    project, sections = actor.project, []
    is_readable = Feature.TRACKING not in actor.disabled_features
    for each in evaluations:
        section: dict[str, Any] = {"evaluated": each, "changes": change_rows(each.result) if each.result else []}
        run_ids = [run.run_id for run in (each.before, each.after) if run]
        if is_readable and all(tracking.find_candidate(project, run_id) for run_id in run_ids):
            section["has_links"] = True
            if each.after and each.result:
                section["url"] = reverse("traces:compare", args=[project.path, each.after.iid])
                worst = [(Kind.WORSE, Example(*traces)) for traces in each.regressions]
                section["examples"] = example_rows(project, worst, run_ids) if worst else []
        sections.append(section)
    return {"evaluation_sections": sections}
