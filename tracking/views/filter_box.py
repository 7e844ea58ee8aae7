"""The box above a list, which takes plain words or a filter, and says what to change in a wrong one."""

import difflib
import math
import re
from collections.abc import Sequence

from django.db.models import Q, QuerySet

from database.patterns import contains
from protocol import limits
from protocol.errors import shorten
from protocol.filters import Field, quote_field, quote_value
from tracking.leaderboard.ranking import SCHEMA, Ranking
from tracking.models import Candidate, CandidateTag, MetricSeries, Param, Status
from tracking.views.search_box import Hint, SearchBox

MAX_EXAMPLE_VALUE = 60

_BOX = SearchBox(SCHEMA, lambda text: Q(contains("name", text)) | Q(eid=text), {"status": Status.values})


def is_comparison(text: str) -> bool:
    """Return whether the text is a filter that works, and not plain words."""
    return _BOX.is_filter(text, Candidate.objects.all())


def matching(text: str, candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
    """Return the candidates that the filter selects, or that have the plain words in their name or as their run id."""
    return _BOX.matching(text, candidates)


def examples(ranking: Ranking, ids: Sequence[int], param_keys: Sequence[str]) -> list[str]:
    """Return example filters that work on these very candidates."""
    found = ["status = 'FAILED'", "name LIKE '%baseline%' OR duration > 60000"]
    if param := Param.objects.filter(owner__in=ids, key__in=param_keys).first():
        found.insert(0, _example_of(param))
    if ranking.objective and (scored := ranking.standings.contenders):
        middle = ranking.scores[scored[len(scored) // 2]]
        sign = ">" if ranking.objective.maximize else "<"
        found.insert(0, f"{quote_field(Field('metrics', ranking.objective.metric))} {sign} {middle:.3g}")
    return found


def hints(text: str, candidates: QuerySet[Candidate], known: Sequence[Field]) -> list[Hint]:
    """Return what is probably mistyped, each with the filter as it was probably meant, if that is clear."""
    found = _BOX.value_hints(text, candidates)
    for term in _BOX.terms_to_check(text, candidates):
        field = Field(f"{term.field.family.removesuffix('s')}s" if term.field.family else "", term.field.key)
        if field not in known and _is_unknown(field, candidates):
            names = {each.key.lower(): quote_field(each) for each in known}
            close = difflib.get_close_matches(field.key.lower()[: limits.KEY], names, n=1, cutoff=0.5)
            before, rest = text[: term.position], text[term.position :]
            meant = before + names[close[0]] + re.sub(r"""^(`.*?`|".*?"|'.*?'|[^\s=!<>])+""", "", rest) if close else ""
            kind = field.family.removesuffix("s") or "field"
            found.append((f"No candidate here has the {kind} “{shorten(field.key, 80)}”.", meant))
    return found


def _example_of(param: Param) -> str:
    name = quote_field(Field("params", param.key))
    if param.number is not None and math.isfinite(param.number):
        return f"{name} = {param.value.strip()}"
    if len(param.value) > MAX_EXAMPLE_VALUE:
        return f"{name} LIKE {quote_value(param.value[:MAX_EXAMPLE_VALUE] + '%')}"
    return f"{name} = {quote_value(param.value)}"


def _is_unknown(field: Field, candidates: QuerySet[Candidate]) -> bool:
    if field.family == "metrics":
        return not MetricSeries.objects.filter(candidate__in=candidates, key=field.key).exists()
    if field.family == "params":
        return not Param.objects.filter(owner__in=candidates, key=field.key).exists()
    if field.family == "tags":
        return not CandidateTag.objects.filter(owner__in=candidates, key=field.key).exists()
    return not field.family and field.key not in {*SCHEMA.attributes, *SCHEMA.aliases}
