"""Turns the images, sounds, texts and histograms in summaries into a candidate's media."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from imports.readers.tensorboard import tensors
from imports.readers.tensorboard.messages import decode_text
from imports.report import Unreadable
from protocol import limits
from tracking.records import LoggedMedia

KINDS = {b"images": "image", b"audio": "audio", b"text": "text", b"histograms": "histogram"}
"""By the name of TensorBoard's plugin."""

_SIGNATURES = {
    "image": {"png": rb"\x89PNG", "jpg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF....WEBP", "bmp": rb"BM"},
    "audio": {"wav": rb"RIFF....WAVE", "mp3": rb"ID3|\xff[\xe0-\xff]", "ogg": rb"OggS", "flac": rb"fLaC"},
}

Item = tuple[LoggedMedia, dict[str, bytes]]
"""One of the media, and the file that goes with it, by its path."""


def items_of(value: Any, place: LoggedMedia) -> Iterator[Item]:
    """Yield the media in a value. `place` has their kind, key, step and time."""
    is_tensor = value.HasField("tensor")
    if place.kind == "histogram":
        read = tensors.histogram_from_tensor if is_tensor else tensors.histogram_from_buckets
        if histogram := read(value.tensor if is_tensor else value.histogram):
            yield place._replace(histogram=histogram), {}
    elif not is_tensor:
        yield _with_file(place, getattr(value, place.kind).content, 0)
    elif value.tensor.dtype != tensors.STRING:
        raise Unreadable("its tensor holds no strings.")
    elif place.kind == "text":
        yield _text(place, value.tensor)
    elif place.kind == "image":
        # The first two are the width and the height.
        for index, content in enumerate(value.tensor.strings[2:]):
            yield _with_file(place, content, index)
    else:
        if len(strings := list(value.tensor.strings)) % 2:
            raise Unreadable("each row of its tensor needs a sound and a label.")
        for index, (content, label) in enumerate(zip(strings[::2], strings[1::2], strict=True)):
            yield _with_file(place._replace(caption=decode_text(label)[: limits.VALUE]), content, index)


def _text(place: LoggedMedia, tensor: Any) -> Item:
    """Return a text, with a line for each row of a table. One that is too long to show is also kept as a file."""
    cells, shape = list(map(decode_text, tensor.strings)), tensors.shape_of(tensor)
    width = max(shape[-1], 1) if len(shape) > 1 else 1
    text = "\n".join(" | ".join(cells[at : at + width]) for at in range(0, len(cells), width))
    if len(text) <= limits.VALUE:
        return place._replace(caption=text), {}
    path = _path(place, content := text.encode(), 0, "txt")
    ending = f"\n[The whole text is in {path}]"
    return place._replace(caption=text[: limits.VALUE - len(ending)] + ending), {path: content}


def _with_file(place: LoggedMedia, content: bytes, index: int) -> Item:
    for extension, signature in _SIGNATURES[place.kind].items():
        if re.match(signature, content, re.DOTALL):
            path = _path(place, content, index, extension)
            return place._replace(path=path), {path: content}
    raise Unreadable(f"its bytes are none of {', '.join(_SIGNATURES[place.kind])}.")


def _path(place: LoggedMedia, content: bytes, index: int, extension: str) -> str:
    """Return a path that every client can fetch. The digest keeps apart what a resumed run logs at the same step."""
    folder = re.sub(r"[^\w-]+", "_", place.key)[:60]
    return f"tensorboard/{folder}/step_{place.step}_{index}_{hashlib.sha256(content).hexdigest()[:12]}.{extension}"
