from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tracking", "0003_own_datasets"),
    ]

    operations = [
        migrations.AddField(
            model_name="candidate",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
        migrations.AddField(
            model_name="loggedmodel",
            name="deleted_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who last put it in the trash."),
        ),
    ]
