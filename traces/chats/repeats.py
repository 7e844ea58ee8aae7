"""Tells what is new in a turn of a conversation, since each call of a model is sent all that came before."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from traces.chats.messages import Message
from traces.chats.parts import ATTACHMENT_SCHEME, Part


def new_inputs(inputs: Sequence[Message], earlier: Sequence[Message]) -> list[Message]:
    """Return the messages that do not repeat those of the turn before, in their order.

    The history may have lost its start, or have gaps. The last message is always new: a user can say "yes" twice.
    """
    positions = defaultdict(list)
    for position, message in enumerate(earlier):
        positions[_fingerprint(message)].append(position)
    new, reached = [], 0
    for message in inputs[:-1]:
        found = positions.get(_fingerprint(message), [])
        if (index := bisect_left(found, reached)) < len(found):
            reached = found[index] + 1
        else:
            new.append(message)
    return [*new, *inputs[-1:]]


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
    return json.dumps([message.role, [_essence(part) for part in message.parts if part.kind != "reasoning"]])


def _essence(part: Part) -> Any:
    if part.kind == "result":
        return [_essence(each) for each in part.value]
    if part.kind == "media" and part.value.startswith(ATTACHMENT_SCHEME):
        # Each trace has its own copy under a new id, so only the type and the size can be compared.
        return [each for each in part.value.partition("?")[2].split("&") if not each.startswith("trace_id=")]
    return [part.name, part.value.strip() if isinstance(part.value, str) else part.value]
