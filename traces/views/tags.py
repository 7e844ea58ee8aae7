"""The template library `traces`."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from traces import selectors
from traces.datasets.selectors import evaluated_versions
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
