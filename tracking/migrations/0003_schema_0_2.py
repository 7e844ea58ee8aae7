import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import database.fields
import database.indexes


class Migration(migrations.Migration):
    dependencies = [
        ("packages_app", "0002_schema_0_2"),
        ("projects", "0002_schema_0_2"),
        ("tracking", "0002_move_traces"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="dataset",
            name="dataset_unique",
        ),
        migrations.AddField(
            model_name="dataset",
            name="fingerprint",
            field=models.CharField(
                blank=True,
                help_text="The SHA-256 of the description. Rows from 0.1.0 have none.",
                max_length=64,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="loggedmodelmetric",
            name="is_copy",
            field=models.BooleanField(
                blank=True,
                help_text="Whether the run already had the point, as in log_model. An import cannot tell.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="loggedmodelmetric",
            index=models.Index(fields=["run_id", "step"], name="logged_model_metric_of_run"),
        ),
        migrations.AddConstraint(
            model_name="dataset",
            constraint=models.UniqueConstraint(fields=("experiment", "fingerprint"), name="dataset_unique"),
        ),
        migrations.AddField(
            model_name="candidate",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.AddField(
            model_name="loggedmodel",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.DeleteModel(
            name="MetricLandmark",
        ),
        migrations.RemoveIndex(
            model_name="metricseries",
            name="metric_series_search",
        ),
        migrations.AddField(
            model_name="metricseries",
            name="may_repeat_steps",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="metricseries",
            name="may_go_back",
            field=models.BooleanField(db_default=False, help_text="A later point may have a lower step."),
        ),
        migrations.AddIndex(
            model_name="metricseries",
            index=models.Index(
                condition=models.Q(("may_go_back", True)), fields=["key", "candidate"], name="metrics_that_go_back"
            ),
        ),
        migrations.AddIndex(
            model_name="metricseries",
            index=database.indexes.SearchIndex(
                models.F("key"),
                models.F("is_nan"),
                models.F("value"),
                models.F("minimum"),
                models.F("maximum"),
                models.F("candidate"),
                name="metric_search",
            ),
        ),
        migrations.AlterField(
            model_name="metricpoint",
            name="series",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tracking.metricseries",
            ),
        ),
        migrations.CreateModel(
            name="MetricFrame",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("size", models.IntegerField(verbose_name="points")),
                ("first_step", models.BigIntegerField()),
                ("last_step", models.BigIntegerField()),
                ("first_time", models.BigIntegerField()),
                ("last_time", models.BigIntegerField()),
                (
                    "candidate",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="frames",
                        to="tracking.candidate",
                    ),
                ),
                ("layout", models.BigIntegerField(help_text="A hash of its keys.")),
                ("data", models.BinaryField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["candidate", "layout", "last_step", "last_time", "size"], name="metric_frames")
                ],
            },
        ),
        migrations.CreateModel(
            name="MetricChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("size", models.IntegerField(verbose_name="points")),
                ("first_step", models.BigIntegerField()),
                ("last_step", models.BigIntegerField()),
                ("first_time", models.BigIntegerField()),
                ("last_time", models.BigIntegerField()),
                (
                    "series",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="tracking.metricseries",
                    ),
                ),
                ("non_finite", models.IntegerField()),
                ("mean", models.FloatField()),
                ("minimum", models.FloatField()),
                ("maximum", models.FloatField()),
                ("blocks", models.BinaryField(blank=True)),
                ("data", models.BinaryField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=[
                            "series",
                            "size",
                            "first_step",
                            "last_step",
                            "first_time",
                            "last_time",
                            "non_finite",
                            "mean",
                            "minimum",
                            "maximum",
                        ],
                        name="metric_chunks",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="candidate",
            index=models.Index(
                fields=["experiment", "deleted_at", "status", "last_activity_at"], name="candidate_counts"
            ),
        ),
        migrations.CreateModel(
            name="FrozenPanel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField()),
                ("data", models.TextField(help_text="JSON.")),
                ("experiments", models.ManyToManyField(related_name="frozen_panels", to="tracking.experiment")),
            ],
        ),
        migrations.CreateModel(
            name="FrozenFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField()),
                (
                    "blob",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="frozen_files", to="packages_app.blob"
                    ),
                ),
                (
                    "panel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="tracking.frozenpanel"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", database.fields.ByteOrderedText(max_length=500)),
                ("text", models.TextField(blank=True)),
                ("author", models.CharField(blank=True)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("frozen_at", models.DateTimeField(blank=True, null=True)),
                ("frozen_by", models.CharField(blank=True)),
                (
                    "creator",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reports", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="frozenpanel",
            name="report",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="frozen_panels",
                to="tracking.report",
            ),
        ),
        migrations.CreateModel(
            name="SavedView",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=500)),
                ("is_default", models.BooleanField(default=False)),
                (
                    "tab",
                    models.CharField(
                        choices=[("experiment", "Leaderboard"), ("charts", "Charts"), ("sweep", "Sweep")], max_length=10
                    ),
                ),
                ("query", models.TextField(blank=True)),
                ("author", models.CharField(blank=True)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "experiment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_views",
                        to="tracking.experiment",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        help_text="Without one, it is the project's.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ConsoleLine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField()),
                ("text", models.TextField(blank=True)),
                (
                    "candidate",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="console",
                        to="tracking.candidate",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("candidate", "number"), name="console_line_unique")],
            },
        ),
        migrations.CreateModel(
            name="Media",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    database.fields.ByteOrderedText(
                        choices=[
                            ("image", "Image"),
                            ("audio", "Audio"),
                            ("video", "Video"),
                            ("html", "HTML"),
                            ("histogram", "Histogram"),
                            ("table", "Table"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", database.fields.ByteOrderedText(max_length=1024)),
                ("step", models.BigIntegerField(default=0)),
                ("timestamp", models.BigIntegerField()),
                ("caption", models.CharField(blank=True)),
                (
                    "histogram",
                    models.JSONField(
                        blank=True, help_text="Its edges and counts, or what is wrong with them.", null=True
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="media",
                        to="tracking.candidate",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="media",
                        to="packages_app.packagefile",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "media",
                "indexes": [models.Index(fields=["candidate", "kind", "key", "step"], name="media_by_step")],
            },
        ),
        migrations.AddConstraint(
            model_name="frozenpanel",
            constraint=models.UniqueConstraint(fields=("report", "position"), name="frozen_panel_unique"),
        ),
        migrations.AddConstraint(
            model_name="savedview",
            constraint=models.UniqueConstraint(fields=("experiment", "owner", "name"), name="own_view_unique"),
        ),
        migrations.AddConstraint(
            model_name="savedview",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("experiment", "name"), name="shared_view_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="savedview",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)), fields=("experiment",), name="one_default_view"
            ),
        ),
        migrations.AddConstraint(
            model_name="savedview",
            constraint=models.CheckConstraint(
                condition=models.Q(("is_default", False), ("owner", None), _connector="OR"),
                name="default_view_is_shared",
            ),
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "level",
                    models.CharField(
                        choices=[("info", "Info"), ("warning", "Warning"), ("error", "Error")], max_length=10
                    ),
                ),
                ("title", models.CharField()),
                ("text", models.TextField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
            ],
        ),
        migrations.CreateModel(
            name="SkippedValue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=300)),
                ("reason", models.CharField()),
                ("step", models.BigIntegerField(blank=True, help_text="Where it was first skipped.", null=True)),
            ],
        ),
        migrations.AddField(
            model_name="candidate",
            name="heartbeat_at",
            field=models.DateTimeField(blank=True, help_text="The last one, if its client sends any.", null=True),
        ),
        migrations.AddField(
            model_name="media",
            name="path",
            field=database.fields.ByteOrderedText(
                blank=True, default="", help_text="The file that it was logged with, by name.", max_length=1024
            ),
        ),
        migrations.AlterField(
            model_name="media",
            name="caption",
            field=models.CharField(blank=True, help_text="Of a text, the text itself."),
        ),
        migrations.AlterField(
            model_name="media",
            name="kind",
            field=database.fields.ByteOrderedText(
                choices=[
                    ("image", "Image"),
                    ("audio", "Audio"),
                    ("video", "Video"),
                    ("html", "HTML"),
                    ("histogram", "Histogram"),
                    ("table", "Table"),
                    ("text", "Text"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="media",
            index=models.Index(
                condition=models.Q(("file", None), ("path__gt", "")),
                fields=["candidate", "path"],
                name="media_awaiting_files",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="candidate",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="tracking.candidate"
            ),
        ),
        migrations.AddField(
            model_name="skippedvalue",
            name="candidate",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="skipped_values",
                to="tracking.candidate",
            ),
        ),
        migrations.AddConstraint(
            model_name="skippedvalue",
            constraint=models.UniqueConstraint(fields=("candidate", "name"), name="skipped_value_unique"),
        ),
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
        migrations.CreateModel(
            name="Pace",
            fields=[
                (
                    "candidate",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pace",
                        serialize=False,
                        to="tracking.candidate",
                    ),
                ),
                ("active_at", models.DateTimeField(help_text="The last activity that was seen.")),
                ("pauses", models.IntegerField(default=0)),
                ("longest_pause", models.FloatField(default=0, help_text="In seconds.")),
                (
                    "patience",
                    models.FloatField(
                        blank=True, help_text="After so many silent seconds it counts as dead.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("run.failed", "A run failed"),
                            ("run.died", "A run seems to have died"),
                            ("run.nan", "A run's loss went NaN"),
                            ("run.alerted", "A run raised an alert"),
                            ("run.finished", "A run finished"),
                            ("release.emergency", "A release was rolled back in an emergency"),
                            ("release.waits", "A release waits for review"),
                            ("release.decided", "A release was decided"),
                        ],
                        max_length=30,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("told_ms", models.BigIntegerField(blank=True, null=True)),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="tracking.candidate"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["told_ms", "id"], name="run_events_by_telling")],
            },
        ),
        migrations.AddField(
            model_name="artifact",
            name="draft_refusal",
            field=models.TextField(blank=True, db_default="", default="", help_text="Why a file of it was not stored."),
        ),
        migrations.AddField(
            model_name="candidate",
            name="restored_at",
            field=models.DateTimeField(blank=True, help_text="Retention rules count its age from then.", null=True),
        ),
        migrations.AddField(
            model_name="experiment",
            name="restored_at",
            field=models.DateTimeField(blank=True, help_text="Retention rules count its age from then.", null=True),
        ),
    ]
