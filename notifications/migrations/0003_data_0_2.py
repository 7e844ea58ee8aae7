"""Fills the new tables and columns from what 0.1.0 stored."""

from typing import Any

from django.db import migrations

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
    dependencies = [("notifications", "0002_schema_0_2")]

    operations = [
        migrations.RunPython(name_subjects, migrations.RunPython.noop),
        migrations.RunSQL(KEEP_LAST_ATTEMPTS, migrations.RunSQL.noop),
    ]
