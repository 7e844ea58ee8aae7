import django.db.models.deletion
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("packages_app", "0003_blob_md5"),
        ("projects", "0004_invited_by_and_taken_over_by"),
        ("tracking", "0008_media_paths_and_notices"),
    ]

    operations = [
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.CharField(blank=True, help_text="The user or project token that made it.")),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("deleted_at", models.DateTimeField(blank=True, help_text="When it went to the trash.", null=True)),
                (
                    "deleted_by",
                    models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
                ),
                (
                    "number",
                    models.BigIntegerField(blank=True, help_text="It counts from 0. A draft has none.", null=True),
                ),
                ("digest", models.CharField(blank=True, help_text="The MD5 of its list of files.", max_length=64)),
                (
                    "draft_key",
                    models.CharField(blank=True, help_text="By it, a retry or another process finds the same draft."),
                ),
                (
                    "draft_aliases",
                    models.JSONField(blank=True, default=list, help_text="It gets them with its number."),
                ),
                ("description", models.TextField(blank=True)),
                ("metadata", models.TextField(blank=True, help_text="A JSON object.")),
                ("tags", models.JSONField(blank=True, default=list)),
                ("step", models.BigIntegerField(blank=True, help_text="Where its creator was.", null=True)),
                ("size", models.BigIntegerField(default=0, help_text="In bytes, with what it refers to.")),
                ("file_count", models.BigIntegerField(default=0)),
                (
                    "creator",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="created_artifacts",
                        to="tracking.candidate",
                    ),
                ),
                (
                    "package",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="artifact",
                        to="packages_app.package",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="artifacts", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Manifest",
            fields=[
                (
                    "artifact",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="manifest",
                        serialize=False,
                        to="tracking.artifact",
                    ),
                ),
                (
                    "entries",
                    models.JSONField(default=dict, help_text="By path, each as a tracking.records.ArtifactEntry."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Collection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=256)),
                ("type", database.fields.ByteOrderedText(help_text="Such as dataset or model.", max_length=250)),
                (
                    "is_internal",
                    models.BooleanField(
                        default=False, help_text="It holds a candidate's table, and is purged with it."
                    ),
                ),
                ("next_number", models.BigIntegerField(default=0)),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="collections",
                        to="tracking.experiment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ArtifactAlias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=255)),
                (
                    "artifact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="aliases", to="tracking.artifact"
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="tracking.collection",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "artifact aliases",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="artifact",
            name="collection",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="artifacts",
                to="tracking.collection",
            ),
        ),
        migrations.CreateModel(
            name="ArtifactUse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_output", models.BooleanField()),
                (
                    "artifact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="uses", to="tracking.artifact"
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="artifact_uses",
                        to="tracking.candidate",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("candidate", "is_output", "artifact"), name="artifact_use_unique")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="collection",
            constraint=models.UniqueConstraint(fields=("experiment", "name"), name="collection_unique"),
        ),
        migrations.AddConstraint(
            model_name="artifactalias",
            constraint=models.UniqueConstraint(fields=("collection", "name"), name="artifact_alias_unique"),
        ),
        migrations.AddConstraint(
            model_name="artifact",
            constraint=models.UniqueConstraint(fields=("collection", "number"), name="artifact_number_unique"),
        ),
        migrations.AddConstraint(
            model_name="artifact",
            constraint=models.CheckConstraint(
                condition=models.Q(("number", None), models.Q(("digest", ""), _negated=True), _connector="OR"),
                name="numbered_artifact_has_a_digest",
            ),
        ),
    ]
