"""The registry's forms. They tidy what people type; the rules are the services'."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms
from django.db.models import QuerySet

from protocol import limits
from registry import labels, prompts
from registry.models import Model, Stage, Version
from registry.prompts import Template
from web.forms import MarkdownField


class PrefixedField(forms.CharField):
    """Text that drops a prefix, since people write a semver as v1.2.0 and an alias as @champion."""

    def __init__(self, prefixes: str, **options: Any) -> None:
        super().__init__(**options)
        self.prefixes = prefixes

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").lstrip(self.prefixes).lstrip()


class CommentField(MarkdownField):
    def __init__(self, label: str = "Comment") -> None:
        super().__init__(label, rows=3)
        self.help_text = f"Optional, up to {limits.COMMENT:,} characters. It stays in the history."


class ModelCardForm(forms.Form):
    name = forms.CharField(help_text="Clients load it as models:/NAME/1.")
    description = MarkdownField("Model card", rows=14)


class VersionCardForm(forms.Form):
    description = MarkdownField("Version card", rows=14)


class NewVersionForm(forms.Form):
    semver = PrefixedField(
        "vV", label="Version", required=False, help_text="A semantic version. Leave it empty for the next."
    )
    description = MarkdownField()


class AliasForm(forms.Form):
    alias = PrefixedField("@", help_text="Such as champion. If another version has it, it moves here.")


class StageForm(forms.Form):
    stage = forms.TypedChoiceField(choices=[(s, s) for s in Stage.values], coerce=Stage, widget=forms.RadioSelect)
    archive_existing = forms.BooleanField(label="Archive the other versions in that stage", required=False)


class ProtectForm(forms.Form):
    stage = forms.ChoiceField(
        label="What to protect",
        choices=[("", "An alias"), *((stage.value, f"The stage {stage}") for stage in labels.ACTIVE_STAGES)],
        initial="",
        required=False,
        widget=forms.RadioSelect,
    )
    alias = PrefixedField(
        "@",
        required=False,
        help_text="No version needs to have it yet.",
        widget=forms.TextInput({"placeholder": "champion"}),
    )

    def __init__(self, data: Any, model: Model, **options: Any) -> None:
        super().__init__(data, **options)
        if model.is_prompt:
            del self.fields["stage"]
            self.fields["alias"].required = True

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data.get("stage")) == bool(self.cleaned_data["alias"]):
            self.add_error("alias", "Either name an alias here, or choose a stage above.")


class LiftForm(forms.Form):
    comment = CommentField("Reason")


class RequestForm(forms.Form):
    REMOVE = "none"

    version = forms.ChoiceField()
    stage = forms.ChoiceField(choices=[(s, s) for s in Stage.values], widget=forms.RadioSelect)
    archive_existing_versions = forms.BooleanField(label="Archive the other versions in that stage", required=False)
    comment = CommentField("Why")

    def __init__(self, data: Any, versions: Iterable[Version], alias: str, **options: Any) -> None:
        super().__init__(data, **options)
        choices = [
            (str(each.number), f"Version {each.number}" + (f" ({each.semver})" if each.semver else ""))
            for each in sorted(versions, key=lambda each: -each.number)
        ]
        fields: dict[str, Any] = self.fields
        if alias:
            choices.append((self.REMOVE, f"No version: remove @{alias}"))
            del fields["stage"], fields["archive_existing_versions"]
        fields["version"].choices = choices


class ReviewForm(forms.Form):
    decision = forms.ChoiceField(choices=[(each, each) for each in ("approve", "reject", "withdraw", "acknowledge")])
    comment = CommentField()
    evidence_id = forms.CharField(required=False)


class RollBackForm(forms.Form):
    alias = forms.CharField(required=False, strip=False)
    version = forms.CharField(required=False, strip=False)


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
    semver = PrefixedField(
        "vV", label="Version", required=False, help_text="Optional: a semantic version, such as 1.2.0."
    )
    alias = PrefixedField(
        "@", required=False, help_text="Optional, such as champion. It moves here from another version."
    )
    description = MarkdownField(rows=4)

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


class TemplateForm(forms.Form):
    text = MarkdownField("Template", rows=16)
    message = forms.CharField(label="Commit message", required=False)

    def __init__(self, data: Any, basis: Template) -> None:
        super().__init__(data, initial={"text": prompts.indented(basis.text) if basis.is_chat else basis.text})
        text = self.fields["text"]
        text.required, text.widget.attrs["class"] = True, "mono"
        text.help_text = "Write a variable as {{name}}."
        if basis.is_chat:
            text.help_text += " This is a chat prompt: a JSON list of messages, each with a role and a content."


class NewPromptForm(TemplateForm):
    name = forms.CharField(help_text="Clients load it as prompts:/NAME/1.")
    field_order = ["name"]

    def clean_name(self) -> str:
        # The client refuses any other name, so it could not register the next version.
        if not re.fullmatch(r"[\w.-]+", name := str(self.cleaned_data["name"]), re.ASCII):
            raise forms.ValidationError("A prompt's name has only letters, digits, '_', '-' and '.'.")
        return name
