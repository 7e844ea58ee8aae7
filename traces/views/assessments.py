"""Assessments as pages show them: a verdict in a word or a number, and a score's summary over many traces."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Avg, Count, Q, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce

from traces import values
from traces.models import Assessment
from traces.views.excerpts import truncated
from web.numbers import format_number

PASSES, FAILS = ("true", "yes"), ("false", "no")
"""A code scorer gives a boolean, and MLflow's judges say yes or no."""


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
        style = "success" if text in PASSES else "error" if text in FAILS else ""
        if row.error_start is not None:
            text, style, reason = "Error", "warning", str(row.error_start)
        elif row.kind != Assessment.Kind.FEEDBACK:
            style = ""
        elif row.number is not None:
            text = format_number(row.number)
        found.append(Verdict(row, text, style, values.truncate(reason, limit)))
    return found


def summaries(feedback: QuerySet[Assessment], limit: int) -> dict[str, str]:
    """Summarize each name's feedback as the mean of its numbers, or as the share that passed.

    Feedback that counts for neither, such as a scorer's error, is counted apart.
    """
    is_number = Q(number__range=(-1e150, 1e150))
    rows = feedback.values("name").annotate(
        mean=Avg("number", filter=is_number),
        numbers=Count("pk", filter=is_number),
        total=Count("pk"),
        passed=Count("pk", filter=Q(text__in=PASSES)),
        failed=Count("pk", filter=Q(text__in=FAILS)),
    )
    found = {}
    for row in rows.order_by("name")[:limit]:
        if judged := row["passed"] + row["failed"]:
            found[row["name"]] = f"{row['passed']:,} of {judged:,} pass"
        else:
            found[row["name"]] = "" if row["mean"] is None else f"mean {format_number(row['mean'])}"
        if 0 < (counted := judged or row["numbers"]) < row["total"]:
            found[row["name"]] += f", {row['total'] - counted:,} left out"
    return found
