"""Reads a prompt's version. MLflow's clients keep its template and settings in the version's tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from protocol.errors import InvalidParameter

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
# A tag of Jinja, and in one, a string or a name that is no attribute or filter.
_JINJA_TAG = re.compile(r"\{[{%][^{}]*+\}")
_JINJA_WORD = re.compile(r"""'[^']*+'|"[^"]*+"|(?<![.|\w])\w++""")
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

    @cached_property
    def chat(self) -> list[Message]:
        return (parse_chat(self.text) if self.is_chat else None) or []

    @cached_property
    def messages(self) -> list[Part]:
        """The messages of a chat, headed by their roles. Any other template is one part with no heading."""
        return [Part(each.role, _content(each)) for each in self.chat] or [Part("", self.text)]

    @cached_property
    def is_jinja(self) -> bool:
        """Whether the client's `format` hands it to Jinja, which it does for any text with `{%` and `%}`."""
        return any("{%" in part.text and "%}" in part.text for part in self.messages)

    @property
    def jinja_error(self) -> str:
        return self._jinja[1] if self.is_jinja else ""

    @property
    def can_be_formatted(self) -> bool:
        """Whether the client's `format` works. It takes no message whose content is a list of parts."""
        return not self.jinja_error and all(isinstance(each.content, str) for each in self.chat)

    @cached_property
    def sample_arguments(self) -> dict[str, Any]:
        """What `format` needs, with a placeholder for each value."""
        if self.is_jinja and not self.jinja_error:
            return self._jinja[0]
        return dict.fromkeys((name for part in self.messages for name in VARIABLE.findall(part.text)), "...")

    @property
    def variables(self) -> list[str]:
        return list(self.sample_arguments)

    @property
    def _jinja(self) -> tuple[dict[str, Any], str]:
        return _read_jinja(tuple(part.text for part in self.messages))

    def variable_spans(self, text: str) -> list[tuple[int, int]]:
        """Return where the variables stand in the text of one of the messages."""
        if not self.is_jinja or self.jinja_error:
            return [match.span() for match in VARIABLE.finditer(text)]
        words = (word for tag in _JINJA_TAG.finditer(text) for word in _JINJA_WORD.finditer(text, *tag.span()))
        return [word.span() for word in words if word[0] in self.sample_arguments]

    def check(self) -> None:
        """Refuse a template that is blank, or a chat with a message that has no role or no content."""
        if self.is_chat and not self.chat:
            rule = 'A chat prompt is a JSON list such as [{"role": "user", "content": "Hello"}].'
            raise InvalidParameter(rule).about("text")
        for number, message in enumerate(self.chat, 1):
            if not message.role.strip() or message.content in (None, []):
                missing = "content" if message.role.strip() else "role"
                raise InvalidParameter(f"Message {number} of the chat has no {missing}.").about("text")
        if not any(part.text.strip() for part in self.messages):
            raise InvalidParameter("A prompt's template cannot be blank.").about("text")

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


@lru_cache(16)
def _read_jinja(texts: tuple[str, ...]) -> tuple[dict[str, Any], str]:
    """Return sample arguments for these Jinja texts, or why they cannot be read."""
    from registry import jinja  # Only a server that has such a prompt loads Jinja.

    try:
        return jinja.sample_arguments(texts), ""
    except ValueError as error:
        return {}, str(error)


def _content(message: Message) -> str:
    if isinstance(message.content, list):
        return indented(msgspec.json.encode(message.content).decode())
    return message.content or ""
