from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tracking", "0010_watching"),
    ]

    operations = [
        migrations.AddField(
            model_name="artifact",
            name="draft_refusal",
            field=models.TextField(blank=True, db_default="", default="", help_text="Why a file of it was not stored."),
        ),
        migrations.AddField(
            model_name="candidate",
            name="restored_at",
            field=models.DateTimeField(blank=True, help_text="Retention rules count its age from then.", null=True),
        ),
        migrations.AddField(
            model_name="experiment",
            name="restored_at",
            field=models.DateTimeField(blank=True, help_text="Retention rules count its age from then.", null=True),
        ),
    ]
