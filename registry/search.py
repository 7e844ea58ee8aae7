"""What models and versions can be searched by."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from projects.models import Project
from protocol.filters import Term, parse_filter, terms
from registry import selectors
from registry.models import Model, ModelTag, Version, VersionTag
from tracking.search.compiler import Schema
from tracking.search.fields import Number, Pairs, Related, Text


@dataclass(frozen=True)
class Tags(Pairs):
    """Clients append `AND tag.mlflow.prompt.is_prompt ...` to the user's filter, without parentheses.

    So that clause is not a condition on tags: it chooses between models and prompts for the whole search.
    """

    def condition(self, key: str, term: Term) -> Q | Related:
        return Q(pk__isnull=False) if key == Model.PROMPT_TAG else super().condition(key, term)


_TIMES = {"creation_timestamp": Number("created_ms"), "last_updated_timestamp": Number("updated_ms")}
_TIME_ALIASES = {
    "timestamp": "last_updated_timestamp",
    "updated_at": "last_updated_timestamp",
    "created_at": "creation_timestamp",
}

MODELS = Schema(
    attributes={"name": Text("name"), **_TIMES},
    families={"tags": Tags(ModelTag, "tags")},
    default_order=["name"],
    tie_breakers=["name"],
    aliases=_TIME_ALIASES,
)

VERSIONS = Schema(
    attributes={
        "name": Text("model__name"),
        "version_number": Number("number", is_id=True),
        "run_id": Text("run_id"),
        "model_id": Text("logged_model_eid"),
        "source_path": Text("source"),
        "current_stage": Text("stage"),
        **_TIMES,
    },
    families={"tags": Tags(VersionTag, "tags")},
    default_order=["-updated_ms", "model__name", "-number"],
    tie_breakers=["model__name", "-number"],
    aliases=_TIME_ALIASES,
)


def search_models(project: Project, filter: str = "", order_by: Sequence[str] = ()) -> QuerySet[Model]:
    return MODELS.search(selectors.models(project).filter(is_prompt=_asks_for_prompts(filter)), filter, order_by)


def search_versions(project: Project, filter: str = "", order_by: Sequence[str] = ()) -> QuerySet[Version]:
    versions = selectors.versions(project).filter(model__is_prompt=_asks_for_prompts(filter))
    return VERSIONS.search(versions, filter, order_by)


def _asks_for_prompts(filter: str) -> bool:
    return any(
        (term.operator, *(str(value).lower() for value in term.values)) in (("=", "true"), ("!=", "false"))
        for term in terms(parse_filter(filter))
        if term.field.key == Model.PROMPT_TAG
    )
