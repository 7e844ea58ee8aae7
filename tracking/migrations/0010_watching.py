import django.db.models.deletion
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("tracking", "0009_artifacts"),
    ]

    operations = [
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
    ]
