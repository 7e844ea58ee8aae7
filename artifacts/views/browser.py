"""The artifact browser: a folder's list or a file's preview. `?download` sends the file, or the folder as a zip."""

from itertools import accumulate
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Max, Sum
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from artifacts.views import downloads
from artifacts.views.outline import natural, outline
from artifacts.views.places import Place
from artifacts.views.previews import preview
from packages_app.api.transfers import download
from packages_app.models import PackageFile
from packages_app.selectors import Entry
from protocol.errors import NotFound, shorten
from protocol.paths import clean_path, join
from tracking.models import LoggedModel

PAGE_SIZE = 100


def browse(request: HttpRequest, place: Place, path: str = "") -> HttpResponseBase:
    path = clean_path(path)
    if path and (file := place.tree.find(path)):
        return _file(request, place, path, file)
    if path and not place.tree.files(path).exists():
        # As in `runs:/<id>/<name>`, a folder that is not there may be a logged model's name.
        name, _, below = path.partition("/")
        if not place.logged_model and (logged_model := place.logged_models().filter(name=name).first()):
            return redirect(place.within(logged_model).url(below))
        raise NotFound(f"There is no file or folder '{shorten(path)}' here.")
    if "download" in request.GET:
        return downloads.zipped(request, path.rpartition("/")[2] or place.zip_name, _zip_members(place, path))
    return _folder(request, place, path)


def _file(request: HttpRequest, place: Place, path: str, file: PackageFile) -> HttpResponseBase:
    if "download" in request.GET:
        return download(request, file)
    if "embed" in request.GET:
        return downloads.embedded(request, file)
    as_source = "source" in request.GET
    context = {"file": file, "preview": preview(file, as_source=as_source), "as_source": as_source}
    context |= {"embed_url": place.url(path, embed="1"), "source_url": place.url(path, source="1")}
    context["levels"] = outline(place, path)
    return _render(request, place, path, "artifacts/file.html", context)


def _folder(request: HttpRequest, place: Place, path: str) -> HttpResponseBase:
    rows: list[tuple[Entry, LoggedModel | None]] = []
    if not path and not place.logged_model:
        totals = place.logged_models().annotate(
            size=Sum("package__files__blob__size", default=0),
            file_count=Count("package__files"),
            uploaded_at=Max("package__files__uploaded_at"),
        )
        rows += [(Entry(m.name, True, m.size, m.file_count, "", m.uploaded_at), m) for m in totals]
    entries = sorted(place.tree.entries(path), key=lambda entry: (not entry.is_dir, natural(entry.name)))
    rows += [(entry, None) for entry in entries]
    page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "rows": [
            (entry, model, place.within(model).url() if model else place.url(join(path, entry.name)))
            for entry, model in page
        ],
        "size": sum(entry.size for entry, _ in rows),
        "file_count": sum(entry.file_count for entry, _ in rows),
        "levels": outline(place, path, entries),
        "upload_url": place.action_url("upload", path),
    }
    return _render(request, place, path, "artifacts/folder.html", context)


def _render(request: HttpRequest, place: Place, path: str, template: str, context: dict[str, Any]) -> HttpResponseBase:
    names = path.split("/") if path else []
    trail = [("Artifacts", place.within(None).url())]
    if place.logged_model:
        trail.append((place.logged_model.name, place.url()))
    trail += zip(names, map(place.url, accumulate(names, join)), strict=True)
    context |= {
        "tab": "artifacts",
        "place": place,
        "path": path,
        "trail": trail,
        "here": place.url(path),
        "download_url": place.url(path, download="1"),
        "delete_url": place.action_url("delete_files", path),
        "promote_query": place.query(path=path),
    }
    return render(request, template, place.context() | context)


def _zip_members(place: Place, path: str) -> dict[str, PackageFile]:
    tree = place.tree
    start = len(path) + 1 if path else 0
    members = {tree.relative(file)[start:]: file for file in tree.files(path).select_related("blob")}
    if path or place.logged_model:
        return members
    taken = {member.partition("/")[0] for member in members}
    folders = {}
    for model in place.logged_models().exclude(package=None):
        # A logged model's name has no slash and no dot, but it may have what Windows takes for one.
        name = model.name.replace("\\", "_")
        folders[model.package_id] = name = f"{name}-{model.eid}" if name in taken else name
        taken.add(name)
    files = PackageFile.objects.filter(package__in=list(folders)).select_related("blob").order_by("package", "path")
    return members | {join(folders[file.package_id], file.path): file for file in files}
