"""Images, sounds, videos, pages and texts of one key at one step, with the candidates side by side."""

from typing import ClassVar

from django import forms

from tracking.models import Candidate, Media, MediaKind
from tracking.views.panels.base import Data, Empty, Panel
from tracking.views.panels.media_steps import at_slider, key_field, media_of
from tracking.views.source import Source

KINDS = (MediaKind.IMAGE, MediaKind.AUDIO, MediaKind.VIDEO, MediaKind.HTML, MediaKind.TEXT)
MAX_ITEMS = 48


class Gallery(Panel, tag="media", frozen=True):
    label: ClassVar[str] = "Images, audio, video or text"
    order: ClassVar[int] = 1
    has_script: ClassVar[bool] = True
    is_wide: ClassVar[bool] = True

    key: str = ""

    def subject(self) -> str:
        return self.key

    def data(self, source: Source, pixels: int) -> Data:
        media = media_of(source, KINDS, self.key)
        slider, lines = at_slider(source, media)
        if not lines:
            raise Empty("No images yet.", f"mlflow.log_image(image, key={self.key or 'samples'!r}, step=step)")
        cells, csv = [], [["candidate", "name", "step", "caption", "path"]]
        most = max(MAX_ITEMS // len(lines), 2)
        for line, step in lines:
            candidate = line.members[0]
            own = media.filter(candidate=candidate, step=step or 0) if step is not None else media.none()
            found = list(own.select_related("file__blob").order_by("timestamp", "pk")[:most])
            items = [_item(source, candidate, each) for each in found]
            more = own.count() - most if len(items) == most else 0
            cells.append({"label": line.label, "colour": line.colour, "step": step, "items": items, "more": more})
            csv += [
                [str(candidate.iid), candidate.name, str(step), each.caption, each.file.path if each.file else ""]
                for each in found
            ]
        return {"key": self.key, "slider": slider, "cells": cells, "names_owners": len(source.shown) > 1, "csv": csv}

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        return {"key": key_field(source, KINDS, self.key)}


def _item(source: Source, candidate: Candidate, media: Media) -> Data:
    if not media.file:
        return {"kind": media.kind, "text": media.caption}
    return {
        "kind": media.kind,
        "caption": media.caption[:500],
        "address": source.file_address(candidate, media.file),
        "page": source.file_page(candidate, media.file),
    }
