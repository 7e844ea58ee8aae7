"""What the commands that import share: their checks, their progress and their report."""

import gc
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.core.management.base import CommandError
from tqdm import tqdm

from imports.report import Report
from operations.management.base import MaintenanceCommand
from operations.progress import SECONDS_BETWEEN_LOG_LINES
from packages_app.services.ownership import check_storage_matches_database, writable_storage
from packages_app.storage import blob_storage
from projects.actors import Actor


class ImportCommand(MaintenanceCommand):
    summary_kinds: Sequence[str]
    """What is counted at the end."""
    progress_kinds: Sequence[str]
    """What is counted meanwhile."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", required=True, metavar="ID", help="the id or path of the project to fill")

    @contextmanager
    def reporting(self) -> Iterator[Report]:
        """Check the storage, and yield a report that shows progress. Fail at the end if it lists anything."""
        check_storage_matches_database()
        writable_storage()
        self._shown_at = time.monotonic()
        self._line = tqdm(bar_format="{elapsed} {desc}", leave=False, disable=not self.stderr.isatty())
        self._report = report = Report(self._tell, self._show_progress)
        with self._line:
            yield report
        if report.failures:
            raise CommandError(f"Not everything was imported: see the {report.failures} 'Not imported' lines above.")

    @contextmanager
    def writing(self, actor: Actor, source_name: str) -> Iterator[None]:
        """Say what goes where, and print the counts afterwards, also if the import is stopped."""
        self._report.note(f"Importing {source_name} into {actor.project}. Its files go to {blob_storage()}")
        # Millions of points would make the collector walk all of Django's objects again and again.
        gc.freeze()
        try:
            yield
        finally:
            gc.unfreeze()
            self._line.close()
            self.stdout.write(self._report.summary(self.summary_kinds))

    def describe_progress(self, report: Report) -> str:
        return ", ".join(f"{report.total(kind):,} {kind}" for kind in self.progress_kinds)

    def _tell(self, message: str) -> None:
        self._line.clear()
        self.say(message)

    def _show_progress(self) -> None:
        """A terminal gets one line that changes, and a log a new line now and then."""
        if time.monotonic() - self._shown_at >= (SECONDS_BETWEEN_LOG_LINES if self._line.disable else 0.2):
            self._shown_at = time.monotonic()
            so_far = self.describe_progress(self._report)
            if self._line.disable:
                self.say(f"So far: {so_far}")
            else:
                self._line.set_description_str(so_far)
