"""Uploading and deleting files in the artifact browser. `?path=` is the folder or file."""

from collections import Counter
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import TooManyFilesSent
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import filesizeformat
from django.views.decorators.csrf import csrf_protect

from artifacts import files
from artifacts.views.artifact_roots import ArtifactRoot
from packages_app.api.transfers import transfer
from packages_app.selectors import Tree
from packages_app.storage import as_storage_outage
from protocol.errors import InvalidParameter, NotFound, Refusal, shorten
from protocol.paths import clean_path, join
from web.api.bodies import CHUNK_BYTES
from web.forms import confirm, done, form_page, post_data
from web.numbers import format_count
from web.submissions import answer_if_repeated

MAX_FILES = settings.DATA_UPLOAD_MAX_NUMBER_FILES
TOO_MANY_FILES = f"Choose at most {MAX_FILES} files at a time. For more, use the MLflow client's log_artifacts."


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    widget = MultipleFileInput({"data-max-files": MAX_FILES, "data-too-many": TOO_MANY_FILES})

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, each, initial) for each in data or [None]]


class UploadForm(forms.Form):
    uploads = MultipleFileField(label="Files", allow_empty_file=True)
    folder = forms.CharField(required=False, help_text="Optional, such as plots/final. It is made if need be.")
    replace = forms.BooleanField(label="Replace files that have the same name", required=False)

    def clean_folder(self) -> str:
        return str(self.cleaned_data["folder"]).replace("\\", "/").lstrip("/")


def upload(request: HttpRequest, root: ArtifactRoot) -> HttpResponse:
    """Show the upload form, or store its files.

    Its route is exempt from the CSRF middleware, which would take in the whole body before the role is checked.
    """
    if request.method != "POST":
        return _upload(request, root)
    if int(request.META.get("CONTENT_LENGTH") or 0) > settings.MAX_FILE_BYTES:
        raise InvalidParameter(f"An upload takes at most {filesizeformat(settings.MAX_FILE_BYTES)}.")
    with transfer(request), as_storage_outage(OSError):
        try:
            return answer_if_repeated(request) or _upload(request, root)
        except TooManyFilesSent:
            messages.error(request, f"Nothing was uploaded. {TOO_MANY_FILES}")
            return redirect(request.get_full_path())


@csrf_protect
def _upload(request: HttpRequest, root: ArtifactRoot) -> HttpResponse:
    def save(uploads: list["UploadedFile[bytes]"], folder: str, replace: bool) -> HttpResponse:
        folder = clean_path(folder)
        paths = [clean_path(join(folder, each.name or "")) for each in uploads]
        if twice := [path for path, count in Counter(paths).items() if count > 1]:
            advice = f"Nothing was uploaded: more than one file is named '{twice[0]}'. Rename one, or use two folders."
            raise InvalidParameter(advice).about("uploads")
        if not replace and (taken := next(filter(root.tree.find, paths), None)):
            advice = f"'{taken}' is already there. Choose the files again, with another folder or with Replace."
            raise InvalidParameter(advice).about("uploads")
        for stored, (path, each) in enumerate(zip(paths, uploads, strict=True)):
            try:
                files.upload(root.actor, root.owner, path, each.chunks(CHUNK_BYTES))
            except Refusal as refusal:
                if stored:
                    refusal.on_pages(
                        f"{refusal.page_text} Before that, {format_count(stored, 'file')} had been stored."
                    )
                    refusal.field_error = None
                raise
        return done(request, f"Uploaded {format_count(len(paths), 'file')}.", root.url(folder))

    start = clean_path(request.GET.get("path", ""))
    limit = f"Up to {MAX_FILES} files and {filesizeformat(settings.MAX_FILE_BYTES)} at once."
    return form_page(
        request,
        UploadForm(post_data(request), request.FILES or None, initial={"folder": start}),
        save,
        check=root.owner.destination,
        title=f"Upload to {shorten(root.owner.row, 200)}",
        intro=limit,
        submit="Upload",
        cancel_url=root.url(start),
        **root.context(),
    )


def delete(request: HttpRequest, root: ArtifactRoot) -> HttpResponse:
    path = clean_path(request.GET.get("path", ""))
    affected = Tree.at(root.tree.package_id, join(root.tree.root, path)).files()
    if not path or not (root.tree.find(path) or root.tree.files(path).exists()):
        raise NotFound(f"There is no file or folder '{shorten(path)}' here.")

    def save() -> HttpResponse:
        count = files.delete(root.actor, root.owner, path)
        folder = path
        while folder and not root.tree.files(folder).exists():
            folder = folder.rpartition("/")[0]
        return done(request, f"Deleted {format_count(count, 'file')}.", root.url(folder))

    totals = affected.aggregate(count=Count("pk"), size=Sum("blob__size"))
    return confirm(
        request,
        save,
        f"This deletes {format_count(totals['count'], 'file')} ({filesizeformat(totals['size'])}) for good: files "
        "do not go to the trash.",
        *root.deletion_warnings,
        "Locked versions keep their own copies.",
        check=root.owner.destination,
        title=f"Delete {path}?",
        submit="Delete",
        cancel_url=root.url(path),
        **root.context(),
    )
