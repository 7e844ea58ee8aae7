"""The kinds of panel. Each module here with a subclass of `base.Panel` adds one."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import msgspec

from protocol.errors import InvalidParameter, shorten
from tracking.views.panels.base import Panel

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

KINDS: dict[str, type[Panel]] = {each.kind(): each for each in sorted(Panel.__subclasses__(), key=lambda k: k.order)}


def parse_panel(spec: str, changes: Mapping[str, Any] = {}) -> Panel:
    """Read a panel from its JSON, with some of its fields changed."""
    try:
        fields = msgspec.json.decode(spec, type=dict[str, Any]) | dict(changes)
        if "\\u0000" in spec or (kind := KINDS.get(str(fields.get("kind")))) is None:
            raise ValueError(f"it must be of one of the kinds {', '.join(KINDS)}")
        return msgspec.convert(fields, kind, strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidParameter(f"This panel's description cannot be read: {shorten(error)}.") from None
