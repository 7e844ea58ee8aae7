"""The names that a version goes by besides its number: a semver, aliases and a stage."""

import re
from collections.abc import Iterable

import semver

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from registry.models import Kind, Stage

LATEST = "latest"
ACTIVE_STAGES = (Stage.STAGING, Stage.PRODUCTION)
ARCHIVING = "Other versions can be archived only with a move to the stage Staging or Production."


def is_semver(text: str) -> bool:
    return len(text) <= limits.SEMVER and text.isascii() and text.isprintable() and semver.Version.is_valid(text)


def check_semver(text: str) -> str:
    if not is_semver(text):
        examples = "such as 1.2.0 or 2.0.0-rc.1"
        refusal = InvalidParameter(f"Version must be semantic version, {examples}, not '{shorten(text)}'.")
        raise refusal.about("semver", text, f"Write a semantic version: three numbers, {examples}.")
    return text


def next_semver(taken: Iterable[str]) -> str:
    """Return the patch release after the highest of these, or 1.0.0."""
    highest = max(map(semver.Version.parse, taken), default=None)
    return "1.0.0" if highest is None else check_semver(str(highest.bump_patch()))


def check_alias(name: str) -> str:
    """Return the name if it has the form of an alias."""
    if not re.fullmatch(r"[\w-]+", limits.check_name("alias", name, limits.ALIAS)):
        raise InvalidParameter(
            f"Invalid alias name: '{name}'. Names may only contain alphanumerics, underscores (_), and dashes (-)."
        ).about("alias", name, "Use only letters, digits, '_' and '-', with no spaces.")
    return name


def check_settable_alias(name: str) -> str:
    """Return the name if it has the form of an alias and is not reserved."""
    if check_alias(name).lower() == LATEST:
        refusal = InvalidParameter("'latest' alias name (case insensitive) is reserved.")
        raise refusal.about("alias", name, "Choose another name: 'latest' always means the newest version.")
    if re.fullmatch(r"[vV]\d+", name):
        refusal = InvalidParameter(f"Version alias name '{name}' is reserved.")
        raise refusal.about("alias", name, f"Choose another name: '{name}' would read as a version's number.")
    return name


def parse_stage(text: str) -> Stage:
    if text.capitalize() not in Stage.values:
        valid = ", ".join(Stage.values)
        raise InvalidParameter(f"Invalid Model Version stage: {shorten(text)}. Value must be one of {valid}.")
    return Stage(text.capitalize())


def check_label(kind: Kind, name: str) -> str:
    """Return the name of an alias or a stage as it is stored, or refuse it."""
    return check_settable_alias(name) if kind == Kind.ALIAS else parse_stage(name).value
