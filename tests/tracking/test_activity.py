"""Only a run's own logging shows that it lives."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from projects.models import Role
from tests.support.factories import add_candidate
from tests.support.pages import signed_in, submit
from tracking.models import Candidate
from tracking.silence import find_silent


@pytest.fixture
def dead(actor):
    candidate = add_candidate(actor, "dead", status="RUNNING")
    Candidate.objects.update(last_activity_at=timezone.now() - timedelta(days=1))
    return candidate


def is_silent():
    return bool(find_silent(Candidate.objects.all()))


def test_tags_notes_a_name_and_a_file_from_a_person_leave_a_dead_run_silent(project, api, dead):
    client = signed_in(project, Role.DEVELOPER)
    submit(client, reverse("tracking:edit_candidate", args=[project.path, dead.iid]), name="crashed", notes="OOM")
    submit(client, reverse("tracking:tag_candidates", args=[project.path], query={"c": dead.iid}), key="a", value="b")
    upload = reverse("artifacts:candidate_upload", args=[project.path, dead.iid])
    assert "Uploaded" in submit(client, upload, uploads=SimpleUploadedFile("why.txt", b"OOM"))
    api.post("runs/set-tag", run_id=dead.eid, key="c", value="d")
    api.post("runs/log-batch", run_id=dead.eid, tags=[{"key": "e", "value": "f"}])
    api.post("runs/delete-tag", run_id=dead.eid, key="a")
    api.post("runs/update", run_id=dead.eid, run_name="renamed", status="RUNNING")
    assert is_silent()


@pytest.mark.parametrize(
    "log",
    [
        lambda api, run: api.post("runs/log-metric", run_id=run, key="loss", value=1, timestamp=1),
        lambda api, run: api.post("runs/log-parameter", run_id=run, key="lr", value="1"),
        lambda api, run: api.post("runs/update", run_id=run, run_name="dead", status="RUNNING"),
        lambda api, run: api.upload(f"candidate:{run}/checkpoint", b"1"),
    ],
)
def test_logging_or_resuming_is_a_sign_of_life(api, dead, log):
    assert is_silent()
    log(api, dead.eid)
    assert not is_silent()
