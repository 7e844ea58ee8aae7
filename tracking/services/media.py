"""Records a candidate's media and its console, whichever protocol brings them."""

from collections.abc import Sequence

from database.fields import now_ms
from database.transactions import write_transaction
from packages_app.models import PackageFile
from projects.actors import Actor
from tracking.media import histograms, names
from tracking.media.terminal import MAX_LINE
from tracking.models import Candidate, ConsoleLine, Media, MediaKind
from tracking.services import candidates


def index_file(candidate: Candidate, file: PackageFile) -> None:
    """Give a file that has just been received its place among the media, if it has one. The caller holds the lock."""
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
    return (text[-MAX_LINE:] if "\r" in text else text[:MAX_LINE]).replace("\0", "").encode(errors="replace").decode()
