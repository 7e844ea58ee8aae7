"""These models have moved to `traces`, with their tables."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0002_move_origins"),
        ("traces", "0001_initial"),
        ("tracking", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel(
                    name="Assessment",
                ),
                migrations.DeleteModel(
                    name="SpanAttribute",
                ),
                migrations.DeleteModel(
                    name="Span",
                ),
                migrations.DeleteModel(
                    name="TraceLink",
                ),
                migrations.DeleteModel(
                    name="TraceMetadata",
                ),
                migrations.DeleteModel(
                    name="TraceTag",
                ),
                migrations.DeleteModel(
                    name="Trace",
                ),
            ],
        ),
    ]
