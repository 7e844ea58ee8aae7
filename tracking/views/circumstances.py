"""What candidates ran on besides their params: the code, the data and the packages, for Compare."""

import re
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q

from packages_app.api.transfers import read_first_bytes
from packages_app.models import Blob, PackageFile
from protocol.errors import Refusal
from tracking.datasets import datasets_used
from tracking.models import Candidate, CandidateTag, LoggedModel

MAX_REQUIREMENTS_BYTES = 256 * 1024
MAX_DATASETS = 2000
_CODE = {
    "mlflow.source.git.commit": "Commit",
    "mlflow.source.git.dirty": "Uncommitted changes",
    "mlflow.source.git.branch": "Branch",
    "mlflow.source.name": "Source",
}
_REQUIREMENT = re.compile(r"^[ \t]*([A-Za-z0-9][\w.-]*)(.*?)(?:[ \t]+#.*|[ \t]*\\)?\s*?$", re.MULTILINE)

Facts = dict[str, dict[int, str]]
"""By name and candidate."""


def code_of(candidates: Sequence[Candidate]) -> Facts:
    facts: Facts = {label: {} for label in _CODE.values()}
    for pk, key, value in CandidateTag.objects.filter(owner__in=candidates, key__in=_CODE).values_list(
        "owner", "key", "value"
    ):
        facts[_CODE[key]][pk] = value
    return {label: own for label, own in facts.items() if own}


def data_of(candidates: Sequence[Candidate]) -> Facts:
    digests: defaultdict[str, defaultdict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for pk, used in datasets_used([each.pk for each in candidates], MAX_DATASETS).items():
        for each in used:
            digests[f"{each.name} ({each.context})" if each.context else each.name][pk].add(each.digest)
    return {name: {pk: ", ".join(sorted(own)) for pk, own in digests[name].items()} for name in sorted(digests)}


def requirements_of(candidates: Sequence[Candidate]) -> Facts:
    """Read each candidate's requirements.txt: the one nearest its top, or else that of its newest logged model."""
    models = LoggedModel.objects.filter(candidate__in=candidates, deleted_at=None).exclude(package=None)
    owners = {each.package_id: (each.pk, 0) for each in candidates if each.package_id}
    owners |= {
        package: (pk, at)
        for at, (package, pk) in enumerate(models.order_by("-created_ms").values_list("package", "candidate"), 1)
    }
    named = Q(path="requirements.txt") | Q(path__endswith="/requirements.txt")
    files = PackageFile.objects.filter(named, package__in=list(owners)).select_related("blob")
    chosen: dict[int, Blob] = {}
    for file in sorted(files, key=lambda file: (owners[file.package_id][1], file.path.count("/"), file.path)):
        chosen.setdefault(owners[file.package_id][0], file.blob)
    read = {blob.sha256: _requirements(blob) for blob in {blob.sha256: blob for blob in chosen.values()}.values()}
    if len(chosen) < len(candidates):
        # Without a file, nothing is known of a candidate's packages. They are not absent.
        facts: Facts = {"requirements.txt": dict.fromkeys(chosen, "logged")} if chosen else {}
    else:
        facts = {}
    for name in sorted({name for own in read.values() for name in own}):
        versions = {pk: read[blob.sha256][name] for pk, blob in chosen.items() if name in read[blob.sha256]}
        if len(chosen) == len(candidates) or len({versions.get(pk) for pk in chosen}) > 1:
            facts[name] = versions
    return facts


def _requirements(blob: Blob) -> dict[str, str]:
    try:
        text = read_first_bytes(blob, MAX_REQUIREMENTS_BYTES).decode("utf-8-sig", errors="replace")
    except Refusal as refusal:
        return {"requirements.txt": refusal.page_text}
    lines = (line[:1000] for line in text.splitlines())
    found = filter(None, map(_REQUIREMENT.fullmatch, lines))
    return {
        re.sub("[-_.]+", "-", each[1]).lower(): each[2].replace(" ", "").removeprefix("==") or "any" for each in found
    }
