"""The code under "Load it". Each snippet runs as it stands, with the MLflow client."""

import keyword
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from protocol import addresses
from registry import selectors
from registry.models import Kind, Model, Stage, Version
from registry.prompts import Template
from registry.views.mlmodel import MLmodel

# What teams call the version that serves, and the ones that are still on trial.
RELEASED = ("champion", "production", "prod", "live", "stable", "released", "release", "current")
ON_TRIAL = ("challenger", "candidate", "staging", "canary", "shadow", "dev", "test", "experimental", "baseline")
MAX_TRIED = 20


class Release(NamedTuple):
    """A version with the end of a URI that loads it: `@champion`, `/Production` or `/3`."""

    version: Version
    suffix: str


def released(model: Model) -> Release | None:
    """Return what a new user of the model should load: its released version, or else the newest that has files."""
    releases = [Release(alias.version, str(alias)) for alias in model.aliases.select_related("version")]
    for stage in (Stage.PRODUCTION, Stage.STAGING):
        if holder := selectors.holders(model, Kind.STAGE, stage).last():
            releases.append(Release(holder, f"/{stage}"))
    newest = model.versions.filter(deleted_at=None).exclude(stage=Stage.ARCHIVED).order_by("-number")[:MAX_TRIED]
    choices = chain(_most_released_first(model, releases), _by_number(newest))
    return next((each for each in choices if selectors.has_files(each.version)), None)


def _by_number(versions: Iterable[Version]) -> Iterator[Release]:
    for version in versions:
        yield Release(version, f"/{version.number}")


def model_code(release: Release, mlmodel: MLmodel | None) -> str:
    """Return the lines that load a version or, if it is no model with a Python function, download it."""
    version, suffix = release
    name = version.model.name
    uri = f"models:/{name}{suffix}"
    # In a URI, the client ends a name at `?`, and takes `@` for the start of an alias.
    if "?" in name or ("@" in name and not suffix.startswith("@")):
        uri = version.outside_uri or addresses.version_uri(version.public_id)
    download = f"path = mlflow.artifacts.download_artifacts({uri!r})"
    if not mlmodel or "python_function" not in mlmodel.flavors:
        return download
    if mlmodel.folder:
        return f"{download}\nmodel = mlflow.pyfunc.load_model(path + {f'/{mlmodel.folder}'!r})"
    return f"model = mlflow.pyfunc.load_model({uri!r})"


def prompt_code(version: Version, template: Template) -> str:
    """Return the lines that load a prompt's version, by its most released alias if it has one, and fill it in."""
    releases = _most_released_first(version.model, (Release(version, str(alias)) for alias in version.aliases.all()))
    uri = f"prompts:/{version.model.name}{releases[0].suffix if releases else f'/{version.number}'}"
    load = f"prompt = mlflow.genai.load_prompt({uri!r})"
    if not template.can_be_formatted:
        return f"{load}\nprompt.template"
    arguments = template.sample_arguments
    if all(name.isidentifier() and not keyword.iskeyword(name) for name in arguments):
        return f"{load}\nprompt.format({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"
    return f"{load}\nprompt.format(**{arguments!r})"


def _most_released_first(model: Model, releases: Iterable[Release]) -> list[Release]:
    protected = set(model.protections.values_list("name", flat=True))

    def rank(release: Release) -> tuple[bool, ...]:
        name = release.suffix[1:]
        return name.lower() not in RELEASED, name.lower() in ON_TRIAL, name not in protected

    return sorted(releases, key=rank)
