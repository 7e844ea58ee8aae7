from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tracking", "0002_move_traces"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="dataset",
            name="dataset_unique",
        ),
        migrations.AddField(
            model_name="dataset",
            name="fingerprint",
            field=models.CharField(
                blank=True,
                help_text="The SHA-256 of the description. Rows from 0.1.0 have none.",
                max_length=64,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="loggedmodelmetric",
            name="is_copy",
            field=models.BooleanField(
                blank=True,
                help_text="Whether the run already had the point, as in log_model. An import cannot tell.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="loggedmodelmetric",
            index=models.Index(fields=["run_id", "step"], name="logged_model_metric_of_run"),
        ),
        migrations.AddConstraint(
            model_name="dataset",
            constraint=models.UniqueConstraint(fields=("experiment", "fingerprint"), name="dataset_unique"),
        ),
    ]
