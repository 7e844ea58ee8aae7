"""What no retention rule may touch: all that a version came from or was judged by, and what people have marked."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from operations.purge_plan import Source
from projects.models import Project
from registry.evidence.evaluation_runs import possible_evaluations_of_prompts
from registry.models import Version
from tracking.models import Artifact, ArtifactUse, Candidate, LoggedModel, LoggedModelMetric, ModelLink
from tracking.nesting import descendants

KEEP_TAG = "shortlist.keep"


def needed_by(project: Project, versions: QuerySet[Version]) -> dict[type[Source], set[int]]:
    """Return the keys of the candidates, logged models and artifacts that these versions need, or that are to be kept.

    That is their sources, the candidates that evaluated those or a prompt, and all nested below them; and from there
    upwards, each parent and each input with the candidate that made it. The other trials of a sweep are not among them.
    """
    versions, candidates = (
        project.versions.filter(pk__in=_keys(versions.filter(project=project))),
        project.candidates.all(),
    )
    own = _keys(versions, "candidate", "source_candidate", "logged_model__candidate", "artifact__creator")
    own |= _keys(candidates.filter(tags__key=KEEP_TAG))
    # An open version that names a run serves the files of that run's logged models.
    models = project.logged_models.filter(Q(pk__in=versions.values("logged_model")) | Q(candidate__in=own))
    model_keys, artifact_keys = _keys(models), _keys(versions, "artifact")
    # A version may name a logged model that the project does not have.
    model_ids = {*models.values_list("eid", flat=True), *versions.values_list("logged_model_eid", flat=True)} - {""}
    found = own | _keys(ModelLink.objects.filter(candidate__project=project, model_id__in=model_ids), "candidate")
    found |= _keys(
        candidates.filter(eid__in=LoggedModelMetric.objects.filter(logged_model__in=model_keys).values("run_id"))
    )
    found |= _keys(ArtifactUse.objects.filter(artifact__in=artifact_keys), "candidate")
    found |= _keys(possible_evaluations_of_prompts(project, versions))

    new = found = {*found, *descendants(found)}
    while new:
        linked = ModelLink.objects.filter(candidate__in=new).values("model_id")
        models = project.logged_models.filter(Q(candidate__in=new) | Q(eid__in=linked))
        used = ArtifactUse.objects.filter(candidate__in=new)
        artifact_keys |= _keys(used, "artifact") | _keys(Artifact.objects.filter(creator__in=new))
        model_keys |= _keys(models)
        makers = _keys(models, "candidate") | _keys(used, "artifact__creator")
        new = (makers | _keys(Candidate.objects.filter(pk__in=new), "parent")) - found
        found = found | new
    return {Candidate: found, LoggedModel: model_keys, Artifact: artifact_keys}


def with_ancestors(keys: Iterable[int]) -> set[int]:
    """Return the keys of these candidates and of all that they are nested in."""
    found = new = set(keys)
    while new := _keys(Candidate.objects.filter(pk__in=new), "parent") - found:
        found = found | new
    return found


def _keys(rows: QuerySet[Any], *columns: str) -> set[int]:
    return {key for row in rows.order_by().values_list(*columns or ["pk"]) for key in row if key is not None}
