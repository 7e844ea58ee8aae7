"""Puts together the messages that OpenInference and OpenLLMetry spread over a span's attributes."""

from collections.abc import Iterable
from typing import Any

from traces import records

PREFIXES = {
    records.INPUTS: ("llm.input_messages.", "gen_ai.prompt."),
    records.OUTPUTS: ("llm.output_messages.", "gen_ai.completion."),
}
_WRAPPERS = ("message", "message_content", "tool_call")
_MAX_DEPTH = 10


def unflatten(attributes: Iterable[tuple[str, Any]], prefix: str) -> Any:
    """Return the value that keys such as `<prefix>0.message.role` describe. Without any, it is empty."""
    tree: dict[str, Any] = {}
    for key, value in attributes:
        if not key.startswith(prefix):
            continue
        steps = [step for step in key.removeprefix(prefix).split(".", _MAX_DEPTH) if step not in _WRAPPERS]
        node = tree
        for step in steps[:-1]:
            if not isinstance(node.get(step), dict):
                node[step] = {}
            node = node[step]
        if steps:
            node.setdefault(steps[-1], value)
    return _with_lists(tree)


def _with_lists(node: Any) -> Any:
    """Turn each dictionary whose keys are all numbers into a list."""
    if not isinstance(node, dict):
        return node
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {key: _with_lists(each) for key, each in node.items()}
