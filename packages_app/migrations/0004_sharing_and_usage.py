import django.db.models.deletion
from django.db import migrations, models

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
    dependencies = [
        ("packages_app", "0003_blob_md5"),
        ("projects", "0008_history_choices"),
    ]

    operations = [
        migrations.CreateModel(
            name="ProjectUsage",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="usage",
                        serialize=False,
                        to="projects.project",
                    ),
                ),
                ("stored_bytes", models.BigIntegerField(default=0, help_text="The sum of its counted blobs.")),
                (
                    "operator_quota",
                    models.BigIntegerField(blank=True, help_text="With none, the server's default holds.", null=True),
                ),
                (
                    "own_quota",
                    models.BigIntegerField(blank=True, help_text="What its maintainers have set.", null=True),
                ),
            ],
            options={
                "verbose_name_plural": "project usage",
            },
        ),
        migrations.AddField(
            model_name="blob",
            name="is_counted",
            field=models.BooleanField(default=False, help_text="Its size is part of its project's usage."),
        ),
        migrations.AddField(
            model_name="blob",
            name="is_released",
            field=models.BooleanField(default=False, help_text="A file has let go of it since it was last counted."),
        ),
        migrations.AddField(
            model_name="blob",
            name="project",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="blobs",
                to="projects.project",
            ),
        ),
        migrations.AddField(
            model_name="storageidentity",
            name="progress",
            field=models.BigIntegerField(default=0, help_text="The newest blob of which it has told the storage."),
        ),
        migrations.AddIndex(
            model_name="blob",
            index=models.Index(fields=["project", "size", "sha256"], name="blob_by_content"),
        ),
        migrations.AddIndex(
            model_name="blob",
            index=models.Index(
                condition=models.Q(("is_released", True)), fields=["is_released", "project"], name="blob_released"
            ),
        ),
        migrations.RunSQL([GIVE_PROJECTS, COUNT_BYTES], migrations.RunSQL.noop),
    ]
