from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import database.fields
from database.statements import batches
from traces.scores.rule import scores_by_trace


def work_out_scores(apps: Any, schema_editor: Any) -> None:
    assessments, scores = apps.get_model("traces", "Assessment").objects, apps.get_model("traces", "Score")
    for pks in batches(list(assessments.order_by("trace").values_list("trace", flat=True).distinct())):
        found = scores_by_trace(assessments.filter(trace__in=pks))
        scores.objects.bulk_create(scores(trace_id=pk, **score._asdict()) for pk, score in found)


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Score",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=250)),
                ("run_id", database.fields.ByteOrderedText(blank=True, help_text="The evaluation that it counts in.")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pass", "Pass"),
                            ("fail", "Fail"),
                            ("number", "Number"),
                            ("text", "Text"),
                            ("error", "Error"),
                        ],
                        max_length=10,
                    ),
                ),
                ("value", models.FloatField(blank=True, help_text="A pass is 1, and a failure 0.", null=True)),
                (
                    "text",
                    database.fields.ByteOrderedText(
                        blank=True, help_text="The start of a value that is only text.", max_length=100
                    ),
                ),
                ("parts", models.IntegerField(default=1, help_text="Of how many spans or documents it is the mean.")),
                (
                    "is_corrected",
                    models.BooleanField(default=False, help_text="It replaces a value that was given before."),
                ),
                (
                    "is_current",
                    models.BooleanField(default=True, help_text="It counts where no one evaluation is asked for."),
                ),
                (
                    "assessment",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="Its source.",
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="traces.assessment",
                    ),
                ),
                (
                    "trace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_current", True)),
                        fields=["name", "outcome", "value", "text", "trace"],
                        name="score_search",
                    ),
                    models.Index(fields=["run_id", "trace"], name="score_of_evaluation"),
                ],
                "constraints": [models.UniqueConstraint(fields=("trace", "name", "run_id"), name="score_unique")],
            },
        ),
        migrations.RunPython(work_out_scores, migrations.RunPython.noop),
    ]
