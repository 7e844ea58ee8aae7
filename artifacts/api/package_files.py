"""GitLab's routes for a package's bytes: packages/ml_models/* and packages/generic/*."""

import io
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpResponse
from django.http.multipartparser import MultiPartParser, MultiPartParserError
from django.http.response import HttpResponseBase
from rest_framework.request import Request

from artifacts import files
from artifacts.api.base import FileView, stored
from artifacts.api.packages import render_file
from artifacts.owners import FileOwner, generic_owner, owner_at
from packages_app.api.transfers import download
from packages_app.models import PackageType
from packages_app.storage import as_storage_outage
from projects.models import Feature
from protocol.addresses import Address, Owner
from protocol.errors import InvalidParameter
from protocol.streams import ChunkStream
from web.api.bodies import CHUNK_BYTES
from web.api.responses import json_response


class PackageFileView(FileView):
    package_type: PackageType

    def owner(self) -> FileOwner[Any]:
        raise NotImplementedError

    def get(self, request: Request, path: str, **kwargs: str) -> HttpResponseBase:
        return download(request._request, self.owner().tree().file(path))

    def put(self, request: Request, path: str, **kwargs: str) -> HttpResponse:
        file = self.receive(self.owner(), path, self.package_type)
        if request.query_params.get("select") == "package_file":
            return stored(file, render_file(file), 200)
        return stored(file, {"message": "201 Created"}, 201)

    def delete(self, request: Request, path: str, **kwargs: str) -> HttpResponse:
        files.delete(self.actor, self.owner(), path)
        return json_response({})

    def content(self) -> Iterable[bytes]:
        raw = super().content()
        return self._file_in_form(raw) if self.request._request.content_type == "multipart/form-data" else raw

    def _file_in_form(self, raw: Iterable[bytes]) -> Iterable[bytes]:
        """GitLab's docs upload with `curl --form file=@...`."""
        # Django's parser takes a chunked form, which has no length, for an empty one.
        environ = {**self.request.META, "CONTENT_LENGTH": settings.MAX_FILE_BYTES}
        try:
            with as_storage_outage(OSError):
                _, uploads = MultiPartParser(
                    environ, io.BufferedReader(ChunkStream(raw)), [TemporaryFileUploadHandler()]
                ).parse()
        except (MultiPartParserError, SuspiciousOperation) as error:
            raise InvalidParameter(f"The form cannot be read: {error}") from None
        if len(uploads.getlist("file")) != 1:
            raise InvalidParameter("A form needs one file, in the field 'file'. Or send the bytes as the body.")
        with uploads.getlist("file")[0] as upload:
            yield from upload.chunks(CHUNK_BYTES)


class ModelFile(PackageFileView):
    features = (Feature.REGISTRY,)
    package_type = PackageType.ML_MODEL

    def owner(self) -> FileOwner[Any]:
        handle = self.kwargs["handle"]
        kind = Owner.CANDIDATE if handle.startswith("candidate:") else Owner.VERSION
        return owner_at(self.actor, Address(kind, handle.removeprefix("candidate:")))


class GenericFile(PackageFileView):
    package_type = PackageType.GENERIC

    def owner(self) -> FileOwner[Any]:
        return generic_owner(self.actor, self.kwargs["name"], self.kwargs["version"])
