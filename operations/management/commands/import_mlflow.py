import gc
import time
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from tqdm import tqdm

from imports import writer
from imports.readers import open_source
from imports.report import Report
from operations.management.base import MaintenanceCommand
from packages_app.services.ownership import check_storage_matches_database, writable_storage
from packages_app.storage import blob_storage

SECONDS_BETWEEN_LOG_LINES = 10


class Command(MaintenanceCommand):
    help = (
        "Copies experiments, runs, traces, models and prompts from MLflow or GitLab. Run again, it brings what changed."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "source", help="a tracking server's URL, an mlruns folder, or a sqlite:/// or postgresql:// URL"
        )
        parser.add_argument("--project", required=True, metavar="ID", help="the id or path of the project to fill")
        parser.add_argument(
            "--artifacts",
            action="append",
            default=[],
            metavar="ROOT",
            help="a folder or s3:// URL that holds the source's files; may be repeated",
        )

    def handle(self, *args: Any, source: str, project: str, artifacts: list[str], **options: Any) -> None:
        actor = self.operator(project)
        check_storage_matches_database()
        writable_storage()
        self._shown_at = time.monotonic()
        self._line = tqdm(bar_format="{elapsed} {desc}", leave=False, disable=not self.stderr.isatty())
        self._report = report = Report(self._tell, self._show_progress)
        with self._line, open_source(source, artifacts, report) as (reader, name):
            self._tell(f"Importing {name} into {actor.project}. Its files go to {blob_storage()}")
            # Millions of points would make the collector walk all of Django's objects again and again.
            gc.freeze()
            try:
                writer.write(actor, reader, name, report)
            finally:
                gc.unfreeze()
                self._line.close()
                self.stdout.write(report.summary())
        if report.failures:
            raise CommandError(f"Not everything was imported: see the {report.failures} 'Not imported' lines above.")

    def _tell(self, message: str) -> None:
        self._line.clear()
        self.say(message)

    def _show_progress(self) -> None:
        """A terminal gets one line that changes, and a log a new line now and then."""
        if time.monotonic() - self._shown_at >= (SECONDS_BETWEEN_LOG_LINES if self._line.disable else 0.2):
            self._shown_at = time.monotonic()
            kinds = ("runs", "metric points", "traces", "files", "versions")
            so_far = ", ".join(f"{self._report.total(kind):,} {kind}" for kind in kinds)
            if self._line.disable:
                self.say(f"So far: {so_far}")
            else:
                self._line.set_description_str(so_far)
