import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0008_history_choices"),
        ("traces", "0003_prices"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Walk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "question",
                    database.fields.ByteOrderedText(
                        help_text="The name of the feedback that the keys give.", max_length=250
                    ),
                ),
                (
                    "trace_ids",
                    models.JSONField(help_text="Primary keys, in order. A trace may have been deleted since."),
                ),
                ("left_out", models.IntegerField(default=0, help_text="How many more the list had than a walk holds.")),
                ("list_path", models.TextField(help_text="The list's address after /-/ml/, with its query string.")),
                ("run_id", models.CharField(blank=True, help_text="The evaluation whose scores are corrected.")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
    ]
