import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import database.indexes


def store_uncompressed(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Keep PostgreSQL from trying to compress what is noise, or compressed already."""
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE tracking_metricframe ALTER data SET STORAGE EXTERNAL")
        editor.execute("ALTER TABLE tracking_metricchunk ALTER data SET STORAGE EXTERNAL")


def forget_landmarks_and_counts(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A series counts the points in its chunks. `tracking.series.conversion` moves them there."""
    editor.execute("UPDATE tracking_metricseries SET count = 0")
    apps.get_model("contenttypes", "ContentType").objects.filter(app_label="tracking", model="metriclandmark").delete()
    if editor.connection.vendor == "postgresql":
        # It alters no table whose rows still await a deferred check.
        editor.connection.check_constraints()


def point_range() -> list[tuple[str, models.Field]]:
    return [
        ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
        ("size", models.IntegerField(verbose_name="points")),
        *((name, models.BigIntegerField()) for name in ("first_step", "last_step", "first_time", "last_time")),
    ]


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("contenttypes", "0002_remove_content_type_name"),
        ("tracking", "0004_deleted_by"),
    ]

    operations = [
        migrations.DeleteModel(name="MetricLandmark"),
        migrations.RemoveIndex(model_name="metricseries", name="metric_series_search"),
        migrations.RunPython(forget_landmarks_and_counts),
        migrations.AddField(
            model_name="metricseries", name="may_repeat_steps", field=models.BooleanField(db_default=False)
        ),
        migrations.AddField(
            model_name="metricseries",
            name="may_go_back",
            field=models.BooleanField(db_default=False, help_text="A later point may have a lower step."),
        ),
        migrations.AddIndex(
            model_name="metricseries",
            index=models.Index(
                fields=["key", "candidate"], condition=models.Q(may_go_back=True), name="metrics_that_go_back"
            ),
        ),
        migrations.AddIndex(
            model_name="metricseries",
            index=database.indexes.SearchIndex(
                *map(models.F, ["key", "is_nan", "value", "minimum", "maximum", "candidate"]), name="metric_search"
            ),
        ),
        migrations.AlterField(
            model_name="metricpoint",
            name="series",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tracking.metricseries",
            ),
        ),
        migrations.CreateModel(
            name="MetricFrame",
            fields=[
                *point_range(),
                (
                    "candidate",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="frames",
                        to="tracking.candidate",
                    ),
                ),
                ("layout", models.BigIntegerField(help_text="A hash of its keys.")),
                ("data", models.BinaryField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["candidate", "layout", "last_step", "last_time", "size"], name="metric_frames")
                ]
            },
        ),
        migrations.CreateModel(
            name="MetricChunk",
            fields=[
                *point_range(),
                (
                    "series",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="tracking.metricseries",
                    ),
                ),
                ("non_finite", models.IntegerField()),
                ("mean", models.FloatField()),
                ("minimum", models.FloatField()),
                ("maximum", models.FloatField()),
                ("blocks", models.BinaryField(blank=True)),
                ("data", models.BinaryField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=[
                            *("series", "size", "first_step", "last_step", "first_time", "last_time"),
                            *("non_finite", "mean", "minimum", "maximum"),
                        ],
                        name="metric_chunks",
                    )
                ]
            },
        ),
        migrations.RunPython(store_uncompressed),
        migrations.AddIndex(
            model_name="candidate",
            index=models.Index(
                fields=["experiment", "deleted_at", "status", "last_activity_at"], name="candidate_counts"
            ),
        ),
    ]
