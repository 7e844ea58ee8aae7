"""A logged table, whole: sorted, filtered and paged, alone or joined with another candidate's."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from django import forms
from django.core.paginator import Paginator

from database.connections import release_connection
from packages_app.api.transfers import read_bytes
from packages_app.models import PackageFile
from protocol.errors import InvalidParameter, TooManyRequests, shorten
from tracking.media import tables
from tracking.media.tables import Table
from tracking.models import Candidate, MediaKind
from tracking.views.panels.base import Data, Empty, Panel, Rows
from tracking.views.panels.media_steps import at_slider, key_field, media_of
from tracking.views.source import Line, Source
from web.numbers import format_number

PAGE_SIZE, MAX_COLUMNS, MAX_TEXT = 25, 100, 2000
WAIT_SECONDS = 20
# A large table takes hundreds of megabytes while it is read.
_one_at_a_time = threading.Lock()


class LoggedTable(Panel, tag="table", frozen=True):
    label: ClassVar[str] = "A logged table"
    order: ClassVar[int] = 2
    is_wide: ClassVar[bool] = True

    key: str = ""
    of: str = ""
    """The iid of the candidate. Without it, the first that has the table."""
    beside: str = ""
    on: str = ""
    where: str = ""
    sort: str = ""
    """A column's name, after `+` or `-`."""
    page: str = ""

    def subject(self) -> str:
        return self.key

    def data(self, source: Source, pixels: int) -> Data:
        slider, having, chosen = self._tables(source)
        data: Data = {
            "slider": slider,
            "where": self.where,
            "names_owners": len(source.shown) > 1,
            "choices": [(str(line.members[0].iid), line.label) for line, _ in having],
            "of": str(chosen[0][0].members[0].iid),
            "beside": str(chosen[1][0].members[0].iid) if len(chosen) > 1 else "",
        }
        with _turn():
            try:
                whole = self._read(source, chosen, data)
                table = self._arranged(whole)
            except InvalidParameter as refusal:
                return data | {"mistake": str(refusal), "csv": []}
            page = Paginator(table.rows, PAGE_SIZE).get_page(self.page)
            columns, rows = table.columns[:MAX_COLUMNS], [row[:MAX_COLUMNS] for row in page]
        owners = [line.members[0] for line, _ in chosen]
        files = _images(owners, rows)
        return data | {
            "headings": [
                {
                    "name": column.name[:200],
                    "colour": chosen[column.owner][0].colour if len(chosen) > 1 and at else None,
                    "order": {f"+{column.name}": "ascending", f"-{column.name}": "descending"}.get(self.sort, ""),
                    "next": ("-" if self.sort == f"+{column.name}" else "+") + column.name,
                    "is_number": bool(rows) and all(type(row[at]) in (int, float, type(None)) for row in rows),
                }
                for at, column in enumerate(columns)
            ],
            "rows": [
                [_cell(source, owners[c.owner], cell, files) for c, cell in zip(columns, row, strict=True)]
                for row in rows
            ],
            "range": [page.start_index(), page.end_index(), len(table.rows), len(whole.rows)],
            "previous": page.number - 1,
            "next": page.number + 1 if page.has_next() else 0,
            "last": page.paginator.num_pages,
            "more_columns": len(table.columns) - len(columns),
            "csv": [[column.name for column in columns], *(list(map(tables.text_of, row)) for row in rows)],
        }

    def all_rows(self, source: Source) -> Rows:
        with _turn():
            table = self._arranged(self._read(source, self._tables(source)[2], {}))
        yield [column.name for column in table.columns]
        yield from (list(map(tables.text_of, row)) for row in table.rows)

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        return {"key": key_field(source, [MediaKind.TABLE], self.key)}

    def _tables(self, source: Source) -> tuple[Data, list[tuple[Line, int]], list[tuple[Line, int]]]:
        """Return the slider, the lines that have the table with their steps, and the one or two of them to show."""
        slider, lines = at_slider(source, media_of(source, [MediaKind.TABLE], self.key))
        if not (having := [(line, step) for line, step in lines if step is not None]):
            name = self.key or "predictions.json"
            raise Empty("No table yet.", f'mlflow.log_table({{"label": labels, "predicted": predicted}}, {name!r})')
        by_iid = {str(line.members[0].iid): (line, step) for line, step in having}
        first, second = by_iid.get(self.of, having[0]), by_iid.get(self.beside)
        return slider, having, [first, second] if second and second != first else [first]

    def _read(self, source: Source, chosen: Sequence[tuple[Line, int]], data: Data) -> Table:
        """Read and join the tables. `data` gets the columns that they can be joined on."""
        read = []
        for line, step in chosen:
            own = media_of(source, [MediaKind.TABLE], self.key).filter(candidate=line.members[0], step=step)
            if (found := own.select_related("file__blob").order_by("timestamp", "pk").last()) is None or not found.file:
                raise InvalidParameter("The table has just been deleted.")
            if (size := found.file.blob.size) > tables.MAX_BYTES:
                raise InvalidParameter(
                    f"It is larger than {tables.MAX_BYTES // 1024**2} MB. Download the file instead."
                )
            read.append(tables.read(read_bytes(found.file.blob, 0, size), found.file.name))
        if len(read) == 1:
            return read[0]
        left, right = read
        shared = data["shared"] = [column.name for column in left.columns if column in right.columns][:MAX_COLUMNS]
        if not shared:
            raise InvalidParameter("The two tables have no column in common.")
        on = data["on"] = self.on if self.on in shared else tables.likely_key(left, right, shared)
        return tables.join(left, right, on, [f"#{line.members[0].iid}" for line, _ in chosen])

    def _arranged(self, table: Table) -> Table:
        table = table.filtered(self.where)
        # A join renames the columns, and then the old order has nothing to go by.
        if any(column.name == self.sort[1:] for column in table.columns):
            return table.sorted_by(self.sort[1:], descending=self.sort.startswith("-"))
        return table


@contextmanager
def _turn() -> Iterator[None]:
    release_connection()
    if not _one_at_a_time.acquire(timeout=WAIT_SECONDS):
        raise TooManyRequests("The server is busy with other tables. Try again.")
    try:
        yield
    finally:
        _one_at_a_time.release()


def _images(owners: Sequence[Candidate], rows: Sequence[tables.Row]) -> dict[tuple[int | None, str], PackageFile]:
    paths = {
        path
        for row in rows
        for cell in row
        for small in (False, True)
        if (path := tables.image_path(cell, small=small))
    }
    files = PackageFile.objects.filter(package__in=[each.package_id for each in owners], path__in=paths)
    return {(file.package_id, file.path): file for file in files.select_related("blob")} if paths else {}


def _cell(source: Source, owner: Candidate, cell: Any, files: dict[tuple[int | None, str], PackageFile]) -> Data:
    if path := tables.image_path(cell):
        whole = files.get((owner.package_id, path))
        if not (small := files.get((owner.package_id, tables.image_path(cell, small=True) or "")) or whole):
            return {"text": "The image is missing.", "is_note": True}
        return {"image": source.file_address(owner, small), "page": source.file_page(owner, whole or small)}
    if type(cell) is float:
        return {"text": format_number(cell, 6), "title": repr(cell), "is_number": True}
    return {"text": shorten(tables.text_of(cell), MAX_TEXT), "is_number": type(cell) is int}
