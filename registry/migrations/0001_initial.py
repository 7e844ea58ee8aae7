from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Alias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=255)),
            ],
            options={
                "verbose_name_plural": "aliases",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Model",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=256)),
                ("description", models.TextField(blank=True)),
                ("is_prompt", models.BooleanField(default=False)),
                ("last_number", models.BigIntegerField(default=0, help_text="Version numbers are never used twice.")),
                (
                    "purged_labels",
                    models.JSONField(blank=True, default=list, help_text="Nor are the semvers of purged versions."),
                ),
                ("author", models.CharField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ModelTag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", database.fields.ByteOrderedText(max_length=250)),
                ("value", database.fields.ByteOrderedText(blank=True)),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField(help_text="MLflow's version. It counts per model.")),
                (
                    "public_id",
                    models.BigIntegerField(
                        help_text="The id in URLs. It counts per project.", verbose_name="version id"
                    ),
                ),
                ("semver", database.fields.ByteOrderedText(blank=True, max_length=255)),
                ("description", models.TextField(blank=True)),
                (
                    "stage",
                    database.fields.ByteOrderedText(
                        choices=[
                            ("None", "None"),
                            ("Staging", "Staging"),
                            ("Production", "Production"),
                            ("Archived", "Archived"),
                        ],
                        default="None",
                        max_length=10,
                    ),
                ),
                ("run_link", models.CharField(blank=True)),
                ("source", database.fields.ByteOrderedText()),
                ("run_id", database.fields.ByteOrderedText(blank=True)),
                ("logged_model_eid", database.fields.ByteOrderedText(blank=True, verbose_name="logged model id")),
                ("source_path", models.CharField(blank=True)),
                (
                    "outside_uri",
                    models.CharField(blank=True, help_text="Where the files are, if this server does not keep them."),
                ),
                ("locked_at", models.DateTimeField(blank=True, null=True)),
                ("author", models.CharField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="VersionTag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", database.fields.ByteOrderedText(max_length=250)),
                ("value", database.fields.ByteOrderedText(blank=True)),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
    ]
