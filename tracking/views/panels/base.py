"""What every kind of panel is.

A kind is a subclass whose fields are its settings. Its `data` goes to `templates/tracking/panels/<kind>.html`, and to
`static/panels/<kind>.js` if it has a script. A frozen report stores that data, so it is plain JSON, and a template must
go on taking what a release has stored.
"""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import msgspec
from django import forms

from protocol.errors import Refusal
from tracking.views.source import Source

Data = dict[str, Any]
Rows = Iterable[Sequence[Any]]
MAX_CHOICES = 200


class Empty(Refusal):
    """A panel has nothing to show yet. It shows the line of code that fills it."""

    def __init__(self, reason: str, hint: str = "") -> None:
        super().__init__(reason)
        self.hint = hint


class Panel(msgspec.Struct, tag_field="kind", omit_defaults=True, frozen=True, kw_only=True):
    label: ClassVar[str]
    order: ClassVar[int]
    """Its place among the kinds."""
    has_script: ClassVar[bool] = False
    draws_itself: ClassVar[bool] = False
    """Its script takes the data, and it has no template."""
    is_wide: ClassVar[bool] = False
    needs_many: ClassVar[bool] = False
    """It says nothing about a single candidate."""

    title: str = ""

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)

    @property
    def spec(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def heading(self) -> str:
        return self.title or self.subject() or self.label

    def subject(self) -> str:
        """Return what it shows, for a heading."""
        return ""

    def data(self, source: Source, pixels: int) -> Data:
        """Return what to draw, as fine as so many pixels show. A Refusal is shown in its place."""
        raise NotImplementedError

    @classmethod
    def rows(cls, data: Data) -> Rows:
        """Return what is drawn as the rows of a CSV file, the headings first."""
        return list(data["csv"])

    def all_rows(self, source: Source) -> Rows:
        """Return the rows of the CSV of a live panel, which may hold more than is drawn."""
        return self.rows(self.data(source, 1000))

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        """Return the fields that edit its settings, by their names."""
        return {}


def choice(label: str, choices: Iterable[tuple[str, str]], current: str = "", help_text: str = "") -> forms.ChoiceField:
    listed = dict(choices)
    listed.setdefault(current, current)
    return forms.ChoiceField(label=label, choices=listed.items(), required=False, help_text=help_text)


def named(family: str, keys: Sequence[str]) -> list[tuple[str, str]]:
    """Return keys as choices, with the names that columns have in an address."""
    return [(f"{family}.{key}", key[:80]) for key in keys[:MAX_CHOICES]]
