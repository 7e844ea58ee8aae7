import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("packages_app", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StorageIdentity",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("identity", models.UUIDField(default=uuid.uuid4)),
                ("changed_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "verbose_name_plural": "storage identity",
            },
        ),
    ]
