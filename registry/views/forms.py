"""The registry's forms. They tidy what people type; the rules are the services'."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from projects.views.forms import Description
from registry.models import Model, Stage


class Label(forms.CharField):
    """People write a semver as v1.2.0, and an alias as @champion."""

    def __init__(self, prefixes: str, **options: Any) -> None:
        super().__init__(**options)
        self.prefixes = prefixes

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").lstrip(self.prefixes)


class ModelForm(forms.Form):
    name = forms.CharField(help_text="Clients load it as models:/NAME/1.")
    description = Description("Model card", rows=14)


class VersionForm(forms.Form):
    description = Description("Version card", rows=14)


class NewVersionForm(forms.Form):
    semver = Label("vV", label="Version", required=False, help_text="A semantic version. Leave it empty for the next.")
    description = Description()


class AliasForm(forms.Form):
    alias = Label("@", help_text="Such as champion. If another version has it, it moves here.")


class StageForm(forms.Form):
    stage = forms.TypedChoiceField(choices=[(s, s) for s in Stage.values], coerce=Stage, widget=forms.RadioSelect)
    archive_existing = forms.BooleanField(label="Archive the other versions in that stage", required=False)


class TagForm(forms.Form):
    key = forms.CharField(help_text="A tag with this key is replaced.")
    value = forms.CharField(required=False)


class PromoteForm(forms.Form):
    source = forms.ChoiceField(
        label="What to register",
        widget=forms.RadioSelect,
        help_text="For any other folder or file, open it under Artifacts and promote it from there.",
    )
    model = forms.ModelChoiceField(Model.objects.none(), required=False, empty_label="A new model")
    name = forms.CharField(
        label="Name of the new model", required=False, widget=forms.TextInput({"placeholder": "my-model"})
    )
    semver = Label("vV", label="Version", required=False, help_text="Optional: a semantic version, such as 1.2.0.")
    alias = Label("@", required=False, help_text="Optional, such as champion. It moves here from another version.")
    description = Description(rows=4)

    def __init__(self, data: Any, sources: dict[str, str], models: QuerySet[Model], **options: Any) -> None:
        super().__init__(data, **options)
        fields: dict[str, Any] = self.fields
        fields["source"].choices, fields["model"].queryset = sources.items(), models

    def clean(self) -> None:
        model, name = self.cleaned_data.get("model"), self.cleaned_data.get("name")
        if model and name:
            self.add_error("name", f"Leave this empty to add a version to {model}, or choose 'A new model' above.")
        elif not (model or name or self.has_error("model")):
            self.add_error("name", "Name the new model, or choose one above.")
