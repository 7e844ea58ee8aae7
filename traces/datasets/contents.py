"""What a record holds, how two are merged, and the hashes that tell records and versions apart."""

import hashlib
import json
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from traces import values
from traces.models import DatasetRecord

USER_TAG = "mlflow.user"
SOURCE_TYPES = ("TRACE", "HUMAN", "DOCUMENT", "CODE", "UNSPECIFIED")
PARTS = ("inputs", "outputs", "expectations", "tags", "source")
DIGEST_LENGTH = 16

_EMPTY_SCHEMA = '{"inputs": {}, "outputs": {}, "expectations": {}, "version": "1.0"}'
_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "float",
    str: "string",
    list: "array",
    dict: "object",
}

Content = dict[str, Any]
"""A record's values, by the names in PARTS. One that is to be merged may lack any but the inputs."""


class Encoded(NamedTuple):
    """A whole record as its columns."""

    inputs: str
    outputs: str
    expectations: str
    tags: str
    source: str
    inputs_hash: str
    content_hash: str


def check_content(given: Any, what: str = "The record") -> Content:
    """Return the parts of a record that a client or a form gave, or refuse it. `what` names it in the message."""
    if not isinstance(given, dict) or not isinstance(given.get("inputs"), dict):
        refusal = InvalidParameter(f"{what} must have 'inputs', an object with a value for each argument's name.")
        raise refusal.about("inputs", advice='Write an object, such as {"question": "Why?"}.')
    # A data frame has NaN in each cell that was left out.
    content = {part: given[part] for part in PARTS if part in given and not _is_nan(given[part])}
    for part, value in content.items():
        values.check_depth(part, value)
        if part != "outputs" and not isinstance(value, dict | None):
            refusal = InvalidParameter(f"{what} has '{part}' that are no object: {shorten(ascii(value), 80)}.")
            raise refusal.about(part, advice='Write an object, such as {"name": "value"}.')
    if source := content.get("source"):
        content["source"] = _check_source(source, what)
    return content


def merged(stored: Content | None, given: Content) -> Content:
    """Merge as MLflow does: outputs are replaced, expectations and tags added to, and the first source stays."""
    if stored is None:
        empty: Content = {"outputs": {}, "expectations": None}
        return empty | given | {"tags": given.get("tags") or {}, "source": given.get("source") or None}
    added_to = {part: (stored[part] or {}) | given[part] for part in ("expectations", "tags") if given.get(part)}
    return stored | added_to | {"outputs": given.get("outputs", stored["outputs"])}


def encode(content: Content) -> Encoded:
    """Return a whole record's columns, unless it is too large."""
    inputs, outputs, expectations, tags, source = texts = [to_json(content[part]) for part in PARTS]
    if (size := sum(len(text.encode()) for text in texts)) > limits.DATASET_RECORD_BYTES:
        raise InvalidParameter(
            f"A record holds at most {limits.DATASET_RECORD_BYTES} bytes of JSON. The one with the inputs "
            f"{shorten(inputs, 80)} would have {size}."
        )
    return Encoded(inputs, outputs, expectations, tags, source, hash_of(content["inputs"]), content_hash(content))


def to_json(value: Any, indent: int | None = None) -> str:
    """Encode a value so that nothing of it is lost. The escapes that Python writes for lone surrogates are JSON's."""
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace").decode()


def decode(row: DatasetRecord) -> Content:
    return {part: json.loads(getattr(row, part)) for part in PARTS}


def hash_of(value: Any) -> str:
    """Return the hash of a value, whatever the order of its keys. A record's is that of its inputs, as in MLflow."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def content_hash(content: Content) -> str:
    """Hash all that an evaluation is given. Where a record came from, and who sent it, is no part of that."""
    tags = {key: value for key, value in content["tags"].items() if key != USER_TAG}
    return hash_of([content["inputs"], content["outputs"], content["expectations"] or {}, tags])


def digest_of(content_hashes: Iterable[str]) -> str:
    """Return the digest of a version with these records."""
    return hashlib.sha256("".join(sorted(content_hashes)).encode()).hexdigest()[:DIGEST_LENGTH]


def widen_schema(schema: str, contents: Iterable[Content]) -> str:
    """Return MLflow's schema of a dataset, with the fields that these records add. A field keeps its first type."""
    types = json.loads(schema or _EMPTY_SCHEMA)
    for content in contents:
        for part in ("inputs", "outputs", "expectations"):
            value = content[part]
            if isinstance(value, dict) and isinstance(types[part], dict):
                for key, each in value.items():
                    types[part].setdefault(key, _TYPE_NAMES[type(each)])
            elif value is not None and not types[part]:
                types[part] = _TYPE_NAMES[type(value)]
    # An evaluation logs the schema with its run, so a longer one could not be evaluated.
    return limits.check_text("the dataset's schema", json.dumps(types), limits.DATASET_FIELDS["schema"])


def login_in(tags: dict[str, Any] | None) -> str:
    """Return the login that the client put into these tags, if it is fit to be a name."""
    login = (tags or {}).get(USER_TAG)
    return login if isinstance(login, str) and login.isprintable() and len(login) <= limits.NAME else ""


def source_id(source: dict[str, Any] | None) -> str | None:
    """Return the id of the trace or the document that a record came from."""
    found = source and source["source_data"].get("trace_id" if source["source_type"] == "TRACE" else "source_id")
    return found if isinstance(found, str) else None


def _check_source(source: dict[str, Any], what: str) -> dict[str, Any]:
    kind, data = str(source.get("source_type")).upper(), source.get("source_data") or {}
    if kind not in SOURCE_TYPES or not isinstance(data, dict) or source.keys() - {"source_type", "source_data"}:
        raise InvalidParameter(
            f"{what} has an invalid source. A source has a 'source_type', which is one of {', '.join(SOURCE_TYPES)}, "
            "and may have an object as 'source_data'."
        )
    return {"source_type": kind, "source_data": data}


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)
