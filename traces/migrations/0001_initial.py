"""Takes these models over from `tracking`. Their tables stay as they are."""

import django.db.models.deletion
from django.db import migrations, models

import database.fields
from database.moves import relabel_content_types


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("tracking", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Trace",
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
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="traces",
                                to="projects.project",
                            ),
                        ),
                        (
                            "experiment",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="traces",
                                to="tracking.experiment",
                            ),
                        ),
                        ("eid", database.fields.ByteOrderedText(max_length=100, verbose_name="trace id")),
                        (
                            "name",
                            database.fields.ByteOrderedText(
                                blank=True, help_text="A copy of the tag mlflow.traceName."
                            ),
                        ),
                        (
                            "state",
                            database.fields.ByteOrderedText(
                                choices=[
                                    ("STATE_UNSPECIFIED", "STATE_UNSPECIFIED"),
                                    ("OK", "OK"),
                                    ("ERROR", "ERROR"),
                                    ("IN_PROGRESS", "IN_PROGRESS"),
                                ],
                                default="IN_PROGRESS",
                                max_length=30,
                            ),
                        ),
                        (
                            "start_ms",
                            models.BigIntegerField(help_text="Milliseconds since 1970, by the client's clock."),
                        ),
                        ("duration_ms", models.BigIntegerField(blank=True, null=True)),
                        ("client_request_id", database.fields.ByteOrderedText(blank=True)),
                        ("request_preview", models.TextField(blank=True)),
                        ("response_preview", models.TextField(blank=True)),
                        (
                            "has_info",
                            models.BooleanField(
                                default=False, help_text="Until its info comes, its times follow its spans."
                            ),
                        ),
                        ("span_count", models.IntegerField(default=0)),
                        (
                            "package",
                            models.OneToOneField(
                                blank=True,
                                help_text="Its attachments.",
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="trace",
                                to="packages_app.package",
                            ),
                        ),
                        ("author", models.CharField(blank=True)),
                        (
                            "updated_ms",
                            models.BigIntegerField(
                                default=database.fields.now_ms, help_text="When its info or a span last arrived."
                            ),
                        ),
                    ],
                    options={
                        "db_table": "tracking_trace",
                        "indexes": [models.Index(fields=["experiment", "-start_ms", "eid"], name="trace_newest_first")],
                        "constraints": [models.UniqueConstraint(fields=("project", "eid"), name="trace_eid_unique")],
                    },
                ),
                migrations.CreateModel(
                    name="TraceTag",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("key", database.fields.ByteOrderedText(max_length=250)),
                        ("value", database.fields.ByteOrderedText(blank=True)),
                        (
                            "owner",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="tags",
                                to="traces.trace",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "tracking_tracetag",
                        "ordering": ["key"],
                        "indexes": [
                            models.Index(
                                models.F("key"),
                                database.fields.Head("value"),
                                models.F("owner"),
                                name="trace_tag_search",
                            )
                        ],
                        "constraints": [models.UniqueConstraint(fields=("owner", "key"), name="tracetag_unique")],
                    },
                ),
                migrations.CreateModel(
                    name="TraceMetadata",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("key", database.fields.ByteOrderedText(max_length=250)),
                        ("value", database.fields.ByteOrderedText(blank=True)),
                        (
                            "owner",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="metadata",
                                to="traces.trace",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name_plural": "trace metadata",
                        "db_table": "tracking_tracemetadata",
                        "ordering": ["key"],
                        "indexes": [
                            models.Index(
                                models.F("key"),
                                database.fields.Head("value"),
                                models.F("owner"),
                                name="trace_metadata_search",
                            )
                        ],
                        "constraints": [models.UniqueConstraint(fields=("owner", "key"), name="tracemetadata_unique")],
                    },
                ),
                migrations.CreateModel(
                    name="TraceLink",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "trace",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="links",
                                to="traces.trace",
                            ),
                        ),
                        ("kind", models.CharField(choices=[("run", "Run"), ("prompt", "Prompt")], max_length=30)),
                        (
                            "target",
                            database.fields.ByteOrderedText(
                                help_text="A run id, or a prompt's name/version.", max_length=500
                            ),
                        ),
                    ],
                    options={
                        "db_table": "tracking_tracelink",
                        "indexes": [models.Index(fields=["target", "kind", "trace"], name="trace_link_search")],
                        "constraints": [
                            models.UniqueConstraint(fields=("trace", "kind", "target"), name="trace_link_unique")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Span",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "trace",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="spans",
                                to="traces.trace",
                            ),
                        ),
                        ("eid", database.fields.ByteOrderedText(max_length=16, verbose_name="span id")),
                        (
                            "parent_eid",
                            models.CharField(
                                blank=True,
                                help_text="It may never arrive.",
                                max_length=16,
                                verbose_name="parent's span id",
                            ),
                        ),
                        ("name", database.fields.ByteOrderedText(blank=True)),
                        ("type", database.fields.ByteOrderedText(help_text="A copy of the attribute mlflow.spanType.")),
                        (
                            "kind",
                            models.CharField(
                                choices=[
                                    ("UNSPECIFIED", "UNSPECIFIED"),
                                    ("INTERNAL", "INTERNAL"),
                                    ("SERVER", "SERVER"),
                                    ("CLIENT", "CLIENT"),
                                    ("PRODUCER", "PRODUCER"),
                                    ("CONSUMER", "CONSUMER"),
                                ],
                                max_length=30,
                            ),
                        ),
                        (
                            "status",
                            database.fields.ByteOrderedText(
                                choices=[("UNSET", "UNSET"), ("OK", "OK"), ("ERROR", "ERROR")], max_length=30
                            ),
                        ),
                        ("status_message", database.fields.ByteOrderedText(blank=True)),
                        ("start_ns", models.BigIntegerField()),
                        ("end_ns", models.BigIntegerField(blank=True, null=True)),
                        ("events", database.fields.ByteOrderedText(blank=True, help_text="JSON, if it has any.")),
                        ("links", models.TextField(blank=True, help_text="JSON, if it has any.")),
                    ],
                    options={
                        "db_table": "tracking_span",
                        "constraints": [models.UniqueConstraint(fields=("trace", "eid"), name="span_eid_unique")],
                    },
                ),
                migrations.CreateModel(
                    name="SpanAttribute",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("key", database.fields.ByteOrderedText(max_length=250)),
                        ("value", database.fields.ByteOrderedText(blank=True)),
                        (
                            "owner",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="attributes",
                                to="traces.span",
                            ),
                        ),
                        (
                            "is_json",
                            models.BooleanField(
                                help_text="Otherwise the value is this very text.", verbose_name="is JSON"
                            ),
                        ),
                    ],
                    options={
                        "db_table": "tracking_spanattribute",
                        "ordering": ["key"],
                        "constraints": [models.UniqueConstraint(fields=("owner", "key"), name="spanattribute_unique")],
                    },
                ),
                migrations.CreateModel(
                    name="Assessment",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "trace",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="assessments",
                                to="traces.trace",
                            ),
                        ),
                        ("eid", models.CharField(max_length=100, verbose_name="assessment id")),
                        ("name", database.fields.ByteOrderedText(max_length=250)),
                        (
                            "kind",
                            models.CharField(
                                choices=[("feedback", "Feedback"), ("expectation", "Expectation"), ("issue", "Issue")],
                                max_length=30,
                            ),
                        ),
                        ("text", database.fields.ByteOrderedText(blank=True, help_text="The value.")),
                        (
                            "is_json",
                            models.BooleanField(
                                help_text="Otherwise the value is this very text.", verbose_name="is JSON"
                            ),
                        ),
                        ("number", models.FloatField(blank=True, help_text="The value, if it is a number.", null=True)),
                        ("error", models.JSONField(blank=True, null=True)),
                        ("rationale", models.TextField(blank=True)),
                        (
                            "source_type",
                            models.CharField(
                                choices=[
                                    ("SOURCE_TYPE_UNSPECIFIED", "SOURCE_TYPE_UNSPECIFIED"),
                                    ("HUMAN", "HUMAN"),
                                    ("LLM_JUDGE", "LLM_JUDGE"),
                                    ("CODE", "CODE"),
                                ],
                                max_length=30,
                            ),
                        ),
                        ("source_id", models.CharField(blank=True)),
                        ("span_eid", models.CharField(blank=True, verbose_name="span id")),
                        (
                            "run_id",
                            models.CharField(
                                blank=True, help_text="A copy of the metadata that names the run that assessed."
                            ),
                        ),
                        (
                            "session",
                            database.fields.ByteOrderedText(
                                blank=True, help_text="A copy of the metadata that makes it about a whole session."
                            ),
                        ),
                        ("metadata", models.JSONField(blank=True, default=dict)),
                        (
                            "overrides",
                            models.CharField(blank=True, help_text="The id of the assessment that this one replaces."),
                        ),
                        ("is_valid", models.BooleanField(default=True, help_text="Not while another overrides it.")),
                        ("author", models.CharField(blank=True)),
                        ("created_ms", models.BigIntegerField(default=database.fields.now_ms)),
                        ("updated_ms", models.BigIntegerField(default=database.fields.now_ms)),
                    ],
                    options={
                        "db_table": "tracking_assessment",
                        "indexes": [
                            models.Index(
                                condition=models.Q(("session", ""), _negated=True),
                                fields=["session"],
                                name="assessment_of_session",
                            )
                        ],
                        "constraints": [
                            models.UniqueConstraint(fields=("trace", "eid"), name="assessment_eid_unique"),
                            models.CheckConstraint(
                                condition=models.Q(("overrides", models.F("eid")), _negated=True),
                                name="assessment_overrides_another",
                            ),
                        ],
                    },
                ),
            ],
        ),
        relabel_content_types(
            "tracking",
            "traces",
            ["trace", "tracetag", "tracemetadata", "tracelink", "span", "spanattribute", "assessment"],
        ),
    ]
