from argparse import ArgumentParser
from typing import Any

from database.locks import process_lock
from imports.readers.tensorboard import find_runs, log_folder
from imports.report import Report
from imports.writer import tensorboard as writer
from operations.management.importing import ImportCommand


class Command(ImportCommand):
    help = "Imports each folder of TensorBoard's event files as a candidate. Run again, it brings what was added."
    summary_kinds = ("runs", "metric points", "images", "histograms", "texts", "sounds")
    progress_kinds = summary_kinds[:4]
    _total_bytes = 0

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="the folder that you would give to tensorboard --logdir")
        super().add_arguments(parser)
        parser.add_argument(
            "--experiment", metavar="NAME", help="where new candidates go; by default, one named after the folder"
        )

    def handle(self, *args: Any, path: str, project: str, experiment: str | None, **options: Any) -> None:
        actor, root = self.operator(project), log_folder(path)
        experiment = writer.experiment_name(experiment, root)
        with (
            self.reporting() as report,
            # Two imports would each take a folder for new, and make a candidate of it.
            process_lock(f"tensorboard-{actor.project.pk}", on_wait=lambda: report.note("Waiting for another import.")),
        ):
            runs = find_runs(root, report)
            self._total_bytes = sum(file.size for run in runs for folder in run.folders for file in folder.files)
            with self.writing(actor, str(root)):
                writer.write(actor, runs, experiment, report)

    def describe_progress(self, report: Report) -> str:
        if not self._total_bytes:
            return f"{report.total('event files'):,} event files found"
        return f"{min(report.total('bytes') / self._total_bytes, 1):.0%}, {super().describe_progress(report)}"
