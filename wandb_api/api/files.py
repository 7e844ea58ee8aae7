"""Uploads and downloads of runs' files, artifacts' files and artifacts' manifests."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from django.conf import settings
from django.db.models import Q
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from rest_framework.request import Request

from artifacts import files
from artifacts.owners import ArtifactFiles, CandidateFiles, FileOwner
from packages_app.api.transfers import download, transfer
from packages_app.models import PackageFile
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, QuotaExceeded
from tracking import artifacts, selectors
from tracking.models import Alert, Artifact, Candidate
from tracking.services import artifact_drafts, media, notices
from wandb_api import manifests
from wandb_api.api.base import WandbView, json_response
from wandb_api.api.signatures import SignatureAuthentication
from wandb_api.models import Upload

QUOTA_ALERT = "Files were refused"
QUOTA_ALERT_QUIET_MS = 24 * 3600 * 1000


class AlreadyStored(Exception):
    """The file has come through this address, or through a newer one."""


@dataclass(frozen=True)
class RunFiles(CandidateFiles):
    """A candidate's files, for one upload. `number` says which of the run's requests for addresses it is from."""

    path: str
    number: int
    keeps_md5 = True

    def destination(self) -> tuple[Self, str]:
        if Upload.objects.filter(run=self.row.pk, path=self.path, number__gte=self.number).exists():
            raise AlreadyStored
        return super().destination()

    def received(self, file: PackageFile) -> None:
        Upload.objects.update_or_create(run_id=self.row.pk, path=self.path, defaults={"number": self.number})
        # The history says where these belong, though perhaps only later.
        (media.attach_file if file.path.startswith("media/") else media.index_file)(self.row, file)


@dataclass(frozen=True)
class DraftFiles(ArtifactFiles):
    """A draft's files, for the upload of one with this checksum."""

    md5: str

    def destination(self) -> tuple[Self, str]:
        if self.row.number is not None:
            raise AlreadyStored
        return super().destination()

    def received(self, file: PackageFile) -> None:
        if file.blob.md5 != self.md5:
            raise InvalidParameter(
                f"The file {artifacts.describe(file.path, self.row)} has changed since it was added."
            )
        super().received(file)


class SignedView(WandbView):
    roles = {"GET": Role.GUEST, "PUT": Role.DEVELOPER}
    authenticators = [SignatureAuthentication()]

    @property
    def detail(self) -> str:
        assert self.request.parser_context
        return str(self.request.parser_context["detail"])

    def receive(self, owner: FileOwner[Any], path: str) -> HttpResponse:
        with transfer(self.request._request):
            chunks = self.body.chunks(settings.MAX_FILE_BYTES)
            with suppress(AlreadyStored):
                files.upload(self.actor, owner, path, chunks)
            # A client that cannot finish sending takes that for an outage.
            deque(chunks, 0)
        return json_response({})


class RunFile(SignedView):
    def get(self, request: Request, iid: str, path: str, **kwargs: str) -> HttpResponseBase:
        candidate = selectors.get_candidate_by_iid(self.actor.project, iid)
        return download(request._request, CandidateFiles(candidate).tree().file(path))

    def put(self, request: Request, iid: str, path: str, **kwargs: str) -> HttpResponse:
        candidate = selectors.get_candidate_by_iid(self.actor.project, iid)
        try:
            return self.receive(RunFiles(candidate, path, int(self.detail)), path)
        except QuotaExceeded as refusal:
            _report_refusal(self.actor, candidate, path, refusal)
            raise


class ArtifactFile(SignedView):
    def get(self, request: Request, pk: str, path: str, **kwargs: str) -> HttpResponseBase:
        return download(request._request, ArtifactFiles(_artifact(self.actor, pk)).tree().file(path))

    def put(self, request: Request, pk: str, path: str, **kwargs: str) -> HttpResponse:
        draft = _artifact(self.actor, pk)
        try:
            return self.receive(DraftFiles(draft, self.detail), path)
        except QuotaExceeded as refusal:
            if draft.creator and not draft.creator.is_deleted:
                _report_refusal(self.actor, draft.creator, f"{draft.collection}/{path}", refusal)
            # The client would give up with no reason. It shows that of a commit, which fails while a file is missing.
            artifact_drafts.note_refusal(self.actor, draft, str(refusal))
            return json_response({})


class ArtifactManifest(SignedView):
    def get(self, request: Request, pk: str, **kwargs: str) -> HttpResponse:
        return json_response(manifests.render(_artifact(self.actor, pk)))

    def put(self, request: Request, pk: str, **kwargs: str) -> HttpResponse:
        draft, (md5, _, base) = _artifact(self.actor, pk), self.detail.partition(" ")
        with transfer(request._request):
            entries = manifests.parse(self.body.read(limits.MANIFEST_BYTES), md5)
        artifact_drafts.add_entries(self.actor, draft, entries, base=_artifact(self.actor, base) if base else None)
        return json_response({})


class FileByChecksum(WandbView):
    """Where the client fetches one entry of an artifact by itself, with its key."""

    roles = {"GET": Role.GUEST}

    def get(self, request: Request, md5: str, **kwargs: str) -> HttpResponseBase:
        found = artifacts.files_with_md5(Q(project=self.actor.project), [md5]).select_related("blob").first()
        if found is None:
            raise NotFound("No artifact of this project has a file with that checksum.")
        return download(request._request, found)


def _report_refusal(actor: Actor, candidate: Candidate, name: str, refusal: QuotaExceeded) -> None:
    """Say on the candidate's page, and to those who watch it, what the client only writes to its debug log."""
    notices.report_skipped(actor, candidate.eid, {name: (str(refusal), None)})
    level = Alert.Level.ERROR
    notices.raise_alert(actor, candidate.eid, QUOTA_ALERT, str(refusal), level, quiet_ms=QUOTA_ALERT_QUIET_MS)


def _artifact(actor: Actor, pk: str) -> Artifact:
    return artifacts.get_artifact(actor.project, pk)
