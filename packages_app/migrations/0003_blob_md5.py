from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("packages_app", "0002_storage_identity"),
    ]

    operations = [
        migrations.AddField(
            model_name="blob",
            name="md5",
            field=models.CharField(
                blank=True,
                help_text="Only of uploads from a client that goes by it.",
                max_length=32,
                null=True,
                verbose_name="MD5",
            ),
        ),
        migrations.AddIndex(
            model_name="blob",
            index=models.Index(condition=models.Q(("md5__isnull", False)), fields=["md5"], name="blob_by_md5"),
        ),
    ]
