"""The template library `traces`."""

from collections.abc import Sequence
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from traces import selectors
from traces.datasets.selectors import evaluated_versions
from traces.scores.search import is_evaluation
from tracking.models import Candidate, Experiment
from web.numbers import MISSING, format_duration, format_number

register = template.Library()
register.filter(evaluated_versions)

STATES = {"OK": "OK", "ERROR": "Error", "IN_PROGRESS": "In progress"}
_STYLES = {"OK": "success", "ERROR": "error", "IN_PROGRESS": "running"}


@register.filter
def candidate_has_traces(candidate: Candidate) -> bool:
    return selectors.traces_of(candidate).exists()


@register.filter
def experiment_has_traces(experiment: Experiment) -> bool:
    return selectors.traces_in([experiment]).exists()


@register.simple_tag
def compare_examples_link(baseline: Candidate, columns: Sequence[Any]) -> str:
    """Link from a comparison of two candidates to that of their examples, if both are evaluations."""
    pair = [column.candidate for column in columns]
    if len(pair) != 2 or baseline not in pair or not all(is_evaluation(each.project_id, each.eid) for each in pair):
        return ""
    url = reverse("traces:compare", args=[baseline.project.path, pair[1 - pair.index(baseline)].iid])
    link = '<div class="actions"><a class="button primary" href="{}?with={}">Compare their examples</a></div>'
    return format_html(link, url, baseline.iid)


@register.filter
def elapsed(milliseconds: float | None) -> str:
    """Format a length of time, finer than `duration` does, since a span may take microseconds."""
    if milliseconds is None or milliseconds < 0:
        return MISSING
    if milliseconds < 999.5:
        return f"{format_number(round(milliseconds, 2), 3)} ms"
    return f"{format_number(milliseconds / 1000, 3)} s" if milliseconds < 60_000 else format_duration(milliseconds)


@register.simple_tag
def state_badge(state: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', _STYLES.get(state, ""), STATES.get(state, "Unknown"))
