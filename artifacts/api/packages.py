"""GitLab's routes to list, get and delete a project's packages and their files."""

from typing import Literal

from django.http import HttpResponse
from rest_framework.request import Request

from artifacts import files
from database.fields import parse_id
from database.patterns import contains
from packages_app import selectors
from packages_app.models import Package, PackageFile
from projects.models import Role
from protocol.errors import NotFound
from protocol.messages import Reply
from web.api.base import ProjectAPIView
from web.api.numbered_pages import PageQuery, SearchText, paginated_response
from web.api.responses import json_response

FILE_ORDERS = {"id": "pk", "file_name": "path", "created_at": "uploaded_at"}


class ListPackages(PageQuery):
    order_by: Literal["created_at", "name", "version", "type"] = "created_at"
    package_type: str = ""
    package_name: SearchText = ""
    package_version: str = ""
    status: str = "default"


class ListFiles(PageQuery):
    order_by: Literal["id", "file_name", "created_at"] = "id"


class PackageView(ProjectAPIView):
    def package(self) -> Package:
        return selectors.get_package(self.actor.project, self.kwargs["package_id"])


class PackageList(PackageView):
    roles = {"GET": Role.GUEST}

    def get(self, request: Request, project: str) -> HttpResponse:
        query = self.parse(ListPackages)
        exact = {"type": query.package_type, "version": query.package_version}
        packages = selectors.packages(self.actor.project).filter(
            contains("name", query.package_name), **{field: value for field, value in exact.items() if value}
        )
        return paginated_response(
            request, packages if query.status == "default" else packages.none(), query.order_by, query, render_package
        )


class PackageDetail(PackageView):
    roles = {"GET": Role.GUEST, "DELETE": Role.MAINTAINER}

    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        return json_response(render_package(self.package()))

    def delete(self, request: Request, **kwargs: str) -> HttpResponse:
        files.delete_from_package(self.actor, self.package())
        return HttpResponse(status=204)


class FileList(PackageView):
    roles = {"GET": Role.GUEST}

    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        query = self.parse(ListFiles)
        return paginated_response(
            request, self.package().files.select_related("blob"), FILE_ORDERS[query.order_by], query, render_file
        )


class FileDetail(PackageView):
    roles = {"GET": Role.GUEST, "DELETE": Role.MAINTAINER}

    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        return json_response(render_file(self.file()))

    def delete(self, request: Request, **kwargs: str) -> HttpResponse:
        file = self.file()
        files.delete_from_package(self.actor, file.package, file)
        return HttpResponse(status=204)

    def file(self) -> PackageFile:
        if file := self.package().files.filter(pk=parse_id(self.kwargs["file_id"])).first():
            return file
        raise NotFound("404 Package File Not Found")


def render_package(package: Package) -> Reply:
    return {
        "id": package.pk,
        "name": package.name,
        "version": package.version,
        "package_type": package.type,
        "status": "default",
        "read_only": package.is_read_only,
        "created_at": package.created_at,
        "tags": [],
        "pipelines": [],
    }


def render_file(file: PackageFile) -> Reply:
    return {
        "id": file.pk,
        "package_id": file.package_id,
        "file_name": file.path,
        "size": file.blob.size,
        "file_sha256": file.blob.sha256,
        "file_sha1": None,
        "file_md5": None,
        "created_at": file.uploaded_at,
    }
