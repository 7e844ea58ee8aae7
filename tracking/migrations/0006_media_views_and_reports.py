import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("packages_app", "0002_storage_identity"),
        ("projects", "0004_invited_by_and_taken_over_by"),
        ("tracking", "0005_frames_and_chunks"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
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
    ]
