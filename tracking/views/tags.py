"""The template library `leaderboard`."""

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from tracking.views import summary, tables
from tracking.views.board import Board

register = template.Library()
register.simple_tag(summary.summary_of)


@register.simple_tag
def table_of(board: Board) -> tables.Table:
    return tables.group_table(board) if board.groups else tables.candidate_table(board)


@register.simple_tag(takes_context=True)
def keep_query(context: template.Context, *replaced: str) -> SafeString:
    """Write hidden fields that carry the rest of the query string through a GET form, without the page number."""
    query = context["request"].GET
    pairs = [(name, value) for name, values in query.lists() if name not in {*replaced, "page"} for value in values]
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', pairs)
