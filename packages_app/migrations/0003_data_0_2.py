"""Fills the new tables and columns from what 0.1.0 stored."""

from django.db import migrations

# Equal blobs are merged later, by a job: that means reading their bytes.
GIVE_PROJECTS = """
    UPDATE packages_app_blob SET is_counted = true, project_id = (
        SELECT p.project_id FROM packages_app_packagefile f JOIN packages_app_package p ON p.id = f.package_id
        WHERE f.blob_id = packages_app_blob.id LIMIT 1
    )
    WHERE EXISTS (SELECT 1 FROM packages_app_packagefile f WHERE f.blob_id = packages_app_blob.id)"""


COUNT_BYTES = """
    INSERT INTO packages_app_projectusage (project_id, stored_bytes)
    SELECT project_id, sum(size) FROM packages_app_blob WHERE is_counted GROUP BY project_id"""


class Migration(migrations.Migration):
    dependencies = [("packages_app", "0002_schema_0_2")]

    operations = [migrations.RunSQL([GIVE_PROJECTS, COUNT_BYTES], migrations.RunSQL.noop)]
