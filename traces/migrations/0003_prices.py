from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import database.fields


def price_stored_traces(apps: Any, schema_editor: Any) -> None:
    """Leave it to the job, since there may be millions."""
    traces, repricing = apps.get_model("traces", "Trace"), apps.get_model("traces", "Repricing")
    projects = apps.get_model("projects", "Project").objects
    for pk in projects.filter(models.Exists(traces.objects.filter(project=models.OuterRef("pk")))).values_list(
        "pk", flat=True
    ):
        repricing.objects.create(project_id=pk)


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0008_history_choices"),
        ("traces", "0002_scores"),
    ]

    operations = [
        migrations.CreateModel(
            name="Repricing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "model_names",
                    models.JSONField(blank=True, help_text="Whose prices changed. Empty stands for all.", null=True),
                ),
                (
                    "below",
                    models.BigIntegerField(blank=True, help_text="The key of the last trace that is done.", null=True),
                ),
                (
                    "updated_ms",
                    models.BigIntegerField(default=database.fields.now_ms, help_text="When it last had its turn."),
                ),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", database.fields.ByteOrderedText(help_text="In lower case.", max_length=250)),
                (
                    "provider",
                    database.fields.ByteOrderedText(
                        blank=True, help_text="In lower case. Empty stands for any.", max_length=250
                    ),
                ),
                ("input", models.FloatField()),
                ("output", models.FloatField()),
                (
                    "cache_read",
                    models.FloatField(blank=True, help_text="If empty, it is the price of input.", null=True),
                ),
                (
                    "cache_write",
                    models.FloatField(blank=True, help_text="If empty, it is the price of input.", null=True),
                ),
                ("author", models.CharField(blank=True, help_text="Who last set it.")),
                ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prices",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "model", "provider"), name="price_unique"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("input__gte", 0),
                            ("output__gte", 0),
                            models.Q(("cache_read__lt", 0), _negated=True),
                            models.Q(("cache_write__lt", 0), _negated=True),
                        ),
                        name="price_not_negative",
                    ),
                ],
            },
        ),
        migrations.RunPython(price_stored_traces, migrations.RunPython.noop),
    ]
