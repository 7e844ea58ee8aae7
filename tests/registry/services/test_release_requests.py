import json
from dataclasses import replace

import pytest

from notifications.models import Delivery
from operations.purge import purge
from packages_app.models import PackageFile
from projects.models import Role, Token, User
from projects.services import tokens
from protocol.errors import PermissionDenied
from registry.models import Alias, Model, ReleaseRequest, Version
from registry.services import release_requests
from tests.support.api import Api, assert_invalid, assert_missing
from tests.support.commands import command
from tests.support.database import nothing_stored
from tests.support.registry import register
from tests.support.releases import (
    aliases,
    ask,
    assert_conflict,
    assert_denied,
    entries,
    protect,
    set_stage,
    stages,
    status,
)
from tests.support.webhooks import make_webhook

APPROVE = "release-requests/approve"


def token_api(actor, made):
    return Api.in_process(actor.project.pk, made[1])


def test_an_approval_moves_the_alias_and_names_both_people_and_the_digest(released, requester, reviewer):
    digest = released[2]["digest"]
    made = ask(requester, alias="champion", version=3, comment="Better.", digest=digest.upper())
    assert aliases(requester) == {"champion": 1}

    closed = reviewer.post(APPROVE, request_id=made, comment="Checked.", digest=digest)["release_request"]

    assert aliases(requester) == {"champion": 3}
    assert {
        field: value
        for field, value in closed.items()
        if not field.endswith(("timestamp", "events", "evidence", "evidence_id"))
    } == {
        "request_id": 1,
        "name": "m",
        "alias": "champion",
        "version": "3",
        "digest": digest,
        "summary": "Move @champion from version 1 to version 3",
        "status": "APPROVED",
        "author": "requester",
        "comment": "Better.",
        "closed_by": "reviewer",
        "closing_comment": "Checked.",
    }
    told = entries(requester)[-3:]
    assert [(each["action"], each["author"]) for each in told] == [
        ("request.created", "requester"),
        ("request.approved", "reviewer"),
        ("alias.set", "reviewer"),
    ]
    assert told[-1]["details"] == {"previous": 1, "request": 1, "requester": "requester", "digest": digest}
    assert_conflict(reviewer.call("POST", APPROVE, request_id=made), "already approved by reviewer")


@pytest.mark.parametrize("route", [APPROVE, "release-requests/reject"])
def test_nobody_reviews_their_own_request_by_any_token(api, actor, released, maintainer, reviewer, route):
    as_maintainer = replace(actor, user_id=maintainer.user.pk)
    pipeline = token_api(actor, tokens.create_project_token(as_maintainer, name="ci", role=Role.MAINTAINER))
    second = token_api(actor, tokens.create_personal_token(maintainer.user, name="second"))
    borrowed = token_api(actor, tokens.create_personal_token(reviewer.user, name="borrowed", by=maintainer.user))
    own = ask(maintainer, alias="champion", version=2)
    by_pipeline = ask(pipeline, alias="champion", version=3)
    by_borrowed = ask(borrowed, alias="champion", remove=True)
    # The request remembers the maker of a token that is gone.
    Token.objects.filter(name="ci").delete()

    with nothing_stored():
        for caller, request_id, words in (
            (maintainer, own, "You made this request"),
            (second, own, "You made this request"),
            (api, own, "not a project token"),
            (borrowed, own, "Your token was made by"),
            (maintainer, by_pipeline, "You made the token"),
            (borrowed, by_pipeline, "Your token was made by"),
            (maintainer, by_borrowed, "You made the token"),
            (reviewer, by_borrowed, "You made this request"),
        ):
            assert_denied(caller.call("POST", route, request_id=request_id), words)
    reviewer.post(route, request_id=by_pipeline)


def test_neither_a_superuser_nor_an_operator_approves_alone(actor, released):
    root = token_api(actor, tokens.create_personal_token(User.objects.create_superuser("root"), name="own"))
    made = ask(root, alias="champion", version=2)

    assert_denied(root.call("POST", APPROVE, request_id=made), "You made this request")
    with pytest.raises(PermissionDenied, match="Only a person"):
        release_requests.approve(actor, ReleaseRequest.objects.get())


def test_a_rejected_or_withdrawn_request_changes_nothing_and_stays_closed(api, released, requester, reviewer):
    rejected, withdrawn, dropped = (
        ask(requester, alias="champion", **a) for a in ({"version": 2}, {"version": 3}, {"remove": True})
    )
    reviewer.post("release-requests/reject", request_id=rejected, comment="Worse.")
    assert_denied(reviewer.call("POST", "release-requests/withdraw", request_id=withdrawn), "whoever asked")
    requester.post("release-requests/withdraw", request_id=withdrawn)
    api.post("release-requests/withdraw", request_id=dropped)

    assert_conflict(reviewer.call("POST", APPROVE, request_id=rejected), "already rejected")
    assert_conflict(reviewer.call("POST", APPROVE, request_id=withdrawn), "already withdrawn")
    assert aliases(api) == {"champion": 1}
    listed = api.get("release-requests/search", name="m", status="WITHDRAWN", max_results=1)
    rest = api.get("release-requests/search", status="withdrawn", page_token=listed["next_page_token"])
    assert [each["request_id"] for each in listed["release_requests"] + rest["release_requests"]] == [3, 2]


def test_a_request_is_outdated_once_the_alias_moves_even_if_it_moves_back(released, requester, reviewer):
    stale, unrelated = ask(requester, alias="champion", version=2), ask(requester, stage="Production", version=3)
    for version in (3, 1):
        reviewer.post(APPROVE, request_id=ask(requester, alias="champion", version=version))

    assert_conflict(reviewer.call("POST", APPROVE, request_id=stale), "outdated. @champion has moved since")
    assert (aliases(reviewer), status(reviewer, unrelated)) == ({"champion": 1}, "PENDING")


def test_a_request_is_outdated_by_a_deletion_a_lifting_or_a_new_protection(api, released, requester, maintainer):
    of_deleted = ask(requester, alias="champion", version=3)
    api.delete("model-versions/delete", name="m", version=3)
    assert status(api, of_deleted) == "OUTDATED"

    of_lifted = ask(requester, alias="champion", version=2)
    maintainer.delete("registered-models/protections", name="m", alias="champion")
    protect(api, alias="champion")
    assert status(api, of_lifted) == "OUTDATED"

    of_staged = ask(requester, stage="Production", version=1)
    set_stage(api, 1, "Staging")
    assert status(api, of_staged) == "PENDING"
    protect(api, stage="Staging")
    assert status(api, of_staged) == "OUTDATED"


def test_one_request_takes_a_version_from_one_protected_stage_to_the_other(api, released, requester, reviewer):
    set_stage(api, 3, "Staging")
    protect(api, stage="Staging")
    made = ask(requester, stage="production", version=3, archive_existing_versions=True)

    summary = reviewer.post(APPROVE, request_id=made)["release_request"]["summary"]

    assert summary == "Move version 3 from Staging to Production and archive the others there"
    assert stages(api) == {2: "Archived", 3: "Production"}


def test_an_approval_checks_the_files_and_the_holder_once_more(released, requester, reviewer):
    made = ask(requester, alias="champion", version=3)
    assert_conflict(reviewer.call("POST", APPROVE, request_id=made, digest=released[1]["digest"]), "digest is")

    PackageFile.objects.filter(package__model_version__number=3).update(path="other.txt")
    assert_conflict(reviewer.call("POST", APPROVE, request_id=made), "are not those of request 1")

    Alias.objects.update(version=Version.objects.get(number=2))
    assert_conflict(reviewer.call("POST", APPROVE, request_id=made), "outdated")


def test_a_request_that_makes_no_sense_is_refused_with_the_cause(api, released, run_id):
    register(api, run_id=run_id)
    register(api, source="s3://bucket/model")
    protect(api, alias="unused")
    with nothing_stored():
        for arguments, words in (
            ({"alias": "champion", "version": 4}, "Only a locked version can take @champion"),
            ({"stage": "Production", "version": 5}, "outside this server"),
            ({"alias": "champion", "version": 1}, "already has @champion"),
            ({"stage": "Production", "version": 2, "archive_existing_versions": True}, "already has Production"),
            ({"alias": "challenger", "version": 2}, "needs no request"),
            ({"alias": "champion"}, "'version'"),
            ({"alias": "unused", "remove": True}, "No version of m has @unused"),
            ({"stage": "Production", "remove": True}, "'remove' takes an alias"),
            ({"stage": "None", "version": 2, "archive_existing_versions": True}, "only with a move to"),
            ({"alias": "champion", "version": 2, "comment": "x" * 2001}, "2000"),
        ):
            assert_invalid(api.call("POST", "release-requests/create", name="m", **arguments), words)
        assert_conflict(
            api.call("POST", "release-requests/create", name="m", alias="champion", version=2, digest="0" * 64),
            "not 000",
        )


def test_asking_again_gives_the_request_that_waits_and_their_number_is_limited(api, released, monkeypatch):
    monkeypatch.setattr("protocol.limits.PENDING_REQUESTS", 1)

    assert ask(api, alias="champion", version=2) == ask(api, alias="champion", version="2") == 1
    assert_invalid(api.call("POST", "release-requests/create", name="m", alias="champion", version=3), "At most 1")


def test_another_project_sees_no_request(api, other_api, released):
    made = ask(api, alias="champion", version=2)

    assert other_api.get("release-requests/search") == {}
    assert_missing(other_api.call("POST", "release-requests/withdraw", request_id=made))


def test_gc_takes_the_requests_with_their_model_and_leaves_their_history(api, actor, released, reviewer, maintainer):
    reviewer.post("release-requests/reject", request_id=ask(api, alias="champion", version=3))
    api.delete("model-versions/delete", name="m", version=3)
    purge(actor, Version.objects.get(number=3))
    assert status(api, 1) == "REJECTED"
    for label in ({"alias": "champion"}, {"stage": "Production"}):
        maintainer.delete("registered-models/protections", name="m", **label)
    api.delete("registered-models/delete", name="m")

    command("gc", "--older-than", "0")

    assert not Model.objects.exists()
    assert not ReleaseRequest.objects.exists()
    told = [each["action"] for each in api.get("history/search", subject_type="model")["entries"]]
    assert told[:3] == ["model.purged", "version.purged", "version.purged"]
    assert "request.rejected" in told
    assert command("verify")["problems"] == 0


def test_webhooks_hear_of_the_move_when_it_is_approved_and_not_before(actor, released, requester, reviewer):
    make_webhook(actor, events=["model_version_alias.created"])
    made = ask(requester, alias="champion", version=3)
    assert not Delivery.objects.exists()

    reviewer.post(APPROVE, request_id=made)

    assert json.loads(Delivery.objects.get().body)["data"] == {"name": "m", "alias": "champion", "version": "3"}
