"""Reads hyperparameters: those of the hparams plugin, and Lightning's hparams.yaml."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from google.protobuf import json_format, struct_pb2

from imports.readers.tensorboard.messages import decode_text
from imports.records import Pairs
from imports.report import Unreadable

MAX_YAML_BYTES = 1024**2
# A few lines of aliases can stand for billions of nodes.
MAX_YAML_NODES = 100_000
_AS_IN_PYTHON = {"null": "None", "~": "None", "": "None", "true": "True", "false": "False"}


def from_session(start: Any) -> Pairs:
    """Return the params in the start of a session."""
    return {decode_text(each.name): _spell(struct_pb2.Value.FromString(each.value)) for each in start.hparams}


def from_yaml(path: Path) -> Pairs:
    """Return the params in a YAML file, if there is one. Nested keys are joined by slashes, as Lightning does.

    The file may name Python classes, so it is only parsed, and nothing is built from it.
    """
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_YAML_BYTES:
        raise Unreadable(f"it is larger than {MAX_YAML_BYTES:,} bytes.")
    root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        return {}
    if any(islice(_nodes(root), MAX_YAML_NODES, None)):
        raise Unreadable(f"it has more than {MAX_YAML_NODES:,} values.")
    return dict(_flatten(root, ""))


def _spell(value: Any) -> str:
    """Write a value as Python would. The files hold every number as a float, so a whole one loses its .0."""
    kind = value.WhichOneof("kind")
    if kind == "number_value":
        return repr(value.number_value).removesuffix(".0")
    if kind in ("string_value", "bool_value"):
        return str(getattr(value, kind))
    return "None" if kind in (None, "null_value") else json.dumps(json_format.MessageToDict(value), sort_keys=True)


def _nodes(node: yaml.Node) -> Iterator[yaml.Node]:
    yield node
    for each in () if isinstance(node, yaml.ScalarNode) else node.value:
        for child in each if isinstance(node, yaml.MappingNode) else [each]:
            yield from _nodes(child)


def _flatten(mapping: yaml.MappingNode, prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in mapping.value:
        if isinstance(value, yaml.MappingNode) and value.value:
            yield from _flatten(value, f"{prefix}{_spell_node(key)}/")
        else:
            yield prefix + _spell_node(key), _spell_node(value)


def _spell_node(node: yaml.Node) -> str:
    if isinstance(node, yaml.SequenceNode):
        return f"[{', '.join(map(_spell_node, node.value))}]"
    if isinstance(node, yaml.MappingNode):
        return "{" + ", ".join(f"{_spell_node(key)}: {_spell_node(value)}" for key, value in node.value) + "}"
    text: str = node.value
    if node.tag.endswith((":null", ":bool")):
        return _AS_IN_PYTHON.get(text.lower(), text)
    return text or node.tag.partition(":python/name:")[2]
