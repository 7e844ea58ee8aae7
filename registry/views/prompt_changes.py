"""Writing a new prompt, or a prompt's next version."""

import re

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from database.transactions import write_transaction
from projects.actors import Actor
from protocol.errors import InvalidParameter
from registry import prompts
from registry.models import Model, Version
from registry.prompts import Template
from registry.services import models, versions
from registry.views.base import developer_form, get_model, get_version, versions_of
from web.forms import MarkdownField, done, form_page, post_data


class TemplateForm(forms.Form):
    text = MarkdownField("Template", rows=16)
    message = forms.CharField(label="Commit message", required=False)

    def __init__(self, request: HttpRequest, basis: Template) -> None:
        super().__init__(
            post_data(request), initial={"text": prompts.indented(basis.text) if basis.is_chat else basis.text}
        )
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


@developer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(name: str, text: str, message: str) -> HttpResponse:
        with write_transaction():
            prompt = models.create_model(actor, name, tags={Model.PROMPT_TAG: "true"})
            _register(actor, prompt, Template({}), text, message)
        return done(request, f"Created {prompt}.", prompt.get_absolute_url())

    back = reverse("registry:prompts", args=[actor.project.path])
    form = NewPromptForm(request, Template({}))
    return form_page(request, form, save, title="New prompt", submit="Create", cancel_url=back)


@developer_form
def new_version(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    """Register a prompt's next version, starting from the one in `?from=` or from the latest."""
    prompt = get_model(actor, pk, is_prompt=True)
    asked = request.GET.get("from")
    start = get_version(actor, pk, number=asked) if asked else versions_of(actor, prompt).first()
    basis = Template.of(start) if start else Template({})

    def save(text: str, message: str) -> HttpResponse:
        version = _register(actor, prompt, basis, text, message)
        return done(request, f"Registered {version}.", version.get_absolute_url())

    return form_page(
        request,
        TemplateForm(request, basis),
        save,
        title=f"New version of {prompt}",
        intro=f"It starts from version {start.number}, and keeps any model config and response format."
        if start
        else "",
        submit="Register",
        cancel_url=(start or prompt).get_absolute_url(),
    )


def _register(actor: Actor, prompt: Model, basis: Template, text: str, message: str) -> Version:
    if basis.is_chat and not prompts.parse_chat(text):
        rule = 'A chat prompt is a JSON list such as [{"role": "user", "content": "Hello"}].'
        raise InvalidParameter(rule).about("text")
    tags = basis.tags_for_next_version(text)
    return versions.create_version(actor, prompt, source=prompts.SOURCE, description=message, tags=tags)
