"""Fills the new tables and columns from what 0.1.0 stored."""

import json
from contextlib import suppress
from itertools import islice

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tracking.media.names import place_file


def store_uncompressed(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Keep PostgreSQL from trying to compress what is noise, or compressed already."""
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE tracking_metricframe ALTER data SET STORAGE EXTERNAL")
        editor.execute("ALTER TABLE tracking_metricchunk ALTER data SET STORAGE EXTERNAL")


def forget_landmarks_and_counts(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A series counts the points in its chunks. `tracking.series.conversion` moves them there."""
    editor.execute("UPDATE tracking_metricseries SET count = 0")
    apps.get_model("contenttypes", "ContentType").objects.filter(app_label="tracking", model="metriclandmark").delete()
    if editor.connection.vendor == "postgresql":
        # It alters no table whose rows still await a deferred check.
        editor.connection.check_constraints()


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
    dependencies = [
        ("tracking", "0003_schema_0_2"),
        ("contenttypes", "0002_remove_content_type_name"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.RunPython(forget_landmarks_and_counts),
        migrations.RunPython(store_uncompressed),
        migrations.RunPython(index_stored_files, migrations.RunPython.noop),
    ]
