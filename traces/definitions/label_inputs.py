"""The kinds of answer that a label schema can ask for, with MLflow's rules for each."""

import math
from typing import Any

import msgspec
from msgspec import Struct

from protocol import limits
from protocol.errors import InvalidParameter
from traces.models import LabelSchema


class PassFail(Struct):
    positive_label: str = ""
    negative_label: str = ""

    def check(self) -> None:
        _check_labels("positive_label and negative_label", [self.positive_label, self.negative_label])

    def __str__(self) -> str:
        return f"{self.positive_label} or {self.negative_label}"


class Categorical(Struct):
    options: list[str] = []
    multi_select: bool = False

    def check(self) -> None:
        if not 0 < len(self.options) <= limits.LABEL_OPTIONS:
            raise InvalidParameter(f"A label schema has from 1 to {limits.LABEL_OPTIONS} options.")
        _check_labels("options", self.options)

    def __str__(self) -> str:
        return f"{'Any' if self.multi_select else 'One'} of: {', '.join(self.options)}"


class Numeric(Struct, omit_defaults=True):
    min_value: float | None = None
    max_value: float | None = None

    def check(self) -> None:
        bounds = [each for each in (self.min_value, self.max_value) if each is not None]
        if not all(map(math.isfinite, bounds)) or bounds != sorted(set(bounds)):
            raise InvalidParameter("min_value must be strictly less than max_value, and each finite or left out.")

    def __str__(self) -> str:
        bounds = (("from", self.min_value), ("up to", self.max_value))
        return " ".join(["A number", *(f"{word} {value:.12g}" for word, value in bounds if value is not None)])


class Text(Struct, omit_defaults=True):
    max_length: int | None = None

    def check(self) -> None:
        if self.max_length is not None and not 0 < self.max_length < 2**63:
            raise InvalidParameter("max_length must be at least 1, and fit in 64 bits.")

    def __str__(self) -> str:
        return f"Text of up to {self.max_length:,} characters" if self.max_length else "Text"


LabelInput = PassFail | Categorical | Numeric | Text
TYPES: dict[str, type[LabelInput]] = {
    "pass_fail": PassFail,
    "categorical": Categorical,
    "numeric": Numeric,
    "text": Text,
}


def read_input(given: dict[str, Any]) -> LabelInput:
    """Return the input in MLflow's form of it, such as `{"numeric": {"max_value": 5}}`."""
    if len(chosen := [name for name in TYPES if given.get(name) is not None]) != 1:
        raise InvalidParameter(f"Label schema `input` must have exactly one of {', '.join(TYPES)}.")
    try:
        return msgspec.convert(given[chosen[0]], TYPES[chosen[0]], strict=False)
    except msgspec.ValidationError as error:
        raise InvalidParameter(f"Label schema `input.{chosen[0]}` is invalid: {error}.") from None


def input_of(schema: LabelSchema) -> LabelInput:
    """Return the kind of answer that a stored schema asks for."""
    return read_input({schema.input_type: schema.input_settings})


def type_name(answer: LabelInput) -> str:
    return next(name for name, kind in TYPES.items() if isinstance(answer, kind))


def _check_labels(field: str, labels: list[str]) -> None:
    for label in labels:
        limits.check_text(field, label, limits.LABEL)
    if "" in labels or len(set(labels)) < len(labels):
        raise InvalidParameter(f"A label schema's {field} must be distinct, and not empty.")
