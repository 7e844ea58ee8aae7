import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0008_history_choices"),
    ]

    operations = [
        migrations.AddField(
            model_name="group",
            name="provider_group",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="The sign-on provider's group that fills it.",
                max_length=255,
            ),
        ),
        migrations.AddField(
            model_name="groupmember",
            name="is_from_provider",
            field=models.BooleanField(db_default=False, default=False, editable=False),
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
