from datetime import timedelta
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def note_inviters(apps: Any, schema_editor: Any) -> None:
    """An account that came into being as an invitation was accepted was made by it."""
    accepted = apps.get_model("projects", "Invitation").objects.exclude(accepted_by=None).order_by("accepted_at")
    for user, inviter, moment in accepted.values_list("accepted_by", "created_by", "accepted_at"):
        made_then = {"pk": user, "invited_by": None, "date_joined__gte": moment - timedelta(minutes=1)}
        apps.get_model("projects", "User").objects.filter(**made_then).update(invited_by=inviter)
    # PostgreSQL alters no table that has checks pending.
    schema_editor.connection.check_constraints(["projects_user"])


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0003_repeated_requests"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="taken_over_by",
            field=models.ForeignKey(
                blank=True,
                help_text="It ends when they leave, not its maker.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="invited_by",
            field=models.ForeignKey(
                blank=True,
                help_text="Or the superuser who added them.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(note_inviters, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="change",
            name="action",
            field=models.CharField(
                choices=[
                    ("model.created", "Model Created"),
                    ("model.described", "Model Described"),
                    ("model.renamed", "Model Renamed"),
                    ("model.deleted", "Model Deleted"),
                    ("model.restored", "Model Restored"),
                    ("model.purged", "Model Purged"),
                    ("model_tag.set", "Model Tag Set"),
                    ("model_tag.deleted", "Model Tag Deleted"),
                    ("version.created", "Version Created"),
                    ("version.described", "Version Described"),
                    ("version.locked", "Version Locked"),
                    ("version.deleted", "Version Deleted"),
                    ("version.restored", "Version Restored"),
                    ("version.purged", "Version Purged"),
                    ("version_tag.set", "Version Tag Set"),
                    ("version_tag.deleted", "Version Tag Deleted"),
                    ("alias.set", "Alias Set"),
                    ("alias.deleted", "Alias Deleted"),
                    ("stage.set", "Stage Set"),
                    ("protection.set", "Protection Set"),
                    ("protection.lifted", "Protection Lifted"),
                    ("request.created", "Request Created"),
                    ("request.repeated", "Request Repeated"),
                    ("request.approved", "Request Approved"),
                    ("request.rejected", "Request Rejected"),
                    ("request.withdrawn", "Request Withdrawn"),
                    ("request.outdated", "Request Outdated"),
                    ("member.added", "Member Added"),
                    ("member.changed", "Member Changed"),
                    ("member.removed", "Member Removed"),
                    ("member.deactivated", "Member Deactivated"),
                    ("member.reactivated", "Member Reactivated"),
                    ("token.created", "Token Created"),
                    ("token.taken_over", "Token Taken Over"),
                    ("token.revoked", "Token Revoked"),
                    ("invitation.created", "Invitation Created"),
                    ("invitation.revoked", "Invitation Revoked"),
                    ("project.moved", "Project Moved"),
                    ("project.described", "Project Described"),
                    ("visibility.set", "Visibility Set"),
                    ("feature.set", "Feature Set"),
                    ("webhook.created", "Webhook Created"),
                    ("webhook.changed", "Webhook Changed"),
                    ("webhook.deleted", "Webhook Deleted"),
                ],
                max_length=50,
            ),
        ),
    ]
