"""The forms of a release policy and its checks."""

from typing import Any, ClassVar

from django import forms

from protocol import limits
from registry.models import Kind, Protection
from registry.policy.rules import Check, ExamplesCheck, NoWorseCheck, TagCheck, ThresholdCheck
from registry.views.forms import CommentField


def policy_values(protection: Protection) -> dict[str, Any]:
    """Return the stored policy as the values of a PolicyForm."""
    policy = protection.rules
    return {
        "approvals": policy.approvals,
        "approver_role": policy.approver_role,
        "approvers": policy.approver_names,
        "checks": [each.id for each in policy.checks],
        "emergency_rollback": policy.emergency_rollback,
    }


class PolicyForm(forms.Form):
    approvals = forms.IntegerField(
        label="How many must approve",
        min_value=1,
        max_value=limits.POLICY_APPROVALS,
        help_text="Whoever asks is never one of them.",
    )
    approver_role = forms.ChoiceField(
        label="Who may approve",
        choices=[("developer", "Developers and higher"), ("maintainer", "Maintainers and owners"), ("owner", "Owners")],
        widget=forms.RadioSelect,
    )
    approvers = forms.CharField(
        label="Only these people", required=False, help_text="Optional: usernames, with commas. They need the role too."
    )
    checks = forms.MultipleChoiceField(
        label="Checks that must pass",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Untick one to remove it.",
        error_messages={"invalid_choice": "Someone removed a check after you opened this form. Look, and save again."},
    )
    emergency_rollback = forms.BooleanField(
        label="Allow an emergency rollback",
        required=False,
        help_text="A maintainer in person can then return the alias to its previous, approved holder at once. They "
        "give a reason, and the approvers are told.",
    )
    comment = CommentField("Reason")

    def __init__(self, data: Any, protection: Protection) -> None:
        super().__init__(data, initial=policy_values(protection))
        fields: dict[str, Any] = self.fields
        fields["checks"].choices = [(each.id, str(each)) for each in protection.rules.checks]
        fields["comment"].help_text = "Needed if this weakens the policy. It stays in the history."
        if not protection.rules.checks:
            # The field stays, so that this form keeps a check that is added while it is open.
            fields["checks"].widget = forms.MultipleHiddenInput()
        if protection.kind == Kind.STAGE:
            del fields["emergency_rollback"]


class CheckForm(forms.Form):
    """Its fields are those of its `check`."""

    title: ClassVar[str]
    check: ClassVar[type[Check]]


class TagCheckForm(CheckForm):
    title, check = "A tag", TagCheck

    key = forms.CharField(label="The version's tag", help_text="Such as tests.")
    value = forms.CharField(label="Must be exactly", help_text="Such as passed.")
    token = forms.CharField(
        label="Set by the project token",
        required=False,
        help_text="Optional: the name of your CI's token. Without it, any developer can set the tag.",
    )


class MetricCheckForm(CheckForm):
    key = forms.CharField(label="Metric")
    dataset = forms.CharField(
        required=False, help_text="Optional: its name. Without it, the metric must pass on each of its datasets."
    )


class ThresholdCheckForm(MetricCheckForm):
    title, check = "A threshold", ThresholdCheck

    at_least = forms.FloatField(required=False)
    at_most = forms.FloatField(required=False)


class NoWorseCheckForm(MetricCheckForm):
    title, check = "No worse than the holder", NoWorseCheck

    better = forms.ChoiceField(
        label="Which is better", choices=[("higher", "Higher"), ("lower", "Lower")], widget=forms.RadioSelect
    )


class ExamplesCheckForm(NoWorseCheckForm):
    title, check = "Example by example", ExamplesCheck  # type: ignore[assignment]

    key = forms.CharField(label="Score", help_text="The name of a scorer, such as correctness. A pass is 1.")
    margin = forms.FloatField(
        label="The mean may be worse by", initial=0, help_text="0.02 allows two fewer passes in a hundred."
    )
    regressions = forms.IntegerField(
        label="How many examples may get worse", required=False, help_text="Optional. Without it, only the mean counts."
    )


CHECK_FORMS: dict[str, type[CheckForm]] = {
    "tag": TagCheckForm,
    "threshold": ThresholdCheckForm,
    "no_worse": NoWorseCheckForm,
    "examples": ExamplesCheckForm,
}


class EmergencyForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput)
    reason = CommentField("Reason")

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        reason = self.fields["reason"]
        reason.required, reason.help_text = True, "The approvers read it, and it stays in the history."
