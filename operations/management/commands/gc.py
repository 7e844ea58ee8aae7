import re
from argparse import ArgumentParser
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.core.management.base import CommandError
from django.utils import timezone
from pytimeparse.timeparse import timeparse

from operations.gc import collect_garbage, count_garbage
from operations.management.base import MaintenanceCommand

MAX_AGE = timedelta(days=36_500)


class Command(MaintenanceCommand):
    help = "Purges old things from the trash for good, and frees the files that nothing uses."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--older-than",
            nargs="+",
            default=["30d"],
            metavar="AGE",
            help="how long ago it was deleted, such as 7d, 2 weeks, 1d12h or 0; default: 30d",
        )
        parser.add_argument("--dry-run", action="store_true", help="count what would go, and change nothing")

    def handle(self, *args: Any, older_than: list[str], dry_run: bool, **options: Any) -> None:
        age = parse_age(" ".join(older_than))
        cutoff = f"{timezone.now() - age:%Y-%m-%d %H:%M} UTC"
        self.say(f"{'A dry run for' if dry_run else 'Purging'} what went to the trash by {cutoff}.")
        counts = count_garbage(age) if dry_run else collect_garbage(age)
        self.print_counts(
            {
                "purged from the trash": counts.purged,
                "kept for a version": counts.kept,
                "files removed": counts.blobs,
                "bytes freed": counts.bytes,
                "files in their grace period": counts.waiting,
                "abandoned uploads": counts.uploads,
                "unfinished multipart uploads": counts.multipart_uploads,
                "expired sessions": counts.sessions,
                "old webhook deliveries": counts.deliveries,
                "old versions of datasets": counts.dataset_versions,
            }
        )
        if dry_run:
            self.say("Nothing was changed.")


def parse_age(text: str) -> timedelta:
    text = text.strip()
    if text == "0":
        return timedelta()
    # A wrong guess between minutes and months, or hours and minutes, would purge far too much.
    if re.fullmatch(r"[\d.]+\s*M|.*:.*", text):
        raise CommandError(f"--older-than '{text}' can be read in two ways. Spell out the unit: 90 minutes, 180 days.")
    with suppress(OverflowError, ValueError):
        if (seconds := timeparse(text)) is not None and seconds >= 0:
            return min(timedelta(seconds=seconds), MAX_AGE)
    raise CommandError(
        f"--older-than takes a number of weeks, days, hours, minutes or seconds, such as 30d, not '{text}'."
    )
