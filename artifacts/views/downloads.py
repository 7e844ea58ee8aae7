"""Sends a folder as a zip, and a file for the browser to draw in a sandbox."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header

from artifacts.views.previews import EMBEDDED_TYPES, suffix_of
from packages_app.api.transfers import download, transfer
from packages_app.models import PackageFile
from packages_app.services.blobs import ReadLease
from packages_app.storage import blob_storage
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound
from tracking.models import FrozenFile
from tracking.selectors import get_report
from web.api.bodies import CHUNK_BYTES
from web.pages import project_page


def embedded(request: HttpRequest, file: PackageFile) -> HttpResponseBase:
    """Send a file for a preview to draw. Opened by itself it is a download, so no user's page gets our address."""
    response = download(request, file)
    response["Vary"] = "Sec-Fetch-Dest"
    media_type = EMBEDDED_TYPES.get(suffix_of(file.name))
    if media_type and request.headers.get("Sec-Fetch-Dest") != "document":
        return sandboxed(response, media_type)
    return response


@project_page(Feature.TRACKING)
def frozen_file(request: HttpRequest, actor: Actor, pk: int, position: int, name: str) -> HttpResponseBase:
    """Send a file that a frozen report has kept."""
    kept = FrozenFile.objects.filter(panel__report=get_report(actor.project, pk), panel__position=position, name=name)
    if (found := kept.select_related("blob").first()) is None:
        raise NotFound("This report has kept no such file.")
    return embedded(request, PackageFile(path=found.name, blob=found.blob))


def sandboxed(response: HttpResponseBase, media_type: str, sources: str = "") -> HttpResponseBase:
    """Turn a download into a file that the browser draws, under `sandbox_policy`."""
    # On a 304 too, whose headers replace those in the browser's cache.
    if response.status_code < 400:
        response["Content-Security-Policy"] = sandbox_policy(sources)
        response["X-Frame-Options"] = "SAMEORIGIN"
        response["Content-Type"] = media_type
        response["Content-Disposition"] = "inline"
    return response


def sandbox_policy(sources: str = "") -> str:
    """Return a policy under which scripts run, as a saved plot needs, but in an origin of their own.

    They can send no request of their own, and the page loads images, styles, scripts and media from `sources` alone.
    """
    return (
        f"sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' blob: {sources}; "
        f"style-src 'unsafe-inline' {sources}; img-src data: blob: {sources}; media-src data: blob: {sources}; "
        "font-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
    )


def zipped(request: HttpRequest, name: str, files: Mapping[str, PackageFile]) -> HttpResponseBase:
    """Stream the files as a zip. They come by their path in the zip, with their blobs loaded."""
    response: HttpResponseBase = HttpResponse()
    if request.method != "HEAD":
        chunks = _zip(request, files)
        # Takes the slot and opens the first file while a refusal can still be sent. Closing the response undoes both.
        next(chunks)
        response = StreamingHttpResponse(chunks)
    response["Content-Type"] = "application/zip"
    response["Content-Disposition"] = content_disposition_header(as_attachment=True, filename=f"{name}.zip") or ""
    return response


class _Pipe(io.IOBase):
    """A file that holds what ZipFile has written since it was last emptied."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, chunk: bytes, /) -> int:
        self._chunks.append(chunk)
        return len(chunk)

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def _zip(request: HttpRequest, files: Mapping[str, PackageFile]) -> Iterator[bytes]:
    """Yield b"" once it can begin, and then the zip. That is not compressed: weights and images hardly shrink."""
    pipe, lease = _Pipe(), ReadLease([file.blob for file in files.values()])
    with transfer(request):
        if not files:
            yield b""
        with zipfile.ZipFile(pipe, "w") as archive:
            for index, (path, file) in enumerate(files.items()):
                info = zipfile.ZipInfo(path, max(file.uploaded_at.timetuple()[:6], (1980, 1, 1, 0, 0, 0)))
                info.file_size, info.external_attr = file.blob.size, 0o100644 << 16
                source = blob_storage().read(file.blob.key, 0, file.blob.size)
                with closing(source), archive.open(info, "w") as member:
                    if index == 0:
                        yield b""
                    while chunk := source.read(CHUNK_BYTES):
                        lease.renew()
                        member.write(chunk)
                        yield pipe.take()
        yield pipe.take()
