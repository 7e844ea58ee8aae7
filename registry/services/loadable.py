"""Refuses to make a version of files that no client could load."""

from collections.abc import Iterable

from packages_app.selectors import Tree
from protocol.errors import InvalidParameter, shorten
from protocol.paths import why_not_fetchable
from registry import selectors
from registry.models import Version
from tracking.models import LoggedModel, LoggedModelStatus


class Unloadable(InvalidParameter):
    """Refuses files that are incomplete, or that the MLflow client cannot download."""


def check_source(version: Version) -> None:
    """Refuse a source that is an unfinished logged model, or that has a name which clients cannot fetch."""
    paths = selectors.source_tree(version).checksums()
    owner = version.logged_model if version.outside_uri else selectors.source_owner(version)[0]
    if version.source.startswith("runs:/") and "/" not in version.source_path and "MLmodel" not in paths:
        # Logging may have failed before its first file, beside a folder of the same name.
        owner = selectors.logged_model_at_source(version) or owner
    if isinstance(owner, LoggedModel):
        _check_finished(owner)
    check_names(paths)


def check_names(paths: Iterable[str]) -> None:
    """Refuse a file that the MLflow client cannot fetch: one such file fails the download of them all."""
    for path in sorted(paths):
        if problem := why_not_fetchable(path):
            raise Unloadable(
                f"The MLflow client could not load a version with the file '{shorten(path, 300)}': {problem}. "
                "Log it under another name and delete this one, or register a folder without it."
            )


def _check_finished(model: LoggedModel) -> None:
    if model.status == LoggedModelStatus.FAILED:
        raise Unloadable(
            f"The logged model {model} is FAILED: logging it was cut short, so files may be missing. "
            "Log the model again, and register that one."
        )
    # A killed process leaves it pending. With no files yet, there is no half of a model to lock.
    if model.status == LoggedModelStatus.PENDING and Tree(model.package_id).files().exists():
        raise Unloadable(
            f"The logged model {model} is still PENDING: it is being logged, or its process was killed, so files may "
            f"be missing. If it has them all, call mlflow.finalize_logged_model('{model.eid}', 'READY') first."
        )
