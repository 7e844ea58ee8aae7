import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0004_invited_by_and_taken_over_by"),
    ]

    operations = [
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
                    ("member.lowered", "Member Lowered"),
                    ("group.created", "Group Created"),
                    ("group.renamed", "Group Renamed"),
                    ("group.described", "Group Described"),
                    ("group.deleted", "Group Deleted"),
                    ("group.joined", "Group Joined"),
                    ("group.left", "Group Left"),
                    ("group_role.added", "Group Role Added"),
                    ("group_role.changed", "Group Role Changed"),
                    ("group_role.removed", "Group Role Removed"),
                    ("account.ended", "Account Ended"),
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
        migrations.AlterField(
            model_name="change",
            name="subject_type",
            field=models.CharField(
                choices=[
                    ("model", "Model"),
                    ("prompt", "Prompt"),
                    ("member", "Member"),
                    ("group", "Group"),
                    ("token", "Token"),
                    ("invitation", "Invitation"),
                    ("account", "Account"),
                    ("project", "Project"),
                    ("webhook", "Webhook"),
                ],
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=150)),
                ("description", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="group_name_unique",
                        violation_error_message="A group with this name already exists.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="GroupMember",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "group",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="projects.group",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="group_memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("group", "user"), name="group_member_unique")],
            },
        ),
        migrations.CreateModel(
            name="GroupRole",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(10, "Guest"), (20, "Reporter"), (30, "Developer"), (40, "Maintainer"), (50, "Owner")]
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="roles", to="projects.group"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="group_roles",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "group"), name="group_role_unique")],
            },
        ),
    ]
