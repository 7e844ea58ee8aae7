"""Copies file rows, of which one model may have many thousands."""

from django.db import connection
from django.db.models import QuerySet

from database.statements import execute
from packages_app.models import PackageFile


def copy_files(files: QuerySet[PackageFile], package_id: int, root: str) -> None:
    """Add rows for these files to a package, with their paths relative to the folder `root`."""
    ids, params = files.order_by().values("pk").query.get_compiler(connection=connection).as_sql()
    execute(
        f"""INSERT INTO {PackageFile._meta.db_table} (package_id, path, blob_id, uploaded_at)
            SELECT %s, substr(path, %s), blob_id, uploaded_at FROM {PackageFile._meta.db_table}
            WHERE id IN ({ids}) ORDER BY path""",
        [package_id, len(root) + 2 if root else 1, *params],
    )
