import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0002_move_origins"),
        ("projects", "0002_schema_0_2"),
        ("tracking", "0003_schema_0_2"),
    ]

    operations = [
        migrations.CreateModel(
            name="RetentionRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("candidates", "Candidates"), ("trash", "Trash"), ("traces", "Traces")], max_length=20
                    ),
                ),
                ("days", models.IntegerField()),
                ("statuses", models.JSONField(blank=True, default=list, help_text="Of the candidates that it takes.")),
                ("is_paused", models.BooleanField(default=False)),
                ("author", models.CharField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "experiment",
                    models.ForeignKey(
                        blank=True,
                        help_text="None for all.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="retention_rules",
                        to="tracking.experiment",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="retention_rules",
                        to="projects.project",
                    ),
                ),
            ],
        ),
    ]
