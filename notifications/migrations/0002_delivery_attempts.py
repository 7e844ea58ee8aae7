from typing import Any

import django.db.models.deletion
from django.db import migrations, models

from database.tables import in_batches
from notifications.webhooks.events import subject_of

KEEP_LAST_ATTEMPTS = """
    INSERT INTO notifications_deliveryattempt (delivery_id, number, attempted_ms, response_status, response_body, error)
    SELECT id, attempts, attempted_ms, response_status, response_body, error FROM registry_delivery
    WHERE attempts > 0 AND attempted_ms IS NOT NULL
"""


def name_subjects(apps: Any, schema_editor: Any) -> None:
    deliveries = apps.get_model("notifications", "Delivery").objects
    for batch in in_batches(deliveries.only("body"), 100):
        for delivery in batch:
            delivery.subject = subject_of(delivery.body)
        deliveries.bulk_update(batch, ["subject"])


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="delivery",
            name="earlier_attempts",
            field=models.IntegerField(default=0, help_text="Those made before it was last sent again."),
        ),
        migrations.AddField(
            model_name="delivery",
            name="subject",
            field=models.CharField(blank=True, help_text="The model or prompt, with the version and alias or tag."),
        ),
        migrations.CreateModel(
            name="DeliveryAttempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("attempted_ms", models.BigIntegerField()),
                ("response_status", models.IntegerField(blank=True, null=True)),
                ("response_body", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                (
                    "delivery",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log",
                        to="notifications.delivery",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("delivery", "number"), name="delivery_attempt_unique")],
            },
        ),
        migrations.RunPython(name_subjects, migrations.RunPython.noop),
        migrations.RunSQL(KEEP_LAST_ATTEMPTS, migrations.RunSQL.noop),
    ]
