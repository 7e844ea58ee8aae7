import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

import database.fields


def mark_waiting_rollbacks(apps: Apps, schema_editor: object) -> None:
    """0.1.0 marked a request for a rollback only by this comment."""
    requests = apps.get_model("registry", "ReleaseRequest").objects
    requests.filter(status="pending", kind="alias", comment="A rollback.").update(is_rollback=True)


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0002_move_webhooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="releaserequest",
            name="is_rollback",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="RequestEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("asked", "Asked"),
                            ("asked_again", "Asked Again"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=20,
                    ),
                ),
                ("author", models.CharField(blank=True)),
                ("user_id", models.BigIntegerField(blank=True, null=True)),
                ("token_id", models.BigIntegerField(blank=True, null=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("comment", models.TextField(blank=True)),
                (
                    "evidence",
                    models.JSONField(blank=True, help_text="The figures, verdicts, tags and digests.", null=True),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="registry.releaserequest"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.RunPython(mark_waiting_rollbacks, migrations.RunPython.noop),
    ]
