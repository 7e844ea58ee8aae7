"""On SQLite, keeps metric points in their primary key alone, which halves their size and the cost of a write."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def drop_rowid(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "sqlite":
        points = apps.get_model("tracking", "MetricPoint")
        create, _ = editor.table_sql(points)
        editor.delete_model(points)
        editor.execute(f"{create} WITHOUT ROWID")


class Migration(migrations.Migration):
    dependencies = [("tracking", "0001_initial")]
    operations = [migrations.RunPython(drop_rowid, migrations.RunPython.noop)]
