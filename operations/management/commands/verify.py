from typing import Any

from django.core.management.base import CommandError

from database.tables import snapshot
from operations import progress
from operations.management.base import MaintenanceCommand
from operations.verify import (
    artifacts,
    datasets,
    derived,
    groups,
    identities,
    references,
    releases,
    rollups,
    storage,
    workspace,
)
from operations.verify.files import check_files
from tracking.models import MetricSeries

CHECKS = (
    references.database_file,
    references.foreign_keys,
    references.rules,
    derived.series,
    derived.counters,
    derived.search_columns,
    derived.trace_summaries,
    derived.trace_values,
    derived.scores,
    rollups.trace_rollups,
    artifacts.contents,
    datasets.records,
    datasets.versions,
    datasets.definitions,
    storage.sharing,
    storage.counts,
    storage.retention_rules,
    workspace.media,
    workspace.views_and_reports,
    groups.histories,
    identities.links,
    identities.memberships,
    releases.version_digests,
    releases.protections,
    releases.policies,
    releases.approvals,
    releases.histories,
    releases.history_triggers,
)


class Command(MaintenanceCommand):
    help = "Checks every file against its checksum, every reference and every derived value. It changes nothing."

    def handle(self, *args: Any, **options: Any) -> None:
        self.problems = 0
        with snapshot(), progress.bar("Database", len(CHECKS), " checks") as bar:
            series = MetricSeries.objects.count()
            for check in CHECKS:
                for finding in check():
                    self.report(finding)
                bar.update()
        files, size = check_files(self.report)
        self.print_counts({"metric series": series, "files": files, "bytes": size, "problems": self.problems})
        if self.problems:
            raise CommandError("This instance is damaged. The lines above say where.")

    def report(self, finding: str) -> None:
        self.problems += 1
        with progress.paused():
            self.stdout.write(finding)
