import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("packages_app", "0001_initial"),
        ("projects", "0002_schema_0_2"),
    ]

    operations = [
        migrations.CreateModel(
            name="StorageIdentity",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("identity", models.UUIDField(default=uuid.uuid4)),
                ("changed_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "verbose_name_plural": "storage identity",
            },
        ),
        migrations.AddField(
            model_name="blob",
            name="md5",
            field=models.CharField(
                blank=True,
                help_text="Only of uploads from a client that goes by it.",
                max_length=32,
                null=True,
                verbose_name="MD5",
            ),
        ),
        migrations.AddIndex(
            model_name="blob",
            index=models.Index(condition=models.Q(("md5__isnull", False)), fields=["md5"], name="blob_by_md5"),
        ),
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
    ]
