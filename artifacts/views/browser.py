"""The artifact browser: a folder's list or a file's preview. `?download` sends the file, or the folder as a zip."""

from itertools import accumulate
from typing import Any

from django.db.models import Count, Max, Sum
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from artifacts.views import downloads, reports
from artifacts.views.artifact_roots import ArtifactRoot
from artifacts.views.outline import outline
from artifacts.views.previews import preview
from packages_app.api.transfers import download
from packages_app.models import PackageFile
from packages_app.selectors import Entry
from protocol.errors import NotFound, shorten
from protocol.paths import clean_path, join, natural_sort_key
from tracking.models import LoggedModel
from web.pages import paginate

PAGE_SIZE = 100


def browse(request: HttpRequest, root: ArtifactRoot, path: str = "") -> HttpResponseBase:
    path = clean_path(path)
    if path and (file := root.tree.find(path)):
        return _file(request, root, path, file)
    if path and not root.tree.files(path).exists():
        # As in `runs:/<id>/<name>`, a folder that is not there may be a logged model's name.
        name, _, below = path.partition("/")
        if not root.logged_model and (logged_model := root.logged_models().filter(name=name).first()):
            return redirect(root.within(logged_model).url(below))
        raise NotFound(f"There is no file or folder '{shorten(path)}' here.")
    if "download" in request.GET:
        return downloads.zipped(request, path.rpartition("/")[2] or root.zip_name, _zip_members(root, path))
    return _folder(request, root, path)


def _file(request: HttpRequest, root: ArtifactRoot, path: str, file: PackageFile) -> HttpResponseBase:
    if "download" in request.GET:
        return download(request, file)
    if "embed" in request.GET:
        return downloads.embedded(request, file)
    as_source = "source" in request.GET
    shown = preview(file, as_source=as_source)
    context = {"file": file, "preview": shown, "as_source": as_source}
    if shown.kind == "html":
        context["frame_url"] = reports.frame_url(root, path)
    elif shown.kind == "markdown":
        context["prose"] = reports.markdown_of(root, path, shown.text)
    context |= {"embed_url": root.url(path, embed="1"), "source_url": root.url(path, source="1")}
    context["levels"] = outline(root, path)
    return _render(request, root, path, "artifacts/file.html", context)


def _folder(request: HttpRequest, root: ArtifactRoot, path: str) -> HttpResponseBase:
    rows: list[tuple[Entry, LoggedModel | None]] = []
    if not path and not root.logged_model:
        totals = root.logged_models().annotate(
            size=Sum("package__files__blob__size", default=0),
            file_count=Count("package__files"),
            uploaded_at=Max("package__files__uploaded_at"),
        )
        rows += [(Entry(m.name, True, m.size, m.file_count, "", m.uploaded_at), m) for m in totals]
    entries = sorted(root.tree.entries(path), key=lambda entry: (not entry.is_dir, natural_sort_key(entry.name)))
    rows += [(entry, None) for entry in entries]
    page = paginate(request, rows, size=PAGE_SIZE)
    context = {
        "page": page,
        "rows": [
            (entry, model, root.within(model).url() if model else root.url(join(path, entry.name)))
            for entry, model in page
        ],
        "size": sum(entry.size for entry, _ in rows),
        "file_count": sum(entry.file_count for entry, _ in rows),
        "levels": outline(root, path, entries),
        "upload_url": root.action_url("upload", path),
    }
    return _render(request, root, path, "artifacts/folder.html", context)


def _render(
    request: HttpRequest, root: ArtifactRoot, path: str, template: str, context: dict[str, Any]
) -> HttpResponseBase:
    names = path.split("/") if path else []
    trail = [("Artifacts", root.within(None).url())]
    if root.logged_model:
        trail.append((root.logged_model.name, root.url()))
    trail += zip(names, map(root.url, accumulate(names, join)), strict=True)
    context |= {
        "tab": "artifacts",
        "root": root,
        "path": path,
        "trail": trail,
        "here": root.url(path),
        "download_url": root.url(path, download="1"),
        "delete_url": root.action_url("delete_files", path),
        "promote_query": root.query(path=path),
    }
    return render(request, template, root.context() | context)


def _zip_members(root: ArtifactRoot, path: str) -> dict[str, PackageFile]:
    tree = root.tree
    start = len(path) + 1 if path else 0
    members = {tree.relative(file)[start:]: file for file in tree.files(path).select_related("blob")}
    if path or root.logged_model:
        return members
    taken = {member.partition("/")[0] for member in members}
    folders = {}
    for model in root.logged_models().exclude(package=None):
        # A logged model's name has no slash and no dot, but it may have what Windows takes for one.
        name = model.name.replace("\\", "_")
        folders[model.package_id] = name = f"{name}-{model.eid}" if name in taken else name
        taken.add(name)
    files = PackageFile.objects.filter(package__in=list(folders)).select_related("blob").order_by("package", "path")
    return members | {join(folders[file.package_id], file.path): file for file in files}
