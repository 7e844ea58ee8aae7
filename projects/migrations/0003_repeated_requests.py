from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0002_settings_history"),
    ]

    operations = [
        migrations.AlterField(
            model_name="change",
            name="action",
            field=models.CharField(
                choices=[
                    ("model.created", "Model Created"),
                    ("model.described", "Model Described"),
                    ("model.renamed", "Model Renamed"),
                    ("model.deleted", "Model Deleted"),
                    ("model.restored", "Model Restored"),
                    ("model.purged", "Model Purged"),
                    ("model_tag.set", "Model Tag Set"),
                    ("model_tag.deleted", "Model Tag Deleted"),
                    ("version.created", "Version Created"),
                    ("version.described", "Version Described"),
                    ("version.locked", "Version Locked"),
                    ("version.deleted", "Version Deleted"),
                    ("version.restored", "Version Restored"),
                    ("version.purged", "Version Purged"),
                    ("version_tag.set", "Version Tag Set"),
                    ("version_tag.deleted", "Version Tag Deleted"),
                    ("alias.set", "Alias Set"),
                    ("alias.deleted", "Alias Deleted"),
                    ("stage.set", "Stage Set"),
                    ("protection.set", "Protection Set"),
                    ("protection.lifted", "Protection Lifted"),
                    ("request.created", "Request Created"),
                    ("request.repeated", "Request Repeated"),
                    ("request.approved", "Request Approved"),
                    ("request.rejected", "Request Rejected"),
                    ("request.withdrawn", "Request Withdrawn"),
                    ("request.outdated", "Request Outdated"),
                    ("member.added", "Member Added"),
                    ("member.changed", "Member Changed"),
                    ("member.removed", "Member Removed"),
                    ("member.deactivated", "Member Deactivated"),
                    ("member.reactivated", "Member Reactivated"),
                    ("token.created", "Token Created"),
                    ("token.revoked", "Token Revoked"),
                    ("invitation.created", "Invitation Created"),
                    ("invitation.revoked", "Invitation Revoked"),
                    ("project.moved", "Project Moved"),
                    ("project.described", "Project Described"),
                    ("visibility.set", "Visibility Set"),
                    ("feature.set", "Feature Set"),
                    ("webhook.created", "Webhook Created"),
                    ("webhook.changed", "Webhook Changed"),
                    ("webhook.deleted", "Webhook Deleted"),
                ],
                max_length=50,
            ),
        ),
    ]
