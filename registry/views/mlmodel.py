"""Reads what an MLflow model says about itself. Its files are data: nothing in them is imported or run."""

import json
from dataclasses import dataclass, field
from typing import Any

import yaml

from packages_app.api.transfers import read_first_bytes
from packages_app.selectors import Tree
from protocol.errors import InvalidParameter, Refusal, shorten
from protocol.paths import join
from protocol.text import encodable

MAX_BYTES = 256 * 1024
MAX_VALUES = 5000


class _Loader(yaml.BaseLoader):
    """Makes only text, lists and mappings, and only so many: a file full of empty lists would take seconds."""

    _values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_VALUES:,} values.")
        return super().compose_node(parent, index)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    is_required: bool


@dataclass
class MLmodel:
    folder: str
    """Where it is among the version's files."""
    flavors: list[str] = field(default_factory=list)
    mlflow_version: str = ""
    python_version: str = ""
    signature: dict[str, list[Column]] = field(default_factory=dict)
    requirements: list[str] = field(default_factory=list)
    problem: str = ""


def read_mlmodel(tree: Tree) -> MLmodel | None:
    """Read the MLmodel file at the root or, failing that, in the first folder that has one."""
    file = tree.find("MLmodel") or tree.files().filter(path__endswith="/MLmodel").first()
    if file is None or file.name != "MLmodel":
        return None
    model = MLmodel(tree.relative(file).rpartition("/")[0])
    try:
        lines = (line.strip() for line in _read(tree, join(model.folder, "requirements.txt")).splitlines())
        model.requirements = [line for line in lines if line and not line.startswith("#")]
        _fill(model, yaml.load(_read(tree, tree.relative(file)), _Loader))
    except Refusal as refusal:
        model.problem = str(refusal)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        model.problem = f"MLmodel cannot be read: {_text(str(error))}"
    return model


def _read(tree: Tree, path: str) -> str:
    if (file := tree.find(path)) is None:
        return ""
    if file.blob.size > MAX_BYTES:
        raise InvalidParameter(f"{file.name} is not read, since it is larger than {MAX_BYTES // 1024} KB.")
    return read_first_bytes(file.blob, MAX_BYTES).decode("utf-8-sig")


def _fill(model: MLmodel, document: Any) -> None:
    if not (flavors := _mapping(_mapping(document).get("flavors"))):
        raise ValueError("it names no flavors.")
    model.flavors = [_text(name) for name in flavors]
    model.mlflow_version = _text(document.get("mlflow_version"))
    model.python_version = _text(_mapping(flavors.get("python_function")).get("python_version"))
    for part in ("inputs", "outputs", "params"):
        written = _mapping(document.get("signature")).get(part)
        if isinstance(written, str) and written.lstrip().startswith("["):
            model.signature[part] = [_column(_mapping(spec)) for spec in json.loads(written)]


def _column(spec: dict[str, Any]) -> Column:
    kind = _text(spec.get("type") or spec.get("dtype"))
    if tensor := _mapping(spec.get("tensor-spec")):
        kind = f"{_text(tensor.get('dtype'))} {shorten(json.dumps(tensor.get('shape')))}"
    elif items := _text(_mapping(spec.get("items")).get("type")):
        kind = f"{kind} of {items}"
    return Column(_text(spec.get("name")), kind, spec.get("required") is not False and "default" not in spec)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    """Return a string fit for a page. Lists and mappings, which YAML's anchors can make huge, become empty."""
    return encodable(shorten(value)) if isinstance(value, str) else ""
