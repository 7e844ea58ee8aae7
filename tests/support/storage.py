"""Looks at the stored bytes, lets time pass for them, and runs the job."""

from datetime import timedelta
from pathlib import Path

from django.db.models import F
from django.utils import timezone

from operations.jobs import tend_storage
from packages_app.models import Blob
from packages_app.services import usage
from packages_app.storage import blob_storage
from tests.support.commands import command


def ago(**span):
    return timezone.now() - timedelta(**span)


def stored_contents():
    return sorted(path.read_bytes() for path in Path(str(blob_storage())).glob("*/*"))


def path_of(blob):
    return Path(str(blob_storage())) / blob.key


def let_a_day_pass():
    Blob.objects.update(last_used_at=F("last_used_at") - timedelta(hours=25))


def tend():
    tend_storage.run()


def tend_tomorrow():
    let_a_day_pass()
    tend()


def assert_sound(project):
    """Assert that `verify` finds nothing, and that the quota counts exactly the bytes in use."""
    assert command("verify")["problems"] == 0
    assert usage.settle(project.pk) == sum(project.blobs.used().values_list("size", flat=True))
