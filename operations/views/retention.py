"""Retention rules. Each way of putting one to work leads through its preview."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from operations.models import RetentionRule
from operations.storage import needs, retention, rules, usage
from operations.trash import KINDS
from operations.views.storage import storage_url
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter, shorten
from tracking import selectors
from tracking.models import Experiment
from web.forms import Save, confirm, done, form_page, post_data
from web.numbers import format_count
from web.pages import maintainer_form

MAX_SHOWN = 100
Kind = RetentionRule.Kind


class RuleForm(forms.Form):
    kind = forms.ChoiceField(
        label="What it does",
        choices=[
            (Kind.CANDIDATES.value, "Move old candidates to the trash, from where they can be restored"),
            (Kind.TRASH.value, "Empty the trash of what has been there for long, for good"),
            (Kind.TRACES.value, "Delete old traces for good: they have no trash"),
        ],
        initial=Kind.CANDIDATES.value,
        widget=forms.RadioSelect,
    )
    days = forms.IntegerField(
        label="After how many days",
        min_value=1,
        max_value=limits.RETENTION_DAYS,
        help_text="Since a candidate or a trace last logged anything, or since a thing went to the trash.",
    )
    statuses = forms.MultipleChoiceField(
        label="Which candidates",
        choices=[(status, status.capitalize()) for status in retention.ENDED_STATUSES],
        initial=list(retention.ENDED_STATUSES),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Only a rule for candidates reads this. Running ones always stay.",
    )
    experiment = forms.ModelChoiceField(
        Experiment.objects.none(),
        required=False,
        empty_label="All experiments",
        to_field_name="number",
        help_text="An experiment's own rules replace the project's rules of the same kind.",
    )

    def __init__(self, actor: Actor, data: Any, initial: Any = None) -> None:
        super().__init__(data, initial=initial)
        field: Any = self.fields["experiment"]
        field.queryset = selectors.experiments(actor.project).filter(deleted_at=None).order_by("name")
        field.label_from_instance = lambda experiment: shorten(experiment, 80)

    def clean(self) -> None:
        if self.cleaned_data.get("kind") != Kind.CANDIDATES:
            self.cleaned_data["statuses"] = []
        elif self.cleaned_data.get("statuses") == []:
            self.add_error("statuses", "Choose at least one.")


@maintainer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(**fields: Any) -> HttpResponse:
        rules.check_is_new(rule := rules.draft_rule(actor, **fields))
        return redirect(_url(actor, "preview_retention_rule", rule))

    typed = {name: values if name == "statuses" else values[-1] for name, values in request.GET.lists()}
    return form_page(
        request,
        RuleForm(actor, post_data(request), initial=typed),
        save,
        title="New retention rule",
        intro="Nothing happens before you have seen what it would take.",
        submit="Preview",
        cancel_url=storage_url(actor),
    )


@maintainer_form
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Show what the rule in the query string would take, and set it."""
    if not (form := RuleForm(actor, request.GET)).is_valid():
        name, errors = next(iter(form.errors.items()))
        raise InvalidParameter(f"This is no whole rule. {form[name].label}: {errors[0]}")
    rule = rules.draft_rule(actor, **form.cleaned_data)

    def save() -> HttpResponse:
        return done(request, f"Set {rules.create_rule(actor, rule)}. It is being applied now.", storage_url(actor))

    back = _url(actor, "new_retention_rule", rule)
    return _preview_page(
        request,
        rule,
        forms.Form(post_data(request)),
        save,
        title="Set this rule?",
        submit="Set the rule",
        back_url=back,
    )


class PauseForm(forms.Form):
    """The button does what it says, whatever has become of the rule in another tab."""

    is_paused = forms.TypedChoiceField(
        choices=[(True, ""), (False, "")], coerce=lambda text: text == "True", widget=forms.HiddenInput
    )


@maintainer_form
def detail(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    """Show what a rule would take now, and pause or resume it."""
    rule = rules.get_rule(actor.project, pk)

    def save(is_paused: bool) -> HttpResponse:
        rules.set_paused(actor, rule, is_paused=is_paused)
        return done(request, f"{'Paused' if is_paused else 'Resumed'} {rule}.", storage_url(actor))

    form, submit = (
        PauseForm(post_data(request), initial={"is_paused": not rule.is_paused}),
        "Resume" if rule.is_paused else "Pause",
    )
    return _preview_page(request, rule, form, save, title=str(rule).capitalize(), submit=submit)


@maintainer_form
def delete(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    rule = rules.get_rule(actor.project, pk)

    def save() -> HttpResponse:
        rules.delete_rule(actor, rule)
        return done(request, f"Deleted retention rule {pk}.", storage_url(actor))

    return confirm(
        request,
        save,
        f"This ends the rule: {rule.summary}. What it has moved to the trash stays there.",
        *(
            f"The project's rule then holds for {rule.experiment} too: {other.summary}."
            for other in rules.successors(rule)
        ),
        title=f"Delete {rule}?",
        submit="Delete",
        cancel_url=storage_url(actor),
    )


def _preview_page(
    request: HttpRequest, rule: RetentionRule, form: forms.Form, save: Save, **context: Any
) -> HttpResponse:
    selection = retention.select(rule)
    groups = []
    for noun, things in selection.things().items():
        if count := things.count():
            template = KINDS[things.model].name_template if things.model in KINDS else "operations/trash_name.html"
            shown = list(things.order_by("pk")[:MAX_SHOWN])
            groups.append((format_count(count, noun), template, shown, count - len(shown)))
    return form_page(
        request,
        form,
        save,
        "operations/retention_rule.html",
        rule=rule,
        groups=groups,
        keep_tag=needs.KEEP_TAG,
        files=usage.of_files(selection.files()),
        is_for_good=selection.is_for_good,
        **context,
    )


def _url(actor: Actor, name: str, rule: RetentionRule) -> str:
    query: dict[str, Any] = {"kind": rule.kind, "days": rule.days, "statuses": rule.statuses}
    if rule.experiment:
        query["experiment"] = rule.experiment.number
    return reverse(f"operations:{name}", args=[actor.project.path], query=query)
