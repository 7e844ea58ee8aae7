"""Reads a prompt's version. MLflow's clients keep its template and settings in the version's tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

if TYPE_CHECKING:
    from registry.models import Version

PROMPT_TAG = "mlflow.prompt.is_prompt"
TEXT_TAG = "mlflow.prompt.text"
TYPE_TAG = "_mlflow_prompt_type"
EXPERIMENTS_TAG = "_mlflow_experiment_ids"
CONFIG_TAG = "_mlflow_prompt_model_config"
FORMAT_TAG = "_mlflow_prompt_response_format"
SETTINGS = {CONFIG_TAG: "Model config", FORMAT_TAG: "Response format"}
FIXED_TAGS = (PROMPT_TAG, TEXT_TAG, TYPE_TAG, FORMAT_TAG)
"""A version keeps these for life. Its model config is not among them, since the client has a call that changes it."""
SOURCE = "dummy-source"
"""What clients give as the source of a version, which needs one."""

VARIABLE = re.compile(r"\{\{\s*+([a-zA-Z_]\w*+(?:\.[a-zA-Z_]\w*+)*+)\s*+\}\}", re.ASCII)
_CLIENTS_OWN = ("mlflow.prompt.", "_mlflow_")


class Message(msgspec.Struct):
    role: str
    content: str | list[Any] | None = None


class Part(NamedTuple):
    heading: str
    text: str


@dataclass(frozen=True)
class Template:
    """A prompt version's text and settings, read from its tags."""

    tags: Mapping[str, str]

    @classmethod
    def of(cls, version: "Version") -> "Template":
        return cls({tag.key: tag.value for tag in version.tags.all()})

    @property
    def text(self) -> str:
        return self.tags.get(TEXT_TAG, "")

    @property
    def is_chat(self) -> bool:
        return self.tags.get(TYPE_TAG) == "chat"

    @property
    def messages(self) -> list[Part]:
        """The messages of a chat, headed by their roles. Any other template is one part with no heading."""
        chat = parse_chat(self.text) if self.is_chat else None
        return [Part(each.role, _content(each)) for each in chat] if chat else [Part("", self.text)]

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.messages for name in VARIABLE.findall(part.text)))

    @property
    def settings(self) -> list[Part]:
        return [Part(heading, indented(self.tags[key])) for key, heading in SETTINGS.items() if key in self.tags]

    def tags_for_next_version(self, text: str) -> dict[str, str]:
        """Return the tags of a version that differs from this one in its text alone."""
        kept = {key: value for key, value in self.tags.items() if key in (TYPE_TAG, *SETTINGS)}
        return {PROMPT_TAG: "true", TYPE_TAG: "text", **kept, TEXT_TAG: text}


def parse_chat(text: str) -> list[Message] | None:
    try:
        return msgspec.json.decode(text, type=list[Message])
    except (msgspec.DecodeError, RecursionError):
        return None


def has_prompt_tag(tags: Mapping[str, str]) -> bool:
    """Say whether these are the tags of a prompt."""
    return tags.get(PROMPT_TAG, "").lower() == "true"


def is_users_tag(key: str) -> bool:
    return not key.startswith(_CLIENTS_OWN)


def indented(text: str) -> str:
    """Return JSON with indentation, and any other text as it is."""
    try:
        return msgspec.json.format(msgspec.json.encode(msgspec.json.decode(text))).decode()
    except (msgspec.DecodeError, RecursionError):
        return text


def _content(message: Message) -> str:
    if isinstance(message.content, list):
        return indented(msgspec.json.encode(message.content).decode())
    return message.content or ""
