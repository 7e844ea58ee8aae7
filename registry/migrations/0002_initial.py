import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("packages_app", "0001_initial"),
        ("projects", "0001_initial"),
        ("registry", "0001_initial"),
        ("tracking", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="model",
            name="default_experiment",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="model",
                to="tracking.experiment",
            ),
        ),
        migrations.AddField(
            model_name="model",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="models", to="projects.project"
            ),
        ),
        migrations.AddField(
            model_name="alias",
            name="model",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="aliases", to="registry.model"
            ),
        ),
        migrations.AddField(
            model_name="modeltag",
            name="owner",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="tags", to="registry.model"
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="candidate",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="tracking.candidate",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="logged_model",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="tracking.loggedmodel",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="model",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="registry.model",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="package",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="model_version",
                to="packages_app.package",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="projects.project",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="source_candidate",
            field=models.ForeignKey(
                blank=True,
                help_text="The candidate among whose files `source_path` is. Without one, it is among the logged model's.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions_of_files",
                to="tracking.candidate",
            ),
        ),
        migrations.AddField(
            model_name="alias",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="aliases", to="registry.version"
            ),
        ),
        migrations.AddField(
            model_name="versiontag",
            name="owner",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="tags", to="registry.version"
            ),
        ),
        migrations.AddConstraint(
            model_name="model",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None)), fields=("project", "name"), name="model_name_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="modeltag",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="modeltag_unique"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("model", "number"), name="version_number_unique"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("project", "public_id"), name="version_id_unique"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                condition=models.Q(("semver", ""), _negated=True),
                fields=("model", "semver"),
                name="version_semver_unique",
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("locked_at", None), ("package", None)),
                    models.Q(("locked_at__isnull", False), ("package__isnull", False)),
                    _connector="OR",
                ),
                name="locked_version_has_a_package",
            ),
        ),
        migrations.AddConstraint(
            model_name="alias",
            constraint=models.UniqueConstraint(fields=("model", "name"), name="alias_unique"),
        ),
        migrations.AddConstraint(
            model_name="versiontag",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="versiontag_unique"),
        ),
    ]
