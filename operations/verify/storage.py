"""Checks that bytes are shared only within a project, that each project's count is right, and the retention rules."""

from collections.abc import Iterator

from django.db.models import F, Q, Sum

from operations.models import RetentionRule
from operations.storage.retention import ENDED_STATUSES
from operations.verify.references import finding
from packages_app.models import PackageFile
from projects.models import Project
from tracking.models import FrozenFile


def sharing() -> Iterator[str]:
    for rows in (
        PackageFile.objects.exclude(blob__project=F("package__project")),
        FrozenFile.objects.exclude(blob__project=F("panel__report__project")),
    ):
        yield from (finding(row, "its bytes are not its own project's") for row in rows.iterator())


def counts() -> Iterator[str]:
    true_bytes = Sum("blobs__size", filter=Q(blobs__is_counted=True), default=0)
    for path, counted, size in Project.objects.values_list("path", "usage__stored_bytes").annotate(size=true_bytes):
        if (counted or 0) != size:
            yield f"{path}: its quota counts {counted or 0} bytes, but its blobs give {size}."


def retention_rules() -> Iterator[str]:
    for rule in RetentionRule.objects.order_by("pk"):
        allowed = ENDED_STATUSES if rule.kind == RetentionRule.Kind.CANDIDATES else ()
        if rule.kind not in RetentionRule.Kind.values or rule.days < 1 or any(s not in allowed for s in rule.statuses):
            yield finding(rule, "it is no rule that could have been set")
