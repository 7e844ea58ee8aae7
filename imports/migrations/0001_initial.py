"""Takes these models over from `operations`. Their tables stay as they are."""

import django.db.models.deletion
from django.db import migrations, models

import database.fields
from database.moves import relabel_content_types


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("notifications", "0001_initial"),
        ("operations", "0001_initial"),
        ("traces", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Origin",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "project",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="projects.project",
                            ),
                        ),
                        (
                            "kind",
                            models.CharField(
                                choices=[
                                    ("experiment", "Experiment"),
                                    ("candidate", "Candidate"),
                                    ("logged_model", "Logged Model"),
                                    ("model", "Model"),
                                    ("version", "Version"),
                                    ("trace", "Trace"),
                                    ("webhook", "Webhook"),
                                ],
                                max_length=12,
                            ),
                        ),
                        (
                            "key",
                            database.fields.ByteOrderedText(
                                help_text="What identifies it, wherever the source is moved."
                            ),
                        ),
                        ("source", models.CharField(help_text="Where it last came from, without credentials.")),
                        ("imported_at", models.DateTimeField(auto_now=True)),
                        (
                            "digests",
                            models.JSONField(
                                default=dict, help_text="Of each field, tag and param, as the source last had it."
                            ),
                        ),
                        (
                            "stamps",
                            models.JSONField(
                                default=dict, help_text="What tells, without reading it, that a history is unchanged."
                            ),
                        ),
                        (
                            "experiment",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="origins",
                                to="tracking.experiment",
                            ),
                        ),
                        (
                            "candidate",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="origins",
                                to="tracking.candidate",
                            ),
                        ),
                        (
                            "logged_model",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="origins",
                                to="tracking.loggedmodel",
                            ),
                        ),
                        (
                            "model",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="origins",
                                to="registry.model",
                            ),
                        ),
                        (
                            "version",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="origins",
                                to="registry.version",
                            ),
                        ),
                        (
                            "trace",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="origins",
                                to="traces.trace",
                            ),
                        ),
                        (
                            "webhook",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="origins",
                                to="notifications.webhook",
                            ),
                        ),
                        (
                            "draft",
                            models.ForeignKey(
                                blank=True,
                                help_text="Where a version's files gather until all are here.",
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="drafted_by",
                                to="packages_app.package",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "operations_origin",
                        "constraints": [
                            models.UniqueConstraint(fields=("project", "kind", "key"), name="origin_unique")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="OriginFile",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "origin",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="files",
                                to="imports.origin",
                            ),
                        ),
                        ("path", database.fields.ByteOrderedText(max_length=1024)),
                        ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                        ("stamp", models.CharField(blank=True, help_text="Its size and time, or its ETag.")),
                    ],
                    options={
                        "db_table": "operations_originfile",
                        "constraints": [models.UniqueConstraint(fields=("origin", "path"), name="origin_file_unique")],
                    },
                ),
            ],
        ),
        relabel_content_types("operations", "imports", ["origin", "originfile"]),
    ]
