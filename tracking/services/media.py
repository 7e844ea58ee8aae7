"""Records a candidate's media and its console, whichever protocol brings them."""

from collections.abc import Sequence

import msgspec

from database.fields import now_ms
from database.statements import batches
from database.transactions import write_transaction
from packages_app.models import PackageFile
from projects.actors import Actor
from protocol import limits
from protocol.errors import missing_value
from protocol.paths import clean_path
from protocol.text import encodable
from tracking.media import histograms, names
from tracking.media.terminal import MAX_LINE
from tracking.models import Candidate, ConsoleLine, Media, MediaKind
from tracking.models.media import AWAITS_FILE
from tracking.records import LoggedMedia
from tracking.services import candidates


def check_media(item: LoggedMedia) -> LoggedMedia:
    """Return the item as it is stored, or refuse it."""
    limits.check_name("key", item.key, limits.KEY)
    limits.check_text("text" if item.kind == MediaKind.TEXT else "caption", item.caption, limits.VALUE)
    if item.kind in (MediaKind.TEXT, MediaKind.HISTOGRAM):
        return item
    if not (path := clean_path(item.path)):
        raise missing_value("path")
    return item._replace(path=path)


def add_media(candidate_id: int, items: Sequence[LoggedMedia]) -> int:
    """Store items that `check_media` has passed, and count the new ones. The caller holds the candidate's lock."""
    added = 0
    for batch in batches(items):
        stored = Media.objects.filter(
            candidate=candidate_id,
            kind__in={item.kind for item in batch},
            key__in={item.key for item in batch},
            step__range=(min(item.step for item in batch), max(item.step for item in batch)),
        )
        known = set(stored.values_list(*LoggedMedia._fields[:-1]))
        new = [item for name, item in {item[:-1]: item for item in batch}.items() if name not in known]
        paths = {item.path for item in new if item.path}
        files = dict(
            PackageFile.objects.filter(package__candidate=candidate_id, path__in=paths).values_list("path", "pk")
        )
        # Their names were only a guess at their places.
        Media.objects.filter(file__in=files.values(), path="").delete()
        Media.objects.bulk_create(
            Media(
                **item._asdict() | {"histogram": item.histogram and msgspec.structs.asdict(item.histogram)},
                candidate_id=candidate_id,
                file_id=files.get(item.path),
            )
            for item in new
        )
        added += len(new)
    return added


@write_transaction()
def log_media(actor: Actor, run_id: str, items: Sequence[LoggedMedia]) -> None:
    """Record media of a candidate. One that is sent again is stored once."""
    add_media(candidates.lock_for_update(actor, run_id), list(map(check_media, items)))


def attach_file(candidate: Candidate, file: PackageFile) -> bool:
    """Give a file to the media that were logged with its path, and say if there are any. The caller holds the lock."""
    Media.objects.filter(AWAITS_FILE, candidate=candidate, path=file.path).update(file=file)
    return Media.objects.filter(file=file).exclude(path="").exists()


def index_file(candidate: Candidate, file: PackageFile) -> None:
    """Give a file that has just been received its place among the media, if it has one. The caller holds the lock."""
    if attach_file(candidate, file):
        return
    head = file.blob.head
    placed = names.place_file(file.path, is_table=names.starts_as_table(head))
    if placed or file.path.lower().endswith(".json"):
        Media.objects.filter(file=file).delete()
    if placed:
        Media.objects.create(
            **placed._asdict() | {"timestamp": now_ms() if placed.timestamp is None else placed.timestamp},
            candidate=candidate,
            file=file,
            histogram=histograms.as_stored(head) if placed.kind == MediaKind.HISTOGRAM else None,
        )


@write_transaction()
def log_console(actor: Actor, run_id: str, first: int, lines: Sequence[str]) -> None:
    """Store lines of the console from the number `first` on. One that is sent again is replaced."""
    pk = candidates.lock_for_update(actor, run_id)
    ConsoleLine.objects.bulk_create(
        [
            ConsoleLine(candidate_id=pk, number=number, text=_storable(text.removesuffix("\n")))
            for number, text in enumerate(lines, first)
        ],
        update_conflicts=True,
        unique_fields=["candidate", "number"],
        update_fields=["text"],
    )


def _storable(text: str) -> str:
    """Return a line without what no database holds. A long one is cut, and a progress bar keeps its last state."""
    return encodable((text[-MAX_LINE:] if "\r" in text else text[:MAX_LINE]).replace("\0", ""))
