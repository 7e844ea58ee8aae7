"""What the two file APIs share: how an upload is read, stored and acknowledged."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParser, MultiPartParserError

from artifacts import files
from artifacts.owners import FileOwner
from packages_app.api.transfers import CHECKSUM_HEADER, transfer
from packages_app.models import PackageFile, PackageType
from packages_app.storage import as_storage_outage
from projects.models import Role
from protocol.errors import InvalidParameter
from protocol.streams import ChunkStream
from web.api.base import ProjectAPIView
from web.api.bodies import CHUNK_BYTES
from web.api.responses import json_response


class FileView(ProjectAPIView):
    roles = {"GET": Role.GUEST, "PUT": Role.DEVELOPER, "DELETE": Role.DEVELOPER}
    package_type = PackageType.ML_MODEL
    # Otherwise the body is the file, whatever its Content-Type: clients guess that from the file's name.
    accepts_forms = False

    def receive(self, owner: FileOwner[Any], path: str) -> PackageFile:
        """Store the request's body as this file."""
        request = self.request._request
        with transfer(request):
            chunks = self.body.chunks(settings.MAX_FILE_BYTES)
            if self.accepts_forms and request.content_type == "multipart/form-data":
                chunks = _file_in_form(request, chunks)
            sha256 = request.headers.get(CHECKSUM_HEADER, "")
            return files.upload(self.actor, owner, path, chunks, sha256=sha256, package_type=self.package_type)


def upload_response(file: PackageFile, content: object, status: int) -> HttpResponse:
    response = json_response(content, status)
    response[CHECKSUM_HEADER] = file.blob.sha256
    return response


def _file_in_form(request: HttpRequest, body: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the bytes of the form's one file. GitLab's docs upload with `curl --form file=@...`."""
    # Django's parser takes a chunked form, which has no length, for an empty one.
    environ = {**request.META, "CONTENT_LENGTH": settings.MAX_FILE_BYTES}
    stream = io.BufferedReader(ChunkStream(body))
    try:
        with as_storage_outage(OSError):
            _, uploads = MultiPartParser(environ, stream, [TemporaryFileUploadHandler()]).parse()
    except (MultiPartParserError, SuspiciousOperation) as error:
        raise InvalidParameter(f"The form cannot be read: {error}") from None
    if len(uploads.getlist("file")) != 1:
        raise InvalidParameter("A form needs one file, in the field 'file'. Or send the bytes as the body.")
    with uploads.getlist("file")[0] as upload:
        yield from upload.chunks(CHUNK_BYTES)
