"""A migration's step for models that have moved to another app, and kept their tables."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def relabel_content_types(old_app: str, new_app: str, model_names: list[str]) -> migrations.RunPython:
    """Return the operation that keeps the models' permissions and admin log."""

    def relabel(source: str, target: str, apps: Apps) -> None:
        content_types = apps.get_model("contenttypes", "ContentType").objects
        content_types.filter(app_label=source, model__in=model_names).update(app_label=target)

    def forwards(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
        relabel(old_app, new_app, apps)

    def backwards(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
        relabel(new_app, old_app, apps)

    return migrations.RunPython(forwards, backwards)
