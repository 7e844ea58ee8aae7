"""The template library `leaderboard`."""

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from tracking.models import Experiment
from tracking.views import tables
from tracking.views.board import Board
from tracking.views.cells import colour_of
from tracking.views.panels import KINDS
from tracking.views.toolbar import Toolbar
from tracking.views.winner import winner_of
from tracking.workspace.view import View

_HIDDEN = '<input type="hidden" name="{}" value="{}">'

register = template.Library()
register.simple_tag(winner_of)
register.filter("colour", colour_of)


@register.simple_tag
def toolbar_of(board: Board) -> Toolbar:
    return Toolbar(board)


@register.simple_tag
def table_of(board: Board) -> tables.Table:
    return tables.group_table(board) if board.groups else tables.candidate_table(board)


@register.simple_tag(takes_context=True)
def keep_query(context: template.Context, *replaced: str) -> SafeString:
    """Write hidden fields that carry the rest of the query string through a GET form, without the page number."""
    query = context["request"].GET
    pairs = [(name, value) for name, values in query.lists() if name not in {*replaced, "page"} for value in values]
    return format_html_join("", _HIDDEN, pairs)


@register.simple_tag
def panel_scripts() -> list[str]:
    return [f"panels/{name}.js" for name, kind in KINDS.items() if kind.has_script]


@register.simple_tag
def keep_chart_settings(view: View) -> SafeString:
    """Write hidden fields that carry a view's panels, and how they are drawn, to a page of other candidates."""
    kept = ("x", "log", "log_x", "ignore_outliers", "smooth", "panel", "open", "closed")
    return format_html_join("", _HIDDEN, [pair for pair in view.pairs() if pair[0] in kept])


@register.filter
def has_artifacts(experiment: Experiment) -> bool:
    return experiment.collections.filter(is_internal=False, next_number__gt=0).exists()
