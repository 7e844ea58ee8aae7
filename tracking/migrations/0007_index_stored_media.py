import json
from contextlib import suppress
from itertools import islice

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tracking.media.names import place_file


def index_stored_files(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Give the files that candidates have already their place among the media. A tag says which are tables."""
    media, tags = (apps.get_model("tracking", name) for name in ("Media", "CandidateTag"))
    tables = set()
    for pk, listed in tags.objects.filter(key="mlflow.loggedArtifacts").values_list("owner", "value").iterator():
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            tables |= {(pk, each["path"]) for each in json.loads(listed) if each["type"] == "table"}
    files = apps.get_model("packages_app", "PackageFile").objects.exclude(package__candidate=None)
    rows = files.values_list("pk", "package__candidate", "path", "uploaded_at").iterator()
    while batch := list(islice(rows, 2000)):
        found = []
        for pk, owner, path, uploaded_at in batch:
            # A histogram is read as it arrives, and no release took any before.
            if (placed := place_file(path, is_table=(owner, path) in tables)) and placed.kind != "histogram":
                timestamp = int(1000 * uploaded_at.timestamp()) if placed.timestamp is None else placed.timestamp
                found.append(media(**placed._asdict() | {"timestamp": timestamp}, candidate_id=owner, file_id=pk))
        media.objects.bulk_create(found)


class Migration(migrations.Migration):
    dependencies = [("tracking", "0006_media_views_and_reports")]

    operations = [migrations.RunPython(index_stored_files, migrations.RunPython.noop)]
