"""Fills the new tables and columns from what 0.1.0 stored."""

from datetime import timedelta
from typing import Any

from django.db import migrations


def note_inviters(apps: Any, schema_editor: Any) -> None:
    """An account that came into being as an invitation was accepted was made by it."""
    accepted = apps.get_model("projects", "Invitation").objects.exclude(accepted_by=None).order_by("accepted_at")
    for user, inviter, moment in accepted.values_list("accepted_by", "created_by", "accepted_at"):
        made_then = {"pk": user, "invited_by": None, "date_joined__gte": moment - timedelta(minutes=1)}
        apps.get_model("projects", "User").objects.filter(**made_then).update(invited_by=inviter)
    # PostgreSQL alters no table that has checks pending.
    schema_editor.connection.check_constraints(["projects_user"])


class Migration(migrations.Migration):
    dependencies = [("projects", "0002_schema_0_2")]

    operations = [migrations.RunPython(note_inviters, migrations.RunPython.noop)]
