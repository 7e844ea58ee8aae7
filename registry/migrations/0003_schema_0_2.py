import django.db.models.deletion
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0002_move_webhooks"),
        ("tracking", "0003_schema_0_2"),
    ]

    operations = [
        migrations.AddField(
            model_name="releaserequest",
            name="is_rollback",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="model",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.AddField(
            model_name="version",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.AddField(
            model_name="version",
            name="artifact",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="tracking.artifact",
            ),
        ),
        migrations.AddField(
            model_name="protection",
            name="policy",
            field=models.JSONField(blank=True, default=dict, help_text="What it asks beyond one second person."),
        ),
        migrations.AddField(
            model_name="releaserequest",
            name="lapsed",
            field=models.JSONField(blank=True, default=dict, help_text="By user id, why an approval did not count."),
        ),
        migrations.AddField(
            model_name="releaserequest",
            name="policies",
            field=models.JSONField(blank=True, default=dict, help_text="Their policies when it was made, if any."),
        ),
        migrations.AlterField(
            model_name="releaserequest",
            name="status",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("approved", "Approved"),
                    ("rejected", "Rejected"),
                    ("withdrawn", "Withdrawn"),
                    ("outdated", "Outdated"),
                    ("emergency", "Emergency"),
                ],
                default="pending",
                max_length=10,
            ),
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
                            ("rolled_back", "Rolled Back"),
                            ("acknowledged", "Acknowledged"),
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
                (
                    "checks",
                    models.JSONField(blank=True, default=list, help_text="The result of each of the policy's checks."),
                ),
                (
                    "code",
                    models.JSONField(
                        blank=True, help_text="The tags that said which code made each version.", null=True
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
