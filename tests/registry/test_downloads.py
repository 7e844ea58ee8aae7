"""A release's record, and the history as CSV."""

import csv
import hashlib
import io
import json

from projects.models import Change
from registry.models import Model, ReleaseRequest, RequestEvent
from tests.support.api import content_of
from tests.support.pages import client_of
from tests.support.releases import approve, ask, entries, set_policy, set_tag

COMMIT = "mlflow.source.git.commit"


def rows_of(response):
    assert response["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(content_of(response).decode(), newline="")))


def test_the_record_has_who_what_they_saw_data_code_and_digests(api, run_id, released, requester, reviewer, maintainer):
    dataset = {"name": "wine", "digest": "d1", "source_type": "local", "source": "{}"}
    api.post("runs/log-inputs", run_id=run_id, datasets=[{"dataset": dataset}])
    api.post("runs/set-tag", run_id=run_id, key=COMMIT, value="abc123")
    set_policy(api, approvals=2, checks=[{"kind": "tag", "key": "tests", "value": "passed"}])
    set_tag(api, 3)
    made = ask(requester, alias="champion", version=3)
    for person in (reviewer, maintainer):
        approve(person, made)
    api.post("runs/set-tag", run_id=run_id, key=COMMIT, value="changed later")
    set_tag(api, 3, value="changed later")

    response = api.call("GET", "release-requests/record", request_id=made)

    assert response["Content-Disposition"] == 'attachment; filename="release-1.json"'
    assert b"changed later" not in response.content
    record = response.json()
    events = record["release_request"]["events"]
    assert [each["author"] for each in events] == ["requester", "reviewer", "maintainer"]
    for event in events:
        assert event["evidence"]["after"]["figures"]["datasets"][0]["digest"] == "d1"
        assert (event["code"]["3"], event["checks"][0]["state"]) == ({COMMIT: "abc123"}, "passed")
    new = record["versions"][1]
    assert hashlib.sha256(new["manifest"].encode()).hexdigest() == new["digest"] == released[2]["digest"]
    assert [each["action"] for each in record["history"]] == [
        *("protection.set", "policy.set", "request.created"),
        *("request.partly_approved", "request.approved", "alias.set"),
    ]
    on_page = client_of(reviewer.user).get(f"{ReleaseRequest.objects.get().get_absolute_url()}/record").json()
    assert on_page | {"exported_timestamp": 0} == record | {"exported_timestamp": 0}


def test_a_request_that_has_no_events_has_a_record_too(api, released, reviewer):
    approve(reviewer, ask(api, alias="champion", remove=True))
    RequestEvent.objects.all().delete()
    record = api.get("release-requests/record", request_id=1)
    assert (record["release_request"]["events"], record["history"][-1]["author"]) == ([], "reviewer")


def test_the_csv_has_every_entry_of_a_model_and_no_formula(api, released, developer, monkeypatch):
    monkeypatch.setattr("web.history_csv.BATCH_SIZE", 3)
    set_tag(api, 3, "=1+1", 'a,"b"\n🙂')
    ask(api, alias="champion", version=3, comment="@SUM(A1)")

    rows = rows_of(api.call("GET", "registered-models/history/export", name="m"))

    assert [int(row["id"]) for row in rows] == [each["id"] for each in entries(api)]
    assert (rows[-2]["key"], json.loads(rows[-2]["details"])["value"]) == ("'=1+1", 'a,"b"\n🙂')
    assert (rows[-1]["comment"], rows[-1]["request"], rows[-1]["digest"]) == ("'@SUM(A1)", "1", released[2]["digest"])
    assert rows_of(developer.get(f"{Model.objects.get().get_absolute_url()}/history.csv")) == rows


def test_the_csv_of_a_project_has_its_members_and_no_other_project(api, project, other_api, released, maintainer):
    rows = rows_of(api.call("GET", "history/export"))
    assert len(rows) == project.changes.count() < Change.objects.count()
    assert (rows[-1]["action"], rows[-1]["subject"]) == ("member.added", "maintainer")
    assert rows_of(client_of(maintainer.user).get("/team/vision/-/ml/history.csv")) == rows
