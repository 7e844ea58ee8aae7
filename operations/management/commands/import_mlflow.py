from argparse import ArgumentParser
from typing import Any

from imports import writer
from imports.readers import open_source
from operations.management.importing import ImportCommand


class Command(ImportCommand):
    help = (
        "Copies experiments, runs, traces, datasets, models and prompts from MLflow or GitLab. "
        "Run again, it brings what changed."
    )
    summary_kinds = (
        *("experiments", "runs", "metric points", "logged models", "traces", "files"),
        *("models", "versions", "prompts", "prompt versions", "aliases", "webhooks"),
        *("datasets", "scorer versions", "label schemas"),
    )
    progress_kinds = ("runs", "metric points", "traces", "files", "versions")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "source", help="a tracking server's URL, an mlruns folder, or a sqlite:/// or postgresql:// URL"
        )
        super().add_arguments(parser)
        parser.add_argument(
            "--artifacts",
            action="append",
            default=[],
            metavar="ROOT",
            help="a folder or s3:// URL that holds the source's files; may be repeated",
        )

    def handle(self, *args: Any, source: str, project: str, artifacts: list[str], **options: Any) -> None:
        actor = self.operator(project)
        with (
            self.reporting() as report,
            open_source(source, artifacts, report) as (reader, name),
            self.writing(actor, name),
        ):
            writer.write(actor, reader, name, report)
