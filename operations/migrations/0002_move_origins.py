"""These models have moved to `imports`, with their tables."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0001_initial"),
        ("operations", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel(
                    name="OriginFile",
                ),
                migrations.DeleteModel(
                    name="Origin",
                ),
            ],
        ),
    ]
