"""A migration's step for models that have moved to another app, and kept their tables."""

from django.db import migrations

from database.statements import placeholders


def relabel_content_types(old_app: str, new_app: str, model_names: list[str]) -> migrations.RunSQL:
    """Return the operation that keeps the models' permissions and admin log."""
    sql = (
        f"UPDATE django_content_type SET app_label = %s WHERE app_label = %s AND model IN ({placeholders(model_names)})"
    )
    return migrations.RunSQL([(sql, [new_app, old_app, *model_names])], [(sql, [old_app, new_app, *model_names])])
