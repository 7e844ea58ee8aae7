"""Assessments as pages show them: a verdict in a word or a number."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce

from traces import values
from traces.models import Assessment
from traces.scores.rule import Outcome, read_value
from traces.views.excerpts import truncated
from web.numbers import format_number

_STYLES = {Outcome.PASS: "success", Outcome.FAIL: "error"}


@dataclass
class Verdict:
    row: Assessment
    text: str
    style: str
    """The class of its badge."""
    reason: str


def with_truncated_text(rows: QuerySet[Assessment], limit: int) -> QuerySet[Assessment]:
    """Return the assessments, oldest first, with only the start of the columns that may be large."""
    return (
        rows.defer("text", "rationale", "error", "metadata")
        .annotate(
            text_start=truncated("text", limit),
            rationale_start=truncated("rationale", limit),
            error_start=truncated(Coalesce(KT("error__error_message"), KT("error__error_code")), limit),
        )
        .order_by("created_ms", "pk")
    )


def verdicts(rows: Iterable[Any], limit: int) -> list[Verdict]:
    """Make a badge's text and style for each row. The rows come from `with_truncated_text`, with this limit."""
    found = []
    for row in rows:
        text, reason = values.truncate(row.text_start, limit), row.rationale_start
        style = _STYLES.get(read_value(text)[0], "")
        if row.error_start is not None:
            text, style, reason = "Error", "warning", str(row.error_start)
        elif row.kind != Assessment.Kind.FEEDBACK:
            style = ""
        elif row.number is not None:
            text = format_number(row.number)
        found.append(Verdict(row, text, style, values.truncate(reason, limit)))
    return found
