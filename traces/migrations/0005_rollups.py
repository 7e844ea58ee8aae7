import django.db.models.deletion
from django.db import migrations, models

import database.fields

# The job then makes the rollups. Until it has, the overview reads the traces themselves.
MARK_EVERY_HOUR = """
    INSERT INTO traces_stalehour (experiment_id, start_ms, marked_ms)
    SELECT DISTINCT experiment_id, start_ms - (start_ms % 3600000 + 3600000) % 3600000, 0 FROM tracking_trace
"""


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0004_walks"),
        ("tracking", "0010_watching"),
    ]

    operations = [
        migrations.CreateModel(
            name="Rollup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("width", models.IntegerField(choices=[(3600000, "hour"), (86400000, "day")])),
                ("start_ms", models.BigIntegerField()),
                ("figures", models.TextField(help_text="JSON.")),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trace_rollups",
                        to="tracking.experiment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("experiment", "start_ms", "width"), name="rollup_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="StaleHour",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start_ms", models.BigIntegerField()),
                ("marked_ms", models.BigIntegerField(default=database.fields.now_ms)),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stale_hours",
                        to="tracking.experiment",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["experiment", "start_ms", "marked_ms"], name="stale_hour_search")],
            },
        ),
        migrations.RunSQL([MARK_EVERY_HOUR], migrations.RunSQL.noop),
    ]
