"""The images and files in a span. A page draws only raster images that the trace holds, and asks no other host."""

import base64
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import reverse

from packages_app.api.transfers import download, read_first_bytes
from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Feature, Project
from traces import selectors, values
from traces.chats.parts import ATTACHMENT_SCHEME, is_media
from traces.models import Trace
from web.pages import project_page

FOLDER = "attachments"
MAX_ATTACHMENTS = 5000
MAX_IMAGE_BYTES = 25 * 1024**2

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_SIGNATURE_BYTES = 12
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}")
_URL_SAFE = str.maketrans("-_", "+/", "\r\n")


class Media(NamedTuple):
    label: str
    image: str = ""
    """What an `<img>` may load."""
    link: str = ""


class Attachments:
    """Turns the addresses in one trace's spans into what a page may show."""

    def __init__(self, project: Project, trace: Trace) -> None:
        self._project, self._trace = project, trace

    def resolve(self, address: str) -> Media:
        if address.startswith(ATTACHMENT_SCHEME):
            return self._attachment(address)
        if is_media(address):
            return _inline(address)
        return Media(f"Not loaded, since it is kept elsewhere: {values.truncate(address, 500)}")

    def _attachment(self, address: str) -> Media:
        name, _, query = address[:1000].removeprefix(ATTACHMENT_SCHEME).partition("?")
        media_type = values.truncate(parse_qs(query).get("content_type", ["file"])[0], 100)
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or (size := self._sizes.get(f"{FOLDER}/{name}")) is None:
            return Media(f"An attachment ({media_type}) that this trace does not hold")
        url = reverse("traces:attachment", args=[self._project.path, self._trace.eid, name])
        is_image = media_type.lower() in (*_SIGNATURES, "image/jpg") and size <= MAX_IMAGE_BYTES
        return Media(f"Attachment ({media_type})", url if is_image else "", url)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return dict(Tree(self._trace.package_id).files(FOLDER).values_list("path", "blob__size")[:MAX_ATTACHMENTS])


@project_page(Feature.TRACKING)
def attachment(request: HttpRequest, actor: Actor, trace_id: str, name: str) -> HttpResponseBase:
    """Send an attachment: to be drawn if its first bytes are a raster image's, and otherwise as a download."""
    file = Tree(selectors.get_trace(actor.project, trace_id).package_id).file(f"{FOLDER}/{name}")
    media_type = _raster_type(read_first_bytes(file.blob, _SIGNATURE_BYTES))
    response = download(request, file)
    if media_type and response.status_code < 400:
        response["Content-Type"] = media_type
        response["Content-Disposition"] = "inline"
    return response


def addresses_in(value: Any) -> Iterator[str]:
    """Yield the attachments and `data:` addresses anywhere in a value."""
    if isinstance(value, str) and is_media(value):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from addresses_in(each)


def _inline(address: str) -> Media:
    """Make a `data:` address anew from its bytes, so that the type which it claims counts for nothing."""
    claimed, _, data = address.removeprefix("data:").partition(";base64,")
    data = data.translate(_URL_SAFE)
    if _BASE64.fullmatch(data) and (media_type := _raster_type(base64.b64decode(data[:16]))):
        return Media(f"Image ({media_type})", f"data:{media_type};base64,{data}")
    return Media(f"Data ({values.truncate(claimed, 100)}) that is not shown")


def _raster_type(start: bytes) -> str:
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), "")
