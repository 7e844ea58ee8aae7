"""The base of every transfer of a file's bytes, and downloads of a file or a range of it in flat memory."""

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
from packages_app.services.blobs import ReadLease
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
def transfer(request: HttpRequest | None = None) -> Iterator[None]:
    """Wrap the flow of a file's bytes: take a slot, hand the database connection back, and time out a stalled client.

    Every upload, download, zip and preview runs inside it. A query inside takes a connection again.
    """
    if not _slots.acquire(blocking=False):
        raise TooManyRequests("The server is busy with other transfers. Try again.")
    try:
        release_connection()
        if request:
            set_timeout(request.META, settings.IDLE_TIMEOUT)
        yield
    finally:
        _slots.release()


def download(request: HttpRequest, file: PackageFile) -> HttpResponseBase:
    """Send the file as an attachment, which no browser will run in the site's origin."""
    blob = file.blob
    etag = f'"{blob.sha256}"'
    if unchanged := get_conditional_response(request, etag=etag):
        unchanged["ETag"] = etag
        return unchanged
    requested = _requested_range(request, blob.size, etag)
    if requested is not None and not requested:
        refusal = error_response(RangeNotSatisfiable(f"The range lies outside the file's {blob.size} bytes."))
        refusal["Content-Range"] = f"bytes */{blob.size}"
        return refusal

    span = requested or range(blob.size)
    response: HttpResponseBase = HttpResponse()
    if request.method != "HEAD":
        response = FileResponse(_BlobReader(blob, span, request))
        response.block_size = 256 * 1024
    if requested:
        response.status_code = 206
        response["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{blob.size}"
    media_type, encoding = mimetypes.guess_type(f"/{file.name}")
    for name, value in {
        "Content-Type": media_type if media_type and not encoding else "application/octet-stream",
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


def read_first_bytes(blob: Blob, limit: int) -> bytes:
    """Return the blob's first bytes, for a page that shows them."""
    return read_bytes(blob, 0, min(blob.size, limit))


def read_bytes(blob: Blob, start: int, end: int) -> bytes:
    if start >= end:
        return b""
    with closing(_BlobReader(blob, range(start, end))) as source:
        return b"".join(iter(lambda: source.read(end - start), b""))


def _requested_range(request: HttpRequest, size: int, etag: str) -> range | None:
    """Return the bytes that the Range header asks for: an empty range if they lie outside the file.

    None means the whole file, which RFC 9110 also allows for several ranges or a malformed one.
    """
    match = _RANGE.fullmatch(request.headers.get("Range", "").strip())
    if not match or request.headers.get("If-Range", etag) != etag:
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


class _BlobReader:
    """Reads a range of a blob, as one transfer that lasts until it is closed."""

    def __init__(self, blob: Blob, span: range, request: HttpRequest | None = None) -> None:
        with ExitStack() as resources:
            resources.enter_context(transfer(request))
            self._reader = resources.enter_context(closing(blob_storage().read(blob.key, span.start, len(span))))
            self._resources = resources.pop_all()
        self._start, self._left = span.start, len(span)
        self._lease = ReadLease([blob])

    def read(self, size: int) -> bytes:
        self._lease.renew()
        chunk = self._reader.read(min(size, self._left)) if self._left else b""
        self._left -= len(chunk)
        return chunk

    def fileno(self) -> int:
        """Return the file's descriptor, with which the server lets the kernel send Content-Length bytes.

        Only from the start: on a file system that cannot do so, Python would want to seek to any other place.
        """
        if isinstance(self._reader, io.FileIO) and not self._start:
            return self._reader.fileno()
        raise io.UnsupportedOperation

    def close(self) -> None:
        self._resources.close()
