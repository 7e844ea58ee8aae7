"""The form in which a person answers the questions about a trace."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from django import forms
from django.core import signing
from django.db.models.functions import Length

from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter, Refusal
from traces import values
from traces.definitions.label_inputs import Numeric
from traces.models import Assessment, Trace
from traces.questions import Question, answers_of
from traces.services import locks, reviews

_SALT = "traces.review_form"
_NEW_TYPES = {
    "feedback:verdict": "Feedback: pass or fail",
    "feedback:number": "Feedback: a number",
    "feedback:text": "Feedback: text",
    "expectation:text": "Expectation: text",
    "expectation:json": "Expectation: JSON",
}


class Row(NamedTuple):
    question: Question
    answer: forms.BoundField
    reason: forms.BoundField


class TextField(forms.CharField):
    def __init__(self, label: str, rows: int) -> None:
        # No `maxlength`, with which a browser would cut what is pasted without a word.
        super().__init__(label=label, required=False, widget=forms.Textarea({"rows": rows}))

    def clean(self, value: Any) -> str:
        text = str(super().clean(value)).replace("\r\n", "\n")
        if len(text) > limits.REVIEW_TEXT:
            raise forms.ValidationError(f"This has {len(text):,} characters. At most {limits.REVIEW_TEXT:,} fit.")
        return text


class ReviewForm(forms.Form):
    """An answer and a reason for each question, and room for one under a new name.

    It carries its questions, so what was typed keeps its meaning if the trace has gained others since.
    """

    asked = forms.CharField(widget=forms.HiddenInput)
    new_name = forms.CharField(label="Name", required=False)
    new_type = forms.ChoiceField(label="Kind", choices=list(_NEW_TYPES.items()), required=False)
    new_answer = TextField("Value", 1)
    new_reason = TextField("Reason", 1)

    def __init__(self, data: Any, actor: Actor, trace: Trace, offered: Sequence[Question], run_id: str = "") -> None:
        super().__init__(data)
        self._actor, self._trace, self._run_id = actor, trace, run_id
        self.questions = _editable(actor, trace, offered) if data is None else _read_questions(data.get("asked", ""))
        self._stored = self._read_answers()
        self.initial = {"asked": sign_questions(self.questions), **self._stored}
        for index, question in enumerate(self.questions):
            self.fields[f"answer_{index}"] = _answer_field(question)
            self.fields[f"reason_{index}"] = reason = TextField(f"Reason for {question.name}", 1)
            reason.widget.attrs["placeholder"] = "Reason"
            reason.disabled = not question.takes_reason

    def rows(self) -> Iterator[Row]:
        for index, question in enumerate(self.questions):
            yield Row(question, self[f"answer_{index}"], self[f"reason_{index}"])

    def new_fields(self) -> list[forms.BoundField]:
        return [each for each in self if each.name.startswith("new_")]

    def clean(self) -> None:
        typed = self.cleaned_data
        for question, answer, reason in self.rows():
            self._check(question, answer.name)
            if typed.get(answer.name) in ("", []) and typed.get(reason.name) and not (answer.initial or reason.initial):
                self.add_error(answer.name, "Give an answer to go with the reason.")
        if any(typed.get(name) for name in ("new_name", "new_answer", "new_reason")):
            self._check_new()

    def lock_answers(self) -> Mapping[str, Any]:
        """Lock the trace, and return the actor's answers by field."""
        locks.get_for_update(self._actor, self._trace.eid)
        self._stored = self._read_answers()
        return self._stored

    def save(self, changed: Mapping[str, Any]) -> list[str]:
        """Store or withdraw each answer that the user changed, and return a few words on each."""
        typed, done = {**self._stored, **changed}, []
        for question, answer, reason in self.rows():
            if answer.name in changed or reason.name in changed:
                # A new reason brings its answer back, if another tab has withdrawn that.
                text = typed[answer.name] or self.cleaned_data[answer.name]
                done.append(self._save(question, text, typed[reason.name]))
        if typed["new_name"]:
            done.append(self._save(self._new_question(), typed["new_answer"], typed["new_reason"]))
        return done

    def _save(self, question: Question, answer: str | list[str], reason: str) -> str:
        about = self._actor, self._trace.eid, question.kind, question.name
        if not answer:
            reviews.withdraw_answer(*about)
            return f"{question.name} withdrawn"
        value = question.read(_as_text(answer))
        reviews.answer(*about, value, reason, run_id=self._run_id)
        return f"{question.name} ({question.write(value)})" if question.type in ("verdict", "number") else question.name

    def _check(self, question: Question, field: str) -> None:
        try:
            if self.cleaned_data.get(field):
                question.read(_as_text(self.cleaned_data[field]))
        except Refusal as refusal:
            self.add_error(field, str(refusal))

    def _check_new(self) -> None:
        for field in ("new_name", "new_type", "new_answer"):
            if self.cleaned_data.get(field) == "":
                self.add_error(field, "Fill this in.")
        if any(each.errors for each in self.new_fields()):
            return
        new = self._new_question()
        self._check(new, "new_answer")
        try:
            limits.check_name("name", new.name, limits.KEY)
        except Refusal as refusal:
            self.add_error("new_name", refusal.field_error.advice if refusal.field_error else str(refusal))
            return
        for question, answer, _ in self.rows():
            if (question.kind, question.name.casefold()) == (new.kind, new.name.casefold()) and (
                question.name != new.name or self.cleaned_data.get(answer.name)
            ):
                self.add_error("new_name", f"{question.name} is asked above. Answer it there.")
                return

    def _new_question(self) -> Question:
        kind, _, type = self.cleaned_data["new_type"].partition(":")
        return Question(self.cleaned_data["new_name"], kind, type)

    def _read_answers(self) -> dict[str, Any]:
        rows = answers_of(self._actor, self._trace.assessments.filter(name__in=[each.name for each in self.questions]))
        latest = {(row.kind, row.name): row for row in rows.order_by("created_ms", "pk").iterator(10)}
        stored: dict[str, Any] = {}
        for index, question in enumerate(self.questions):
            row: Assessment | None = latest.get((question.kind, question.name))
            if question.is_multiple_choice:
                stored[f"answer_{index}"] = row.value if row and isinstance(row.value, list) else []
            else:
                stored[f"answer_{index}"] = question.write(row.value) if row else ""
            stored[f"reason_{index}"] = row.rationale if row else ""
        return stored


def _as_text(answer: str | list[str]) -> str:
    """Return what was typed, or the JSON of the boxes that were ticked."""
    return answer if isinstance(answer, str) else values.to_json(answer)


def _answer_field(question: Question) -> forms.Field:
    if question.is_multiple_choice:
        boxes = [(each, each) for each in question.options]
        return forms.MultipleChoiceField(
            label=question.name, choices=boxes, required=False, widget=forms.CheckboxSelectMultiple
        )
    if question.type in ("verdict", "choice"):
        offered = [(each, each) for each in question.options] or zip(("pass", "fail"), question.labels, strict=True)
        choices = [*offered, ("", "No answer")]
        return forms.ChoiceField(label=question.name, choices=choices, required=False, widget=forms.RadioSelect)
    if question.type == "number":
        widget = forms.TextInput({"placeholder": str(Numeric(question.least, question.most)), "autocomplete": "off"})
        return forms.CharField(label=question.name, required=False, widget=widget)
    field = TextField(question.name, 2)
    if question.type == "json":
        field.widget.attrs |= {"placeholder": "JSON", "class": "mono"}
    return field


def _editable(actor: Actor, trace: Trace, offered: Sequence[Question]) -> list[Question]:
    """Leave out each question whose answer, from the actor's own script, is longer than the form takes."""
    own = answers_of(actor, trace.assessments.all()).alias(text_chars=Length("text"), reason_chars=Length("rationale"))
    too_long = own.exclude(text_chars__lte=limits.REVIEW_TEXT, reason_chars__lte=limits.REVIEW_TEXT)
    left_out = set(too_long.values_list("kind", "name"))
    return [each for each in offered if (each.kind, each.name) not in left_out]


def sign_questions(questions: Sequence[Question]) -> str:
    return signing.Signer(salt=_SALT).sign_object(msgspec.to_builtins(questions), compress=True)


def _read_questions(signed: str) -> list[Question]:
    try:
        return msgspec.convert(signing.Signer(salt=_SALT).unsign_object(signed), list[Question])
    except signing.BadSignature:
        raise InvalidParameter("This form is damaged or out of date. Open the trace again.") from None
