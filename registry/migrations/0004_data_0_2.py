"""Fills the new tables and columns from what 0.1.0 stored."""

from django.apps.registry import Apps
from django.db import migrations


def mark_waiting_rollbacks(apps: Apps, schema_editor: object) -> None:
    """0.1.0 marked a request for a rollback only by this comment."""
    requests = apps.get_model("registry", "ReleaseRequest").objects
    requests.filter(status="pending", kind="alias", comment="A rollback.").update(is_rollback=True)


class Migration(migrations.Migration):
    dependencies = [("registry", "0003_schema_0_2")]

    operations = [migrations.RunPython(mark_waiting_rollbacks, migrations.RunPython.noop)]
