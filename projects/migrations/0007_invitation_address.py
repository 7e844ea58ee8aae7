from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0006_release_policy_actions"),
    ]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="address",
            field=models.EmailField(
                blank=True, db_default="", default="", help_text="Where it was mailed to.", max_length=254
            ),
        ),
    ]
