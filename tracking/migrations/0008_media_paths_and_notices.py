import django.db.models.deletion
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("packages_app", "0002_storage_identity"),
        ("tracking", "0007_index_stored_media"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "level",
                    models.CharField(
                        choices=[("info", "Info"), ("warning", "Warning"), ("error", "Error")], max_length=10
                    ),
                ),
                ("title", models.CharField()),
                ("text", models.TextField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
            ],
        ),
        migrations.CreateModel(
            name="SkippedValue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=300)),
                ("reason", models.CharField()),
                ("step", models.BigIntegerField(blank=True, help_text="Where it was first skipped.", null=True)),
            ],
        ),
        migrations.AddField(
            model_name="candidate",
            name="heartbeat_at",
            field=models.DateTimeField(blank=True, help_text="The last one, if its client sends any.", null=True),
        ),
        migrations.AddField(
            model_name="media",
            name="path",
            field=database.fields.ByteOrderedText(
                blank=True, default="", help_text="The file that it was logged with, by name.", max_length=1024
            ),
        ),
        migrations.AlterField(
            model_name="media",
            name="caption",
            field=models.CharField(blank=True, help_text="Of a text, the text itself."),
        ),
        migrations.AlterField(
            model_name="media",
            name="kind",
            field=database.fields.ByteOrderedText(
                choices=[
                    ("image", "Image"),
                    ("audio", "Audio"),
                    ("video", "Video"),
                    ("html", "HTML"),
                    ("histogram", "Histogram"),
                    ("table", "Table"),
                    ("text", "Text"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="media",
            index=models.Index(
                condition=models.Q(("file", None), ("path__gt", "")),
                fields=["candidate", "path"],
                name="media_awaiting_files",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="candidate",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="tracking.candidate"
            ),
        ),
        migrations.AddField(
            model_name="skippedvalue",
            name="candidate",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="skipped_values",
                to="tracking.candidate",
            ),
        ),
        migrations.AddConstraint(
            model_name="skippedvalue",
            constraint=models.UniqueConstraint(fields=("candidate", "name"), name="skipped_value_unique"),
        ),
    ]
