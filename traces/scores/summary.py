"""A score over many traces: how many passed or its mean, with errors and text counted apart."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet, Sum

from traces.models import Score
from traces.scores.rule import Outcome


@dataclass
class Summary:
    passed: int = 0
    failed: int = 0
    numbers: int = 0
    texts: int = 0
    errors: int = 0
    corrected: int = 0
    averaged: int = 0
    """Those that are the mean of several values."""
    total: float = 0.0
    """The sum of the values, in which a pass is 1."""

    def add(self, outcome: str, count: int, total: float | None, corrected: int = 0, averaged: int = 0) -> None:
        """Count in so many scores of one outcome, whose values add up to `total`."""
        field = _FIELDS[outcome]
        setattr(self, field, getattr(self, field) + count)
        self.total += total or 0.0
        self.corrected += corrected
        self.averaged += averaged

    @property
    def counted(self) -> int:
        return self.passed + self.failed + self.numbers

    @property
    def mean(self) -> float | None:
        return self.total / self.counted if self.counted else None

    @property
    def is_pass_or_fail(self) -> bool:
        return self.counted > 0 and not self.numbers

    @property
    def is_text(self) -> bool:
        """Whether it has only words, such as a reviewer's notes. Pages put those after the scores with a figure."""
        return self.texts > 0 and not self.counted


_FIELDS: dict[str, str] = {
    Outcome.PASS: "passed",
    Outcome.FAIL: "failed",
    Outcome.NUMBER: "numbers",
    Outcome.TEXT: "texts",
    Outcome.ERROR: "errors",
}


def summarize(scores: QuerySet[Score]) -> dict[str, Summary]:
    """Return a summary for each name among these scores, in the order of the names."""
    found: defaultdict[str, Summary] = defaultdict(Summary)
    grouped = scores.values_list("name", "outcome").annotate(
        Count("pk"),
        Sum("value"),
        corrected=Count("pk", filter=Q(is_corrected=True)),
        averaged=Count("pk", filter=Q(parts__gt=1)),
    )
    for name, *figures in grouped.order_by("name"):
        found[name].add(*figures)
    return dict(found)
