import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0001_initial"),
        ("traces", "0002_schema_0_2"),
    ]

    operations = [
        migrations.AddField(
            model_name="origin",
            name="dataset",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="origins",
                to="traces.evaluationdataset",
            ),
        ),
        migrations.AddField(
            model_name="origin",
            name="label_schema",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="origins",
                to="traces.labelschema",
            ),
        ),
        migrations.AddField(
            model_name="origin",
            name="scorer",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="origins",
                to="traces.scorerversion",
            ),
        ),
        migrations.AlterField(
            model_name="origin",
            name="kind",
            field=models.CharField(
                choices=[
                    ("experiment", "Experiment"),
                    ("candidate", "Candidate"),
                    ("logged_model", "Logged Model"),
                    ("model", "Model"),
                    ("version", "Version"),
                    ("trace", "Trace"),
                    ("webhook", "Webhook"),
                    ("dataset", "Dataset"),
                    ("scorer", "Scorer"),
                    ("label_schema", "Label Schema"),
                ],
                max_length=12,
            ),
        ),
    ]
