from django.db import migrations, models

import projects.models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0007_invitation_address"),
    ]

    operations = [
        migrations.AlterField(
            model_name="change",
            name="action",
            field=models.CharField(choices=projects.models.action_choices, max_length=50),
        ),
        migrations.AlterField(
            model_name="change",
            name="subject_type",
            field=models.CharField(choices=projects.models.subject_choices, max_length=20),
        ),
    ]
