"""Tells SQLite's planner what shape the data has. PostgreSQL's autovacuum finds that out by itself.

Without statistics SQLite takes every index to narrow a search to ten rows, and so walks a whole project to find one
experiment's candidates. Fixed figures, unlike ANALYZE's, never go stale, and give the same plans on every instance.
"""

from django.db import connection

from database.statements import fetch, insert
from database.transactions import write_transaction

TABLE_ROWS = 1_000_000
# Into how many groups a column splits its table. Any other column is taken to leave ten rows.
# None is an expression. As the first column, it is the block of a SearchIndex.
GROUPS = {None: 100, "project_id": 2, "experiment_id": 1000, "key": 50, "is_nan": 1, "deleted_at": 1, "status": 2}
# The same, for columns that split one table less than their names do elsewhere.
GROUPS_IN_TABLE = {"traces_score": {"name": 5, "outcome": 2, "value": 2, "text": 1}}


def write_planner_statistics() -> None:
    """Write the figures for every index. Call it after migrating: a table that is rebuilt loses its statistics."""
    if connection.vendor != "sqlite":
        return
    rows = []
    for table, index, is_unique in fetch(
        """SELECT t.name, i.name, i."unique" FROM sqlite_schema t, pragma_index_list(t.name) i WHERE t.type = 'table'"""
    ):
        columns = [name for (name,) in fetch("SELECT name FROM pragma_index_info(%s) ORDER BY seqno", [index])]
        groups = GROUPS | GROUPS_IN_TABLE.get(table, {})
        if columns[0] in groups and not (is_unique and len(columns) == 1):
            left = [TABLE_ROWS]
            for column in columns:
                left.append(max(left[-1] // groups[column], 1) if column in groups else min(left[-1], 10))
            rows.append((table, index, " ".join(map(str, [*left[:-1], 1] if is_unique else left))))
    with write_transaction():
        fetch("ANALYZE sqlite_schema")  # Makes the table.
        fetch("DELETE FROM sqlite_stat1")
        insert("INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES {rows}", rows)
        fetch("ANALYZE sqlite_schema")  # Makes this connection read it.
