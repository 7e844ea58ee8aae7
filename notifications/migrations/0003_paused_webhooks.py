from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0002_delivery_attempts"),
    ]

    operations = [
        migrations.AddField(
            model_name="webhook",
            name="is_paused",
            field=models.BooleanField(default=False, help_text="Since a restore. Its deliveries wait."),
        ),
    ]
