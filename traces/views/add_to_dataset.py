"""The form that adds chosen traces to a dataset."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from database.transactions import write_transaction
from projects.actors import Actor
from protocol.errors import InvalidParameter, NotFound, shorten
from traces import selectors as traces
from traces.datasets import contents, selectors
from traces.datasets.from_traces import record_of
from traces.models import EvaluationDataset, Trace
from traces.services import dataset_records, datasets
from traces.views.dataset_forms import check_name_is_free
from traces.views.excerpts import one_line
from traces.views.selection import abridged, selected_ids
from tracking.views.forms import developer_form
from web.forms import done, form_page, post_data
from web.numbers import format_count
from web.pages import next_url


class DatasetChoice(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: EvaluationDataset) -> str:
        return f"{shorten(obj.name, 80)} ({format_count(obj.record_count, 'record')})"


class AddTracesForm(forms.Form):
    dataset = DatasetChoice(
        EvaluationDataset.objects.none(),
        to_field_name="eid",
        required=False,
        empty_label="A new dataset",
        error_messages={"invalid_choice": "That dataset has been deleted. Choose another."},
    )
    name = forms.CharField(label="Name of the new dataset", required=False, widget=forms.TextInput({"placeholder": ""}))
    with_outputs = forms.BooleanField(
        label="Keep the outputs too", required=False, help_text="For an evaluation that scores them as they are."
    )

    def __init__(self, data: Any, actor: Actor) -> None:
        super().__init__(data)
        choice: Any = self.fields["dataset"]
        choice.queryset = selectors.datasets(actor.project).defer("schema").order_by("-updated_ms", "-pk")

    def clean(self) -> None:
        chosen, name = self.cleaned_data.get("dataset"), self.cleaned_data.get("name")
        if not self.errors and bool(chosen) == bool(name):
            advice = "Empty this, or choose “A new dataset” above." if name else "Name it, or choose a dataset above."
            self.add_error("name", advice)


@developer_form
def add_traces(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Add the traces that `c` names in the query string."""
    asked = selected_ids(request, "traces")
    rows = traces.traces(actor.project).filter(eid__in=asked).select_related("experiment")
    if not (chosen := list(rows.order_by("start_ms", "eid"))):
        raise NotFound("This project has no such traces. They may have been deleted.")
    usable = {trace: record for trace in chosen if (record := record_of(trace, with_outputs=False))}
    back = next_url(request, reverse("traces:traces", args=[actor.project.path, chosen[0].experiment.number]))

    def check() -> None:
        if not usable:
            raise InvalidParameter("A record needs named inputs, and no root span of these traces has any.")

    @write_transaction()
    def save(dataset: EvaluationDataset | None, name: str, with_outputs: bool) -> HttpResponse:
        check()
        dataset = dataset or datasets.create_dataset(actor, check_name_is_free(actor, name))
        records = [record for trace in usable if (record := record_of(trace, with_outputs=with_outputs))]
        added, merged = dataset_records.merge_records(actor, dataset.eid, records)
        datasets.link_experiments(actor, dataset.eid, {t.experiment for t in usable if not t.experiment.deleted_at})
        said = f"Added {format_count(added, 'record')} to {shorten(dataset, 80)}."
        if merged:
            said += f" Merged {format_count(merged, 'trace')} into records with the same inputs."
        if left_out := len(asked) - len(records):
            said += f" Left out {format_count(left_out, 'trace')}."
        return done(request, said, back)

    return form_page(
        request,
        AddTracesForm(post_data(request), actor),
        save,
        check=check,
        title=f"Add {format_count(len(usable) or len(chosen), 'trace')} to a dataset",
        intro="Each gives its root span's inputs and its expectations. A record with the same inputs gains these "
        "expectations, in place of any with the same names.",
        consequences=[*abridged([_describe(each) for each in usable.values()]), *_left_out(len(asked), chosen, usable)],
        submit="Add",
        cancel_url=back,
        section="datasets",
    )


def _describe(record: contents.Content) -> str:
    count = len(record["expectations"])
    expected = format_count(count, "expectation") if count else "no expectations"
    return f"{one_line(contents.to_json(record['inputs']), 100)} ({expected})"


def _left_out(asked: int, chosen: list[Trace], usable: dict[Trace, contents.Content]) -> list[str]:
    reasons = {"without named inputs in a root span": len(chosen) - len(usable), "deleted since": asked - len(chosen)}
    return [f"Left out: {format_count(count, 'trace')} {reason}." for reason, count in reasons.items() if count]
