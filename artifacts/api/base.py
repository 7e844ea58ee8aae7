"""What the two file APIs share."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.http import HttpResponse

from artifacts import files
from artifacts.owners import FileOwner
from packages_app.api.transfers import CHECKSUM_HEADER, transfer
from packages_app.models import PackageFile, PackageType
from projects.models import Role
from web.api.base import ProjectAPIView
from web.api.responses import json_response


class FileView(ProjectAPIView):
    roles = {"GET": Role.GUEST, "PUT": Role.DEVELOPER, "DELETE": Role.DEVELOPER}

    def receive(
        self, owner: FileOwner[Any], path: str, package_type: PackageType = PackageType.ML_MODEL
    ) -> PackageFile:
        with transfer(self.request._request):
            sha256 = self.request.headers.get(CHECKSUM_HEADER, "")
            return files.upload(self.actor, owner, path, self.content(), sha256=sha256, package_type=package_type)

    def content(self) -> Iterable[bytes]:
        """The body as it is, whatever its Content-Type: clients guess that from the file's name."""
        return self.body.chunks(settings.MAX_FILE_BYTES)


def stored(file: PackageFile, content: object, status: int) -> HttpResponse:
    response = json_response(content, status)
    response[CHECKSUM_HEADER] = file.blob.sha256
    return response
