import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import database.fields


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0002_schema_0_2"),
        ("traces", "0001_initial"),
        ("tracking", "0003_schema_0_2"),
    ]

    operations = [
        migrations.CreateModel(
            name="Score",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", database.fields.ByteOrderedText(max_length=250)),
                ("run_id", database.fields.ByteOrderedText(blank=True, help_text="The evaluation that it counts in.")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pass", "Pass"),
                            ("fail", "Fail"),
                            ("number", "Number"),
                            ("text", "Text"),
                            ("error", "Error"),
                        ],
                        max_length=10,
                    ),
                ),
                ("value", models.FloatField(blank=True, help_text="A pass is 1, and a failure 0.", null=True)),
                (
                    "text",
                    database.fields.ByteOrderedText(
                        blank=True, help_text="The start of a value that is only text.", max_length=100
                    ),
                ),
                ("parts", models.IntegerField(default=1, help_text="Of how many spans or documents it is the mean.")),
                (
                    "is_corrected",
                    models.BooleanField(default=False, help_text="It replaces a value that was given before."),
                ),
                (
                    "is_current",
                    models.BooleanField(default=True, help_text="It counts where no one evaluation is asked for."),
                ),
                (
                    "assessment",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="Its source.",
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="traces.assessment",
                    ),
                ),
                (
                    "trace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_current", True)),
                        fields=["name", "outcome", "value", "text", "trace"],
                        name="score_search",
                    ),
                    models.Index(fields=["run_id", "trace"], name="score_of_evaluation"),
                ],
                "constraints": [models.UniqueConstraint(fields=("trace", "name", "run_id"), name="score_unique")],
            },
        ),
        migrations.CreateModel(
            name="Repricing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "model_names",
                    models.JSONField(blank=True, help_text="Whose prices changed. Empty stands for all.", null=True),
                ),
                (
                    "below",
                    models.BigIntegerField(blank=True, help_text="The key of the last trace that is done.", null=True),
                ),
                (
                    "updated_ms",
                    models.BigIntegerField(default=database.fields.now_ms, help_text="When it last had its turn."),
                ),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", database.fields.ByteOrderedText(help_text="In lower case.", max_length=250)),
                (
                    "provider",
                    database.fields.ByteOrderedText(
                        blank=True, help_text="In lower case. Empty stands for any.", max_length=250
                    ),
                ),
                ("input", models.FloatField()),
                ("output", models.FloatField()),
                (
                    "cache_read",
                    models.FloatField(blank=True, help_text="If empty, it is the price of input.", null=True),
                ),
                (
                    "cache_write",
                    models.FloatField(blank=True, help_text="If empty, it is the price of input.", null=True),
                ),
                ("author", models.CharField(blank=True, help_text="Who last set it.")),
                ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prices",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "model", "provider"), name="price_unique"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("input__gte", 0),
                            ("output__gte", 0),
                            models.Q(("cache_read__lt", 0), _negated=True),
                            models.Q(("cache_write__lt", 0), _negated=True),
                        ),
                        name="price_not_negative",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Walk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "question",
                    database.fields.ByteOrderedText(
                        help_text="The name of the feedback that the keys give.", max_length=250
                    ),
                ),
                (
                    "trace_ids",
                    models.JSONField(help_text="Primary keys, in order. A trace may have been deleted since."),
                ),
                ("left_out", models.IntegerField(default=0, help_text="How many more the list had than a walk holds.")),
                ("list_path", models.TextField(help_text="The list's address after /-/ml/, with its query string.")),
                ("run_id", models.CharField(blank=True, help_text="The evaluation whose scores are corrected.")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("width", models.IntegerField(choices=[(3600000, "hour"), (86400000, "day")])),
                ("start_ms", models.BigIntegerField()),
                ("figures", models.TextField(help_text="JSON.")),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trace_rollups",
                        to="tracking.experiment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("experiment", "start_ms", "width"), name="rollup_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="StaleHour",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start_ms", models.BigIntegerField()),
                ("marked_ms", models.BigIntegerField(default=database.fields.now_ms)),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stale_hours",
                        to="tracking.experiment",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["experiment", "start_ms", "marked_ms"], name="stale_hour_search")],
            },
        ),
        migrations.CreateModel(
            name="EvaluationDataset",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.CharField(blank=True, help_text="The user or project token that made it.")),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("deleted_at", models.DateTimeField(blank=True, help_text="When it went to the trash.", null=True)),
                (
                    "deleted_by",
                    models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
                ),
                ("eid", database.fields.ByteOrderedText(max_length=100, verbose_name="dataset id")),
                ("name", database.fields.ByteOrderedText(max_length=500)),
                (
                    "last_number",
                    models.IntegerField(
                        default=0, help_text="The number of its latest version.", verbose_name="version"
                    ),
                ),
                ("digest", models.CharField(help_text="A copy of that version's.")),
                ("record_count", models.IntegerField(default=0, help_text="A copy of that version's.")),
                (
                    "schema",
                    models.TextField(blank=True, help_text="JSON: the type of each field that a record has had."),
                ),
                (
                    "created_by",
                    database.fields.ByteOrderedText(blank=True, help_text="The client's login, or else the author."),
                ),
                ("updated_by", database.fields.ByteOrderedText(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluation_datasets",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DatasetVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("digest", models.CharField(help_text="The same for the same records, in whatever order.")),
                ("record_count", models.IntegerField(default=0)),
                ("added", models.IntegerField(default=0)),
                ("changed", models.IntegerField(default=0)),
                ("removed", models.IntegerField(default=0)),
                ("author", models.CharField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                (
                    "is_pruned",
                    models.BooleanField(default=False, help_text="Then gc has removed the records that only it had."),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="traces.evaluationdataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DatasetTag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", database.fields.ByteOrderedText(max_length=250)),
                ("value", database.fields.ByteOrderedText(blank=True)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tags",
                        to="traces.evaluationdataset",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="DatasetRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("eid", models.CharField(max_length=100, verbose_name="record id")),
                ("position", models.BigIntegerField(help_text="Its place in the dataset, which edits keep.")),
                ("added_in", models.IntegerField(help_text="The first version that has it.")),
                (
                    "removed_in",
                    models.IntegerField(blank=True, help_text="The first version that lacks it.", null=True),
                ),
                ("inputs_hash", models.CharField(max_length=64)),
                ("content_hash", models.CharField(max_length=64)),
                ("created_by", models.CharField(blank=True)),
                ("updated_by", models.CharField(blank=True)),
                ("created_ms", models.BigIntegerField()),
                ("updated_ms", models.BigIntegerField()),
                ("source", models.TextField()),
                ("tags", database.fields.ByteOrderedText()),
                ("expectations", database.fields.ByteOrderedText()),
                ("inputs", database.fields.ByteOrderedText()),
                ("outputs", database.fields.ByteOrderedText()),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="records",
                        to="traces.evaluationdataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DatasetExperiment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "experiment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dataset_links",
                        to="tracking.experiment",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="experiment_links",
                        to="traces.evaluationdataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LabelSchema",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("eid", database.fields.ByteOrderedText(db_index=True, max_length=100, verbose_name="schema id")),
                ("name", database.fields.ByteOrderedText(max_length=250)),
                (
                    "kind",
                    models.CharField(choices=[("feedback", "Feedback"), ("expectation", "Expectation")], max_length=30),
                ),
                ("instruction", models.TextField(blank=True)),
                ("enable_comment", models.BooleanField(default=False)),
                ("input_type", models.CharField(help_text="pass_fail, categorical, numeric or text.", max_length=30)),
                (
                    "input_settings",
                    models.JSONField(blank=True, default=dict, help_text="Its labels, options, bounds or length."),
                ),
                ("author", models.CharField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="label_schemas",
                        to="tracking.experiment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scorer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("eid", models.CharField(max_length=100, verbose_name="scorer id")),
                ("name", database.fields.ByteOrderedText(max_length=256)),
                ("last_number", models.IntegerField(default=0, help_text="The highest version that it has had.")),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scorers",
                        to="tracking.experiment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ScorerVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("author", models.CharField(blank=True)),
                ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                ("definition", models.TextField(help_text="The JSON that the client sent.")),
                (
                    "scorer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="traces.scorer",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DatasetRead",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reader", models.CharField()),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reads",
                        to="traces.datasetversion",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("version", "reader"), name="dataset_read_unique")],
            },
        ),
        migrations.CreateModel(
            name="DatasetEvaluation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "is_certain",
                    models.BooleanField(help_text="Otherwise it is one of the versions that the client may have held."),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dataset_evaluations",
                        to="tracking.candidate",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="traces.datasetversion",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("candidate", "version"), name="dataset_evaluation_unique")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="evaluationdataset",
            constraint=models.UniqueConstraint(fields=("project", "eid"), name="evaluation_dataset_unique"),
        ),
        migrations.AddConstraint(
            model_name="datasetversion",
            constraint=models.UniqueConstraint(fields=("dataset", "number"), name="dataset_version_unique"),
        ),
        migrations.AddConstraint(
            model_name="datasettag",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="datasettag_unique"),
        ),
        migrations.AddIndex(
            model_name="datasetrecord",
            index=models.Index(fields=["dataset", "position", "added_in", "removed_in"], name="dataset_record_order"),
        ),
        migrations.AddConstraint(
            model_name="datasetrecord",
            constraint=models.UniqueConstraint(fields=("dataset", "eid", "added_in"), name="dataset_record_unique"),
        ),
        migrations.AddConstraint(
            model_name="datasetrecord",
            constraint=models.UniqueConstraint(
                condition=models.Q(("removed_in", None)),
                fields=("dataset", "inputs_hash"),
                name="dataset_record_inputs_unique",
            ),
        ),
        migrations.AddConstraint(
            model_name="datasetrecord",
            constraint=models.CheckConstraint(
                condition=models.Q(("removed_in", None), ("removed_in__gt", models.F("added_in")), _connector="OR"),
                name="dataset_record_range",
            ),
        ),
        migrations.AddConstraint(
            model_name="datasetexperiment",
            constraint=models.UniqueConstraint(fields=("dataset", "experiment"), name="dataset_experiment_unique"),
        ),
        migrations.AddConstraint(
            model_name="labelschema",
            constraint=models.UniqueConstraint(fields=("experiment", "name"), name="label_schema_unique"),
        ),
        migrations.AddConstraint(
            model_name="scorer",
            constraint=models.UniqueConstraint(fields=("experiment", "name"), name="scorer_unique"),
        ),
        migrations.AddConstraint(
            model_name="scorerversion",
            constraint=models.UniqueConstraint(fields=("scorer", "number"), name="scorer_version_unique"),
        ),
    ]
