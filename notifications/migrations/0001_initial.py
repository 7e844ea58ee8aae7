"""Takes these models over from `registry`. Their tables stay as they are."""

import django.db.models.deletion
from django.db import migrations, models

import database.fields
import notifications.models
from database.moves import relabel_content_types


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("registry", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Webhook",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "project",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="webhooks",
                                to="projects.project",
                            ),
                        ),
                        ("eid", models.CharField(default=notifications.models.new_id, verbose_name="webhook id")),
                        ("name", models.CharField()),
                        ("description", models.TextField(blank=True)),
                        ("url", models.CharField(verbose_name="URL")),
                        ("events", models.JSONField(help_text="Such as model_version.created.")),
                        ("secret", models.CharField(blank=True, editable=False)),
                        ("is_active", models.BooleanField(default=True)),
                        (
                            "leased_until",
                            models.DateTimeField(
                                blank=True, help_text="Until then, one process is sending to it.", null=True
                            ),
                        ),
                        ("author", models.CharField(blank=True)),
                        ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                        ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                    ],
                    options={
                        "db_table": "registry_webhook",
                        "constraints": [models.UniqueConstraint(fields=("project", "eid"), name="webhook_id_unique")],
                    },
                ),
                migrations.CreateModel(
                    name="Delivery",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "webhook",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="deliveries",
                                to="notifications.webhook",
                            ),
                        ),
                        ("eid", models.CharField(default=notifications.models.new_id, verbose_name="delivery id")),
                        ("event", models.CharField()),
                        ("body", models.TextField(help_text="The same text is sent at every attempt.")),
                        ("is_test", models.BooleanField(default=False)),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("pending", "Pending"),
                                    ("delivered", "Delivered"),
                                    ("failed", "Failed"),
                                    ("stopped", "Stopped"),
                                ],
                                default="pending",
                            ),
                        ),
                        ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                        ("due_ms", models.BigIntegerField(blank=True, null=True)),
                        ("attempts", models.IntegerField(default=0)),
                        ("attempted_ms", models.BigIntegerField(blank=True, null=True)),
                        ("response_status", models.IntegerField(blank=True, null=True)),
                        ("response_body", models.TextField(blank=True)),
                        ("error", models.TextField(blank=True)),
                    ],
                    options={
                        "verbose_name_plural": "deliveries",
                        "db_table": "registry_delivery",
                        "indexes": [
                            models.Index(fields=["webhook", "id"], name="delivery_log"),
                            models.Index(
                                condition=models.Q(("due_ms__isnull", False)),
                                fields=["webhook", "due_ms", "id"],
                                name="delivery_queue",
                            ),
                        ],
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    models.Q(("due_ms__isnull", False), ("state", "pending")),
                                    models.Q(models.Q(("state", "pending"), _negated=True), ("due_ms", None)),
                                    _connector="OR",
                                ),
                                name="pending_delivery_is_due",
                            )
                        ],
                    },
                ),
            ],
        ),
        relabel_content_types("registry", "notifications", ["webhook", "delivery"]),
    ]
