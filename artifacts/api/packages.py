"""GitLab's routes to list, get and delete a project's packages and their files."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpResponse
from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from artifacts import files
from database.fields import parse_id
from database.patterns import contains
from packages_app import selectors
from packages_app.models import Package, PackageFile
from projects.models import Role
from protocol import limits
from protocol.errors import NotFound
from protocol.messages import Reply
from web import links
from web.api.base import ProjectAPIView
from web.api.responses import json_response

Row = TypeVar("Row", bound=Model)

MAX_PER_PAGE = 100
FILE_ORDERS = {"id": "pk", "file_name": "path", "created_at": "uploaded_at"}


class PageQuery(Struct):
    page: Annotated[int, Meta(ge=1, le=2**31)] = 1
    per_page: Annotated[int, Meta(ge=1)] = 20
    sort: Literal["asc", "desc"] = "asc"


class ListPackages(PageQuery):
    order_by: Literal["created_at", "name", "version", "type"] = "created_at"
    package_type: str = ""
    package_name: Annotated[str, Meta(max_length=limits.NAME)] = ""
    package_version: str = ""
    status: str = "default"


class ListFiles(PageQuery):
    order_by: Literal["id", "file_name", "created_at"] = "id"


class PackageView(ProjectAPIView):
    def package(self) -> Package:
        return selectors.get_package(self.actor.project, self.kwargs["package_id"])

    def paginated_response(
        self, rows: QuerySet[Row], order: str, query: PageQuery, render: Callable[[Row], Reply]
    ) -> HttpResponse:
        """Return one page of the rows. GitLab pages by headers, and python-gitlab follows the Link."""
        size, total = min(query.per_page, MAX_PER_PAGE), rows.count()
        last = max(1, -(-total // size))
        direction = "-" if query.sort == "desc" else ""
        rows = rows.order_by(direction + order, direction + "pk")[(query.page - 1) * size : query.page * size]
        response = json_response([render(row) for row in rows])
        pages = {"prev": query.page - 1, "next": query.page + 1, "first": 1, "last": last}
        pages = {relation: page for relation, page in pages.items() if 1 <= page <= last}
        url = links.absolute_url(self.request._request)
        response["Link"] = ", ".join(
            f'<{replace_query_param(url, "page", n)}>; rel="{rel}"' for rel, n in pages.items()
        )
        numbers = {"Page": query.page, "Per-Page": size, "Total": total, "Total-Pages": last}
        for name, number in {**numbers, "Next-Page": pages.get("next", ""), "Prev-Page": pages.get("prev", "")}.items():
            response[f"X-{name}"] = str(number)
        return response


class PackageList(PackageView):
    roles = {"GET": Role.GUEST}

    def get(self, request: Request, project: str) -> HttpResponse:
        query = self.parse(ListPackages)
        exact = {"type": query.package_type, "version": query.package_version}
        packages = selectors.packages(self.actor.project).filter(
            contains("name", query.package_name), **{field: value for field, value in exact.items() if value}
        )
        return self.paginated_response(
            packages if query.status == "default" else packages.none(), query.order_by, query, render_package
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
        return self.paginated_response(
            self.package().files.select_related("blob"), FILE_ORDERS[query.order_by], query, render_file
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
