"""Brings a logged table's artifact among its candidate's files, where the table's panel reads.

The client uploads a table twice. The run's own file has at most 10,000 rows and no images; the artifact has it all.
"""

import re
from typing import Any

from database.transactions import write_transaction
from packages_app.selectors import Tree
from packages_app.services import packages
from projects.actors import Actor
from tracking.models import Artifact, Candidate
from tracking.services import candidates, media

TYPE = "run_table"

_ADDRESS = re.compile(r"wandb-client-artifact://(\w+)/(.+)", re.ASCII | re.DOTALL)
_FILES_PER_TRANSACTION = 50


def whole_table_path(address: Any) -> str:
    """Return where the table at this address in an artifact will be among the candidate's files, if anywhere."""
    found = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
    return _path(found[1], found[2]) if found else ""


def share_with_candidate(actor: Actor, artifact: Artifact) -> None:
    """Give each run that logged this table its files. They share their bytes."""
    if artifact.number is None or not artifact.collection.is_internal:
        return
    files = list(Tree(artifact.package_id).files().values_list("pk", "path"))
    for client_id, run_id in artifact.client_ids.exclude(run=None).values_list("name", "run__candidate__eid"):
        paths = {pk: _path(client_id, path) if path.endswith(".table.json") else path for pk, path in files}
        own = Tree(Candidate.objects.get(project=actor.project, eid=run_id).package_id).files()
        present = set(own.filter(path__in=list(paths.values())).values_list("path", flat=True))
        # The table comes last, so that it is never shown without its images.
        new = sorted((pk for pk in paths if paths[pk] not in present), key=lambda pk: paths[pk].endswith(".table.json"))
        for start in range(0, len(new), _FILES_PER_TRANSACTION):
            _share(actor, artifact, run_id, {pk: paths[pk] for pk in new[start : start + _FILES_PER_TRANSACTION]})


@write_transaction()
def _share(actor: Actor, artifact: Artifact, run_id: str, paths: dict[int, str]) -> None:
    candidate = Candidate.objects.select_related("experiment").get(pk=candidates.lock_for_update(actor, run_id))
    package_id = packages.ensure_package(actor, candidate)
    for source in Tree(artifact.package_id).files().filter(pk__in=list(paths)).select_related("blob"):
        media.attach_file(candidate, packages.put_file(actor, package_id, paths[source.pk], source.blob))


def _path(client_id: str, path: str) -> str:
    return f"media/table/whole/{client_id[:16]}/{path}"
