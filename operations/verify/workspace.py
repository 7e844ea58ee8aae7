"""Checks media, saved views and reports against what the pages expect of them."""

from collections.abc import Iterator

import msgspec
from django.db.models import F, Q

from operations.verify.references import finding
from tracking.media.histograms import Histogram
from tracking.models import FrozenPanel, Media, MediaKind, SavedView
from tracking.workspace.report_text import Frozen, panel_queries
from tracking.workspace.view import View

_WITHOUT_FILES = (MediaKind.HISTOGRAM, MediaKind.TEXT)


def media() -> Iterator[str]:
    for rows, fault in (
        (Media.objects.filter(file=None, path="").exclude(kind__in=_WITHOUT_FILES), "it has no file"),
        (Media.objects.exclude(Q(file=None) | Q(file__package=F("candidate__package"))), "its file is another's"),
    ):
        yield from (finding(row, fault) for row in rows.iterator())
    for row in Media.objects.filter(kind=MediaKind.HISTOGRAM).iterator(100):
        try:
            # What is wrong with a file that a user logged is no damage.
            if not (isinstance(row.histogram, dict) and "problem" in row.histogram):
                msgspec.convert(row.histogram, Histogram)
        except msgspec.ValidationError as error:
            yield finding(row, f"its histogram cannot be read ({error})")


def views_and_reports() -> Iterator[str]:
    for saved in SavedView.objects.iterator(100):
        if saved.tab not in SavedView.Tab.values or View.of(saved.query).query != saved.query:
            yield finding(saved, "it does not open as it was saved")
    for panel in FrozenPanel.objects.select_related("report").iterator(10):
        if not panel.report.frozen_at or panel.position >= len(panel_queries(panel.report.text)):
            yield finding(panel, "its report is live, or has no place for it")
        try:
            msgspec.json.decode(panel.data, type=Frozen)
        except msgspec.DecodeError as error:
            yield finding(panel, f"what it shows cannot be read ({error})")
