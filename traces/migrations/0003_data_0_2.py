"""Fills the new tables and columns from what 0.1.0 stored."""

from typing import Any

from django.db import migrations, models

from database.statements import batches
from traces.scores.rule import scores_by_trace

# The job then makes the rollups. Until it has, the overview reads the traces themselves.
MARK_EVERY_HOUR = """
    INSERT INTO traces_stalehour (experiment_id, start_ms, marked_ms)
    SELECT DISTINCT experiment_id, start_ms - (start_ms % 3600000 + 3600000) % 3600000, 0 FROM tracking_trace
"""


def work_out_scores(apps: Any, schema_editor: Any) -> None:
    assessments, scores = apps.get_model("traces", "Assessment").objects, apps.get_model("traces", "Score")
    for pks in batches(list(assessments.order_by("trace").values_list("trace", flat=True).distinct())):
        found = scores_by_trace(assessments.filter(trace__in=pks))
        scores.objects.bulk_create(scores(trace_id=pk, **score._asdict()) for pk, score in found)


def price_stored_traces(apps: Any, schema_editor: Any) -> None:
    """Leave it to the job, since there may be millions."""
    traces, repricing = apps.get_model("traces", "Trace"), apps.get_model("traces", "Repricing")
    projects = apps.get_model("projects", "Project").objects
    for pk in projects.filter(models.Exists(traces.objects.filter(project=models.OuterRef("pk")))).values_list(
        "pk", flat=True
    ):
        repricing.objects.create(project_id=pk)


class Migration(migrations.Migration):
    dependencies = [("traces", "0002_schema_0_2")]

    operations = [
        migrations.RunPython(work_out_scores, migrations.RunPython.noop),
        migrations.RunPython(price_stored_traces, migrations.RunPython.noop),
        migrations.RunSQL([MARK_EVERY_HOUR], migrations.RunSQL.noop),
    ]
