"""The forms that make, change and delete datasets and their records."""

import json
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from projects.actors import Actor
from protocol.errors import AlreadyExists, InvalidParameter, NotFound, shorten
from traces.datasets import contents, selectors
from traces.models import DatasetRecord
from traces.services import dataset_records, datasets
from traces.views.excerpts import one_line, truncated
from traces.views.selection import abridged, selected_ids
from tracking.views.forms import developer_form
from web.forms import confirm, done, form_page, post_data
from web.numbers import format_count
from web.pages import PAGE_SIZE, next_url

# A browser sends up to nine bytes for a character, and the server takes a form of 2.5 MB.
MAX_EDITED_CHARS = 200_000

_PAGE: dict[str, Any] = {"section": "datasets"}
_RECORD_PAGE = "traces/datasets/record_form.html"


class NameForm(forms.Form):
    name = forms.CharField()


class JsonText(forms.CharField):
    """JSON as it was typed. Django's own field takes `{}` for a field left empty, and cannot say what is wrong."""

    def __init__(self, rows: int, help_text: str, *, required: bool = False) -> None:
        widget = forms.Textarea({"rows": rows, "class": "mono json", "spellcheck": "false"})
        super().__init__(required=required, widget=widget, help_text=help_text)

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            json.loads(value or "{}")
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise forms.ValidationError(f'This is not JSON, at {place}: {error.msg}. Text needs "quotes".') from None
        except (ValueError, RecursionError):
            raise forms.ValidationError("This is nested too deeply, or has a number that is too long.") from None


class RecordForm(forms.Form):
    inputs = JsonText(8, 'The arguments of the function to evaluate, such as {"question": "Why?"}.', required=True)
    expectations = JsonText(6, 'Optional: what scorers compare with, such as {"expected_response": "Because."}.')
    outputs = JsonText(3, "Optional: any JSON. An evaluation without a function scores this.")
    tags = JsonText(3, 'Optional, such as {"topic": "billing"}.')


@developer_form
def new_dataset(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(name: str) -> HttpResponse:
        return redirect(datasets.create_dataset(actor, check_name_is_free(actor, name)))

    back = reverse("traces:datasets", args=[actor.project.path])
    form = NameForm(post_data(request))
    return form_page(request, form, save, title="New dataset", submit="Create", cancel_url=back, **_PAGE)


@developer_form
def rename_dataset(request: HttpRequest, actor: Actor, dataset_id: str) -> HttpResponse:
    dataset = selectors.get_dataset(actor.project, dataset_id, deleted_too=True)

    def save(name: str | None = None) -> HttpResponse:
        if name not in (None, dataset.name):
            datasets.rename_dataset(actor, dataset_id, check_name_is_free(actor, str(name)))
        return redirect(dataset)

    return form_page(
        request,
        NameForm(post_data(request), initial={"name": dataset.name}),
        save,
        stored=lambda: {"name": datasets.get_for_update(actor, dataset_id).name},
        check=lambda: datasets.check_active(dataset),
        title="Rename the dataset",
        intro="Evaluations are compared only on data with the same name. Earlier ones keep the name that they logged.",
        submit="Save",
        cancel_url=dataset.get_absolute_url(),
        **_PAGE,
    )


@developer_form
def delete_dataset(request: HttpRequest, actor: Actor, dataset_id: str) -> HttpResponse:
    dataset = selectors.get_dataset(actor.project, dataset_id, deleted_too=True)

    def save() -> HttpResponse:
        datasets.delete_dataset(actor, dataset_id)
        listing = reverse("traces:datasets", args=[actor.project.path])
        return done(request, f"Moved the dataset {shorten(dataset, 80)} to the trash.", listing)

    return confirm(
        request,
        save,
        f"It goes to the trash with its {format_count(dataset.record_count, 'record')}, and clients stop seeing it.",
        "Evaluations keep the records that they ran on.",
        check=lambda: datasets.check_active(dataset),
        title=f"Delete {shorten(dataset, 80)}?",
        submit="Delete",
        cancel_url=dataset.get_absolute_url(),
        **_PAGE,
    )


@developer_form
def add_record(request: HttpRequest, actor: Actor, dataset_id: str) -> HttpResponse:
    dataset = selectors.get_dataset(actor.project, dataset_id, deleted_too=True)

    def save(**typed: str) -> HttpResponse:
        dataset_records.add_record(actor, dataset_id, _parsed(typed) | {"source": {"source_type": "HUMAN"}})
        last_page = dataset.record_count // PAGE_SIZE + 1
        return done(request, "Added the record.", f"{dataset.get_absolute_url()}?page={last_page}")

    return form_page(
        request,
        RecordForm(post_data(request)),
        save,
        _RECORD_PAGE,
        check=lambda: datasets.check_active(dataset),
        title=f"Add a record to {shorten(dataset, 80)}",
        submit="Add",
        cancel_url=dataset.get_absolute_url(),
        **_PAGE,
    )


@developer_form
def edit_record(request: HttpRequest, actor: Actor, dataset_id: str, record_id: str) -> HttpResponse:
    dataset = selectors.get_dataset(actor.project, dataset_id, deleted_too=True)
    back = next_url(request, dataset.get_absolute_url())
    row = dataset_records.current(dataset).filter(eid=record_id).first()
    shown = _as_typed(row) if row else {}

    def check() -> None:
        dataset_records.get_current_record(datasets.check_active(dataset), record_id)
        if sum(map(len, shown.values())) > MAX_EDITED_CHARS:
            raise InvalidParameter("This record is too long for a form. Change it with merge_records.")

    def stored() -> dict[str, str]:
        return _as_typed(dataset_records.get_current_record(datasets.get_for_update(actor, dataset_id), record_id))

    def save(**typed: str) -> HttpResponse:
        dataset_records.edit_record(actor, dataset_id, record_id, _parsed(typed))
        return done(request, "Saved the record.", back)

    return form_page(
        request,
        RecordForm(post_data(request), initial=shown),
        save,
        _RECORD_PAGE,
        stored=stored,
        check=check,
        title=f"Edit a record of {shorten(dataset, 80)}",
        intro="Earlier evaluations keep the record as it was.",
        submit="Save",
        cancel_url=back,
        **_PAGE,
    )


@developer_form
def delete_records(request: HttpRequest, actor: Actor, dataset_id: str) -> HttpResponse:
    """Delete the records that `c` names in the query string."""
    dataset = datasets.check_active(selectors.get_dataset(actor.project, dataset_id, deleted_too=True))
    rows = dataset_records.current(dataset).filter(eid__in=selected_ids(request, "records")).order_by("position")
    if not (inputs := dict(rows.values_list("eid", truncated("inputs", 2000)))):
        raise NotFound("This dataset has no such records. They may have been deleted already.")
    back = next_url(request, dataset.get_absolute_url())

    def save() -> HttpResponse:
        count = dataset_records.delete_records(actor, dataset_id, list(inputs))
        return done(request, f"Deleted {format_count(count, 'record')}.", back)

    return confirm(
        request,
        save,
        *abridged([one_line(text, 120) for text in inputs.values()]),
        title=f"Delete {format_count(len(inputs), 'record')}?",
        intro="Earlier evaluations keep the records that they ran on.",
        submit="Delete",
        cancel_url=back,
        **_PAGE,
    )


def check_name_is_free(actor: Actor, name: str) -> str:
    """Return the name unless a dataset has it. Clients may repeat one, but then cannot get either by its name."""
    if selectors.datasets(actor.project).filter(name=name).exists():
        raise AlreadyExists("A dataset with this name already exists. Choose another.").about("name")
    return name


def _as_typed(row: DatasetRecord) -> dict[str, str]:
    content = contents.decode(row)
    return {
        part: "" if part != "inputs" and content[part] in (None, {}) else contents.to_json(content[part], indent=2)
        for part in RecordForm.base_fields
    }


def _parsed(typed: dict[str, str]) -> dict[str, Any]:
    return {part: json.loads(text or "{}") for part, text in typed.items()}
