import django.db.models.deletion
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0002_schema_0_2"),
        ("tracking", "0003_schema_0_2"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "candidate",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="wandb_run",
                        serialize=False,
                        to="tracking.candidate",
                    ),
                ),
                ("name", database.fields.ByteOrderedText(max_length=128, verbose_name="run id")),
                ("entity", models.CharField(blank=True)),
                (
                    "experiment_name",
                    database.fields.ByteOrderedText(
                        help_text="The one that its client goes on using after a rename or a move."
                    ),
                ),
                ("config", models.TextField(default="{}")),
                ("first_params", models.CharField(blank=True, help_text="A hash of those that it was started with.")),
                ("summary", models.TextField(default="{}")),
                ("results", models.TextField(default="{}", help_text="The metrics that came from the summary alone.")),
                ("last_event", models.TextField(default="{}", help_text="The latest of each system figure.")),
                ("history_lines", models.BigIntegerField(default=0)),
                ("event_lines", models.BigIntegerField(default=0)),
                ("console_lines", models.BigIntegerField(default=0)),
                ("last_step", models.BigIntegerField(default=-1)),
                ("last_time", models.BigIntegerField(default=0, help_text="Of its latest line, in milliseconds.")),
                (
                    "origins",
                    models.JSONField(default=list, help_text="From which time on its runtime counts from which other."),
                ),
                (
                    "upload_count",
                    models.BigIntegerField(default=0, help_text="How often it has asked for addresses to upload to."),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OtherValues",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.BigIntegerField()),
                ("timestamp", models.BigIntegerField()),
                ("values", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="other_values",
                        to="wandb_api.run",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "other values",
            },
        ),
        migrations.CreateModel(
            name="ClientId",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=250)),
                (
                    "artifact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="client_ids", to="tracking.artifact"
                    ),
                ),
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
                    "run",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="wandb_api.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", database.fields.ByteOrderedText(max_length=1024)),
                ("number", models.BigIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="wandb_api.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Writer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("client_id", database.fields.ByteOrderedText(max_length=250)),
                ("history_lines", models.BigIntegerField(default=0)),
                ("console_lines", models.BigIntegerField(default=0)),
                (
                    "console_places",
                    models.JSONField(default=list, help_text="Where its latest lines stand among those of all."),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="writers",
                        to="wandb_api.run",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "name"], name="wandb_run_by_name"),
        ),
        migrations.AddConstraint(
            model_name="othervalues",
            constraint=models.UniqueConstraint(fields=("run", "step", "timestamp"), name="wandb_other_values_unique"),
        ),
        migrations.AddConstraint(
            model_name="clientid",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="wandb_client_id_unique"),
        ),
        migrations.AddConstraint(
            model_name="upload",
            constraint=models.UniqueConstraint(fields=("run", "path"), name="wandb_upload_unique"),
        ),
        migrations.AddConstraint(
            model_name="writer",
            constraint=models.UniqueConstraint(fields=("run", "client_id"), name="wandb_writer_unique"),
        ),
    ]
