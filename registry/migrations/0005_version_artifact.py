import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0004_deleted_by"),
        ("tracking", "0009_artifacts"),
    ]

    operations = [
        migrations.AddField(
            model_name="version",
            name="artifact",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="tracking.artifact",
            ),
        ),
    ]
