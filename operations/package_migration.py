"""Turns candidates' `generic` packages into `ml_model` packages. No file and no blob is touched."""

from collections.abc import Iterator

from django.db.models import QuerySet

from database.tables import pages
from database.transactions import locked, write_transaction
from packages_app import selectors
from packages_app.models import Package, PackageFile, PackageType
from projects.actors import Actor
from projects.models import Project, Role


def older_packages(project: Project) -> QuerySet[Package]:
    """A generic package that belongs to no candidate is someone's own, and stays."""
    return selectors.packages(project).filter(type=PackageType.GENERIC, candidate__isnull=False)


def migrate_packages(actor: Actor, *, dry_run: bool) -> Iterator[tuple[int, int]]:
    """Gives the number of packages and of their files, for one transaction after another."""
    actor.require(Role.MAINTAINER)
    older = older_packages(actor.project).select_related("candidate")
    for page in pages(older, 200):
        if not dry_run:
            with write_transaction():
                page = list(locked(older.filter(pk__in=[package.pk for package in page]).order_by("pk")))
                for package in page:
                    # The name stays: by it the old URLs find a candidate that has moved to another experiment.
                    package.type, _, package.version = package.candidate.package_label(PackageType.ML_MODEL)
                    package.save(update_fields=["type", "version"])
        yield len(page), PackageFile.objects.filter(package__in=page).count()
