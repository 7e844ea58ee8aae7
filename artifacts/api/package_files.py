"""GitLab's routes for a package's bytes: packages/ml_models/* and packages/generic/*."""

from typing import Any

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from msgspec import Struct
from rest_framework.request import Request

from artifacts import files
from artifacts.api.base import FileView, upload_response
from artifacts.api.packages import render_file
from artifacts.owners import FileOwner, generic_owner, owner_at
from packages_app.api.transfers import download
from packages_app.models import PackageType
from projects.models import Feature
from protocol.addresses import Address, Owner
from web.api.responses import json_response


class UploadOptions(Struct):
    select: str = ""


class PackageFileView(FileView):
    accepts_forms = True

    def owner(self) -> FileOwner[Any]:
        """Return the owner of the package that the URL names."""
        raise NotImplementedError

    def get(self, request: Request, path: str, **kwargs: str) -> HttpResponseBase:
        return download(request._request, self.owner().tree().file(path))

    def put(self, request: Request, path: str, **kwargs: str) -> HttpResponse:
        select = self.parse_query(UploadOptions).select
        file = self.receive(self.owner(), path)
        if select == "package_file":
            return upload_response(file, render_file(file), 200)
        return upload_response(file, {"message": "201 Created"}, 201)

    def delete(self, request: Request, path: str, **kwargs: str) -> HttpResponse:
        files.delete(self.actor, self.owner(), path)
        return json_response({})


class ModelFile(PackageFileView):
    features = (Feature.REGISTRY,)

    def owner(self) -> FileOwner[Any]:
        handle = self.kwargs["handle"]
        kind = Owner.CANDIDATE if handle.startswith("candidate:") else Owner.VERSION
        return owner_at(self.actor, Address(kind, handle.removeprefix("candidate:")))


class GenericFile(PackageFileView):
    package_type = PackageType.GENERIC

    def owner(self) -> FileOwner[Any]:
        return generic_owner(self.actor, self.kwargs["name"], self.kwargs["version"])
