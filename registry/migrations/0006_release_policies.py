from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0005_version_artifact"),
    ]

    operations = [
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
        migrations.AddField(
            model_name="requestevent",
            name="checks",
            field=models.JSONField(blank=True, default=list, help_text="The result of each of the policy's checks."),
        ),
        migrations.AddField(
            model_name="requestevent",
            name="code",
            field=models.JSONField(blank=True, help_text="The tags that said which code made each version.", null=True),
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
        migrations.AlterField(
            model_name="requestevent",
            name="kind",
            field=models.CharField(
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
    ]
