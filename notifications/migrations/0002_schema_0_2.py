import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import database.fields
import notifications.models.webhooks


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0001_initial"),
        ("projects", "0002_schema_0_2"),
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
        migrations.AddField(
            model_name="webhook",
            name="is_paused",
            field=models.BooleanField(default=False, help_text="Since a restore. Its deliveries wait."),
        ),
        migrations.AddField(
            model_name="webhook",
            name="is_chat",
            field=models.BooleanField(db_default=False, default=False, help_text="It is sent text, as Slack takes it."),
        ),
        migrations.AddField(
            model_name="webhook",
            name="topics",
            field=models.JSONField(blank=True, db_default=[], default=list, help_text="Such as run.failed."),
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("run.failed", "A run failed"),
                            ("run.died", "A run seems to have died"),
                            ("run.nan", "A run's loss went NaN"),
                            ("run.alerted", "A run raised an alert"),
                            ("run.finished", "A run finished"),
                            ("release.emergency", "A release was rolled back in an emergency"),
                            ("release.waits", "A release waits for review"),
                            ("release.decided", "A release was decided"),
                        ],
                        help_text="The most pressing of those that it has.",
                        max_length=30,
                    ),
                ),
                ("title", models.CharField()),
                ("lines", models.JSONField(blank=True, default=list)),
                (
                    "page",
                    models.CharField(
                        help_text="What follows the project's path and /-/, so that the project can move."
                    ),
                ),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("is_read", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="inbox",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mail",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("eid", models.CharField(default=notifications.models.webhooks.new_id, verbose_name="mail id")),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                (
                    "due_ms",
                    models.BigIntegerField(blank=True, help_text="None once it is sent or given up.", null=True),
                ),
                ("attempts", models.IntegerField(default=0)),
                ("error", models.TextField(blank=True, help_text="Of the last attempt.")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="mails", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mail",
                        to="notifications.message",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Preference",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("run.failed", "A run failed"),
                            ("run.died", "A run seems to have died"),
                            ("run.nan", "A run's loss went NaN"),
                            ("run.alerted", "A run raised an alert"),
                            ("run.finished", "A run finished"),
                            ("release.emergency", "A release was rolled back in an emergency"),
                            ("release.waits", "A release waits for review"),
                            ("release.decided", "A release was decided"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "channel",
                    models.PositiveSmallIntegerField(choices=[(0, "Nothing"), (1, "Inbox"), (2, "Inbox and mail")]),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="preferences",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="watches",
                        to="projects.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="watches", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "watches",
            },
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["user", "is_read"], name="inbox"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["project", "page"], name="messages_by_page"),
        ),
        migrations.AddIndex(
            model_name="mail",
            index=models.Index(
                condition=models.Q(("due_ms__isnull", False)), fields=["due_ms", "id"], name="mail_queue"
            ),
        ),
        migrations.AddConstraint(
            model_name="preference",
            constraint=models.UniqueConstraint(fields=("user", "topic"), name="preference_unique"),
        ),
        migrations.AddConstraint(
            model_name="watch",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="watch_unique"),
        ),
    ]
