"""The forms of the tracking pages. The services have the rules; these only take text as a browser sends it."""

from typing import Any

from django import forms

from projects.models import Feature, Role
from tracking.leaderboard.objectives import SUMMARIES
from tracking.models import Candidate, Experiment
from web.forms import MarkdownField
from web.pages import project_page

NOTES_TAG = "mlflow.note.content"

developer_form = project_page(Feature.TRACKING, get=Role.DEVELOPER, post=Role.DEVELOPER)


def notes_of(owner: Experiment | Candidate) -> str:
    return owner.tags.filter(key=NOTES_TAG).values_list("value", flat=True).first() or ""


def name_and_notes(owner: Experiment | Candidate) -> dict[str, str]:
    """Return the stored values of a NameAndNotesForm."""
    return {"name": owner.name, "notes": notes_of(owner)}


class NameAndNotesForm(forms.Form):
    name = forms.CharField()
    notes = MarkdownField("Notes")


class ObjectiveForm(forms.Form):
    metric = forms.CharField(strip=False)
    direction = forms.ChoiceField(choices=[(each, each) for each in ("minimize", "maximize")])
    summary = forms.ChoiceField(choices=[(each, each) for each in SUMMARIES], required=False)
    """Without one, only the metric's direction is saved."""

    def clean(self) -> None:
        if self.errors:
            raise forms.ValidationError("An objective is a metric, minimize or maximize, and last, min or max.")


class WithChildrenForm(forms.Form):
    with_children = forms.BooleanField(required=False, initial=True)

    def __init__(self, data: Any, children: int) -> None:
        super().__init__(data)
        self.fields["with_children"].label = f"Also the {children:,} nested below"
        if not children:
            del self.fields["with_children"]


class MoveForm(WithChildrenForm):
    field_order = ["experiment"]
    experiment = forms.ModelChoiceField(Experiment.objects.none(), to_field_name="number", empty_label="Choose one")
