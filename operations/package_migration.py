"""Turns candidates' `generic` packages into `ml_model` packages. No file and no blob is touched."""

from collections.abc import Iterator

from django.db.models import QuerySet

from database.tables import in_batches
from database.transactions import locked, write_transaction
from packages_app import selectors
from packages_app.models import Package, PackageFile, PackageType
from projects.actors import Actor
from projects.models import Project, Role


def generic_packages(project: Project) -> QuerySet[Package]:
    """Return the candidates' generic packages. One that belongs to no candidate is someone's own, and stays."""
    return selectors.packages(project).filter(type=PackageType.GENERIC, candidate__isnull=False)


def migrate_packages(actor: Actor, *, dry_run: bool) -> Iterator[tuple[int, int]]:
    """Convert the project's packages, and yield the number of packages and files of each transaction."""
    actor.require(Role.MAINTAINER)
    older = generic_packages(actor.project).select_related("candidate")
    for batch in in_batches(older, 200):
        if not dry_run:
            with write_transaction():
                batch = list(locked(older.filter(pk__in=[package.pk for package in batch]).order_by("pk")))
                for package in batch:
                    # The name stays: by it the old URLs find a candidate that has moved to another experiment.
                    package.type, _, package.version = package.candidate.package_label(PackageType.ML_MODEL)
                    package.save(update_fields=["type", "version"])
        yield len(batch), PackageFile.objects.filter(package__in=batch).count()
