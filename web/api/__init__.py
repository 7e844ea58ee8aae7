"""What every API view is built from."""

import sys
from importlib import import_module

_OPTIONAL = ("django.contrib.postgres", "pygments", "requests", "yaml")


def _import_drf_lightly() -> None:
    """Keep DRF from loading what it finds installed for features that are not used here. That saves idle memory."""
    hidden = [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("rest_framework.compat")
    finally:
        for name in hidden:
            del sys.modules[name]


_import_drf_lightly()
