"""Tells what the user of a form changed from what others changed while it was open.

The form carries a hidden snapshot of the values that it showed. A field that comes back as shown is left alone, and
one that both sides changed is a clash. Boxes that are ticked one by one never clash: each side's ticks are kept.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils.html import format_html

SHOWN_FIELD = "_shown"


def snapshot(form: forms.BaseForm) -> str:
    """Return the value of the form's hidden snapshot. A form that comes back keeps the one that it was sent with."""
    if sent := form.data.get(SHOWN_FIELD):
        return str(sent)
    return json.dumps({name: _mark(field, form[name].initial) for name, field in form.fields.items()})


def changes(form: forms.BaseForm, stored: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the cleaned fields, without those in `stored` that the user left alone. Call it under the row's lock.

    After a clash it returns None, and the form shows both values. Sent again, it then saves the user's.
    """
    now = {name: _mark(form.fields[name], value) for name, value in stored.items() if name in form.cleaned_data}
    # A POST with no snapshot, as from a script, means each value that it sends.
    shown = _read_snapshot(form) if SHOWN_FIELD in form.data else now
    changed, clashes = dict(form.cleaned_data), []
    for name, current in now.items():
        field, before = form.fields[name], shown.get(name)
        typed = _mark(field, changed[name])
        is_omitted = field.widget.value_omitted_from_data(form.data, form.files, name)
        # Whoever sends a form with a single value means that value, even if it is the one that was shown.
        if field.disabled or is_omitted or (len(stored) > 1 and typed in (before, current)):
            del changed[name]
        elif isinstance(typed, list) and isinstance(before, list):
            added = [each for each in changed[name] if each not in before and each not in current]
            changed[name] = [each for each in stored[name] if each in typed or each not in before] + added
        elif current not in (before, typed):
            clashes.append(name)
    if not clashes:
        return changed
    _show_stored(form, {name: changed.get(name, stored[name]) for name in now}, now)
    for name in clashes:
        form.add_error(name, _clash_message(form.fields[name], stored[name]))
    return None


def _mark(field: forms.Field, value: Any) -> str | list[str]:
    """Return what stands for a value in a snapshot. It is the same for the value as a browser sends it back."""
    if isinstance(field, forms.MultipleChoiceField):
        return sorted(map(str, value or ()))
    text = str(bool(value) if isinstance(field, forms.BooleanField) else "" if value is None else value)
    text = re.sub(r"\r\n?|\n", "\n" if isinstance(field.widget, forms.Textarea) else "", text)
    return hashlib.sha256((text.strip() if getattr(field, "strip", False) else text).encode()).hexdigest()[:20]


def _read_snapshot(form: forms.BaseForm) -> dict[str, Any]:
    """Return the snapshot that was sent. With one that is damaged, every field that differs is a clash."""
    try:
        return dict(json.loads(form.data[SHOWN_FIELD]))
    except (TypeError, ValueError, RecursionError):
        return {}


def _show_stored(form: forms.BaseForm, values: Mapping[str, Any], marks: Mapping[str, Any]) -> None:
    """Make the form come back with these values, as if it had been opened just now."""
    form.data = data = cast(QueryDict, form.data).copy()
    for name, value in values.items():
        data.setlist(name, [str(each) for each in (value if isinstance(value, list) else [value]) if each is not None])
    data[SHOWN_FIELD] = json.dumps(marks)


def _clash_message(field: forms.Field, stored: Any) -> str:
    labels = {str(value): label for value, label in getattr(field, "choices", ())}
    return format_html(
        "This was changed after you opened the form, so nothing was saved. Save again to keep what you have here. "
        'It is now: <span class="stored">{}</span>',
        labels.get(str(stored), stored) or "(empty)",
    )
