"""Sends a file, or a range of it, in flat memory; and keeps transfers from taking all of the server's threads."""

import io
import mimetypes
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header

from database.connections import release_connection
from packages_app.models import Blob, PackageFile
from packages_app.storage import blob_storage
from protocol.errors import RangeNotSatisfiable, TooManyRequests
from web.api.bodies import set_timeout
from web.api.responses import error_response

# Of a worker's 32 threads. One MLflow client runs up to 20 transfers at once.
TRANSFERS_PER_WORKER = 24
CHECKSUM_HEADER = "X-Checksum-SHA256"

_slots = threading.BoundedSemaphore(TRANSFERS_PER_WORKER)
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})", re.IGNORECASE)


@contextmanager
def transfer_slot() -> Iterator[None]:
    if not _slots.acquire(blocking=False):
        raise TooManyRequests("The server is busy with other transfers. Try again.")
    try:
        yield
    finally:
        _slots.release()


def download(request: HttpRequest, file: PackageFile) -> HttpResponseBase:
    """The file as an attachment, which no browser will run in the site's origin."""
    blob = file.blob
    etag = f'"{blob.sha256}"'
    if unchanged := get_conditional_response(request, etag=etag):
        unchanged["ETag"] = etag
        return unchanged
    wanted = _wanted_range(request, blob.size, etag)
    if wanted is not None and not wanted:
        refusal = error_response(RangeNotSatisfiable(f"The range lies outside the file's {blob.size} bytes."))
        refusal["Content-Range"] = f"bytes */{blob.size}"
        return refusal

    span = wanted or range(blob.size)
    release_connection()
    set_timeout(request.META, settings.IDLE_TIMEOUT)
    response: HttpResponseBase = HttpResponse()
    if request.method != "HEAD":
        response = FileResponse(_Download(blob, span))
        response.block_size = 256 * 1024
    if wanted:
        response.status_code = 206
        response["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{blob.size}"
    media_type, packing = mimetypes.guess_type(f"/{file.name}")
    for name, value in {
        "Content-Type": media_type if media_type and not packing else "application/octet-stream",
        "Content-Length": str(len(span)),
        "Content-Disposition": content_disposition_header(as_attachment=True, filename=file.name) or "",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
        "Accept-Ranges": "bytes",
        "ETag": etag,
        CHECKSUM_HEADER: blob.sha256,
    }.items():
        response[name] = value
    return response


def read_start(blob: Blob, limit: int) -> bytes:
    """The first bytes, for a page that shows them."""
    release_connection()
    with closing(_Download(blob, range(min(blob.size, limit)))) as source:
        return b"".join(iter(lambda: source.read(limit), b""))


def _wanted_range(request: HttpRequest, size: int, etag: str) -> range | None:
    """None for the whole file, which RFC 9110 also allows for several ranges or a malformed one."""
    match = _RANGE.fullmatch(request.headers.get("Range", "").strip())
    if not match or request.headers.get("If-Range", etag) != etag:
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


class _Download:
    """A span of a blob, which holds a transfer slot until it is closed."""

    def __init__(self, blob: Blob, span: range) -> None:
        with ExitStack() as resources:
            resources.enter_context(transfer_slot())
            self._reader = resources.enter_context(closing(blob_storage().read(blob.key, span.start, len(span))))
            self._resources = resources.pop_all()
        self._start, self._left = span.start, len(span)

    def read(self, size: int) -> bytes:
        chunk = self._reader.read(min(size, self._left)) if self._left else b""
        self._left -= len(chunk)
        return chunk

    def fileno(self) -> int:
        """With a descriptor, gunicorn lets the kernel send Content-Length bytes.

        Only from the start: on a file system that cannot do so, Python would want to seek to any other place.
        """
        if isinstance(self._reader, io.FileIO) and not self._start:
            return self._reader.fileno()
        raise io.UnsupportedOperation

    def close(self) -> None:
        self._resources.close()
