import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="A hash of the form's id and address.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("fingerprint", models.CharField(help_text="A keyed hash of what was sent.", max_length=64)),
                (
                    "answer",
                    models.TextField(
                        blank=True, help_text="The response, encrypted. Empty while the first request runs."
                    ),
                ),
                ("updated_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
    ]
