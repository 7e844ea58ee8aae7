"""Lets an HTML or Markdown file show the images, and link to the pages, that lie beside it.

HTML runs in a sandbox with an origin of its own, from which a browser sends no cookie. So its address holds a ticket:
a signed note of who is looking at whose files. Relative addresses keep it, and each request checks that person's
rights again.
"""

import posixpath
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from django.contrib.auth.models import AnonymousUser
from django.core import signing
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.safestring import SafeString

from artifacts.views.artifact_roots import ArtifactRoot
from artifacts.views.downloads import sandbox_policy, sandboxed
from artifacts.views.previews import EMBEDDED_TYPES, suffix_of
from packages_app.api.transfers import download
from projects.models import User
from protocol.errors import NotFound, Refusal, shorten
from protocol.paths import clean_path, join
from web import links
from web.pages import View
from web.tags import Target, render_markdown

TICKET_SECONDS = 3600
PLAIN_TEXT = "text/plain; charset=utf-8"
# A ticket opens no other kind of file, such as a model's weights.
REPORT_TYPES = {
    **EMBEDDED_TYPES,
    **dict.fromkeys((".csv", ".json", ".log", ".md", ".tsv", ".txt", ".yaml", ".yml"), PLAIN_TEXT),
    ".css": "text/css",
    ".js": "text/javascript",
}


def frame_url(root: ArtifactRoot, path: str) -> str:
    """Return the address from which a frame loads this HTML file, with a ticket for the person who is looking."""
    model_id = root.logged_model.eid if root.logged_model else ""
    owner_url = root.reverse("files").removesuffix("/artifacts")
    return f"{owner_url}/report/{signing.dumps([root.actor.user_id, model_id], salt=owner_url)}/{quote(path)}"


def by_ticket(page: View) -> View:
    """Let a page answer to the ticket in its address, in place of a session. It refuses in plain text."""

    def view(request: HttpRequest, ticket: str, path: str = "", **address: Any) -> HttpResponseBase:
        owner_url = quote(request.path.partition(f"/report/{ticket}/")[0])
        try:
            user_id, model_id = signing.loads(ticket, salt=owner_url, max_age=TICKET_SECONDS)
        except signing.BadSignature:
            return _notice("This preview has expired. Reload the page.", 404)
        user = User.objects.select_related("identity").filter(pk=user_id, is_active=True).first()
        request.user = user if user and not user.is_paused else AnonymousUser()
        request.GET = QueryDict(urlencode({"model": model_id}))
        try:
            return page(request, path=path, folder_url=f"{owner_url}/report/{ticket}/", **address)
        except Refusal as refusal:
            return _notice(str(refusal), refusal.status)

    return view


def report_file(request: HttpRequest, root: ArtifactRoot, path: str, folder_url: str) -> HttpResponseBase:
    """Send a file to a report's frame. A folder stands for its index.html, and a new tab gets the file's own page."""
    is_folder, path = not path or path.endswith("/"), clean_path(path)
    if request.headers.get("Sec-Fetch-Dest") == "document":
        return redirect(root.url(path))
    file = root.tree.find(join(path, "index.html") if is_folder else path)
    if file is None:
        raise NotFound(f"There is no file '{shorten(path)}' here.")
    if (media_type := REPORT_TYPES.get(suffix_of(file.name))) is None:
        raise NotFound(f"A report cannot show '{shorten(path)}'. Open the link in a new tab to download it.")
    # A policy cannot name an IPv6 address.
    hosts = {request.get_host(), urlsplit(links.site_url(links.request_origin(request))).netloc}
    sources = " ".join(sorted("'self'" if "[" in host else host + folder_url for host in hosts))
    response = sandboxed(download(request, file), media_type, sources)
    response["Referrer-Policy"] = "no-referrer"
    return response


def markdown_of(root: ArtifactRoot, path: str, text: str) -> SafeString:
    """Render a Markdown file, with its relative images and links leading to the files beside it."""
    return render_markdown(text, _resolver(root, posixpath.dirname(path)))


def _resolver(root: ArtifactRoot, folder: str) -> Callable[[str], Target | None]:
    def resolve(address: str) -> Target | None:
        relative = unquote(address.partition("#")[0].partition("?")[0])
        try:
            path = clean_path(posixpath.normpath(posixpath.join(folder, relative)))
        except Refusal:
            return None
        is_image = EMBEDDED_TYPES.get(suffix_of(path), "").startswith("image/")
        return Target(root.url(path), root.url(path, embed="1") if is_image else "") if relative else None

    return resolve


def _notice(text: str, status: int) -> HttpResponse:
    headers = {"Content-Security-Policy": sandbox_policy(), "X-Frame-Options": "SAMEORIGIN"}
    return HttpResponse(text, PLAIN_TEXT, status, headers=headers)
