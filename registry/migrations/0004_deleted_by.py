from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0003_request_events"),
    ]

    operations = [
        migrations.AddField(
            model_name="model",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.AddField(
            model_name="version",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
    ]
