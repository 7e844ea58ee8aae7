"""Tells what is new in a turn of a conversation, since each call of a model is sent all that came before."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from traces.chats.messages import Message
from traces.chats.parts import ATTACHMENT_SCHEME, Part


class Thread:
    """Remembers what the turns of one conversation have said, and how often."""

    def __init__(self) -> None:
        self._said: Counter[str] = Counter()
        self._instructions: set[str] = set()

    def add_turn(self, inputs: Sequence[Message], outputs: Sequence[Message]) -> tuple[list[Message], list[Message]]:
        """Return the turn's new inputs and outputs. Its history may have lost its start, or have gaps.

        The last input is always new, since a user can say "yes" twice. A system prompt is new whenever it changes.
        """
        sent, instructions, new = Counter[str](), set(), []
        for position, message in enumerate(inputs, 1):
            key = _fingerprint(message)
            sent[key] += 1
            if message.role in ("system", "developer"):
                instructions.add(key)
            is_repeat = key in self._instructions if key in instructions else sent[key] <= self._said[key]
            if not is_repeat or position == len(inputs):
                new.append(message)
        answers = new_outputs(outputs, inputs)
        self._said.update(_fingerprint(message) for message in (*new, *answers))
        self._instructions = instructions or self._instructions
        return new, answers


def new_outputs(outputs: Sequence[Message], inputs: Sequence[Message]) -> list[Message]:
    """Return the messages that follow the last input. An agent often returns the whole conversation."""
    if inputs:
        asked = _fingerprint(inputs[-1])
        for position in reversed(range(len(outputs) - 1)):
            if _fingerprint(outputs[position]) == asked:
                return list(outputs[position + 1 :])
    return list(outputs)


def _fingerprint(message: Message) -> str:
    """Return what stays the same when a message is sent back as history, which drops its reasoning."""
    said = [message.role, [_essence(part) for part in message.parts if part.kind != "reasoning"]]
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()


def _essence(part: Part) -> Any:
    if part.kind == "result":
        return [_essence(each) for each in part.value]
    if part.kind == "media" and part.value.startswith(ATTACHMENT_SCHEME):
        # Each trace has its own copy under a new id, so only the type and the size can be compared.
        return [each for each in part.value.partition("?")[2].split("&") if not each.startswith("trace_id=")]
    return [part.name, part.value.strip() if isinstance(part.value, str) else part.value]
