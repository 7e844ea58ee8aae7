from argparse import ArgumentParser
from typing import Any

from operations import progress
from operations.management.base import MaintenanceCommand
from operations.package_migration import generic_packages, migrate_packages
from projects.actors import Actor
from projects.models import Project


class Command(MaintenanceCommand):
    help = "Turns candidates' older generic packages into ml_model packages. Their old URLs keep working."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", metavar="ID", help="the project's id or path; default: all projects")
        parser.add_argument("--dry-run", action="store_true", help="count what would change, and change nothing")

    def handle(self, *args: Any, project: str | None, dry_run: bool, **options: Any) -> None:
        every = (Actor.operator(each) for each in Project.objects.order_by("pk"))
        actors = list(every) if project is None else [self.operator(project)]
        counts = {"packages": 0, "files": 0}
        total = sum(generic_packages(actor.project).count() for actor in actors)
        with progress.bar("Packages", total, " packages") as bar:
            for actor in actors:
                for packages, files in migrate_packages(actor, dry_run=dry_run):
                    counts["packages"] += packages
                    counts["files"] += files
                    bar.update(packages)
        self.print_counts(counts)
        if dry_run:
            self.say("Nothing was changed.")
