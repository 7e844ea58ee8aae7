import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import database.fields
import projects.models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0001_initial"),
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
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=150)),
                ("description", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "provider_group",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="The sign-on provider's group that fills it.",
                        max_length=255,
                    ),
                ),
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
        migrations.AddField(
            model_name="invitation",
            name="address",
            field=models.EmailField(
                blank=True, db_default="", default="", help_text="Where it was mailed to.", max_length=254
            ),
        ),
        migrations.AlterField(
            model_name="change",
            name="action",
            field=models.CharField(choices=projects.models.action_choices, max_length=50),
        ),
        migrations.AlterField(
            model_name="change",
            name="subject_type",
            field=models.CharField(choices=projects.models.subject_choices, max_length=20),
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
                ("is_from_provider", models.BooleanField(db_default=False, default=False, editable=False)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("group", "user"), name="group_member_unique")],
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.CharField()),
                ("subject", models.CharField(max_length=255)),
                (
                    "login",
                    models.CharField(
                        blank=True, help_text="Their name at the provider. It is only shown.", max_length=255
                    ),
                ),
                ("groups", models.JSONField(blank=True, default=list)),
                (
                    "needs_id_token",
                    models.BooleanField(default=False, help_text="Userinfo lacks some of what the ID token says."),
                ),
                (
                    "is_invited",
                    models.BooleanField(
                        default=False, help_text="No rule let them in, but an invitation or an account."
                    ),
                ),
                (
                    "refresh_token",
                    models.TextField(blank=True, editable=False, help_text="Encrypted with the secret key."),
                ),
                (
                    "may_be_spent",
                    models.BooleanField(default=False, help_text="The refresh token was sent, and no answer came."),
                ),
                (
                    "confirmed_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When the provider last vouched for them."
                    ),
                ),
                (
                    "checked_at",
                    models.DateTimeField(default=django.utils.timezone.now, help_text="When it was last asked."),
                ),
                (
                    "pause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("refused", "The provider has ended their sign-in."),
                            ("not_allowed", "The server's rules no longer let them in."),
                        ],
                        max_length=20,
                    ),
                ),
                ("problem", models.TextField(blank=True, help_text="What went wrong when it was last asked.")),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identity",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "identities",
                "constraints": [models.UniqueConstraint(fields=("issuer", "subject"), name="identity_unique")],
            },
        ),
    ]
