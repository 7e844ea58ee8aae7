"""Who may approve under a policy, how many must, and who may change it."""

import pytest

from operations.verify import releases as verify
from projects.models import Role, User
from projects.services import members, tokens
from registry.models import Protection, ReleaseRequest, RequestEvent, Status
from tests.support.api import Api, assert_invalid, assert_refused
from tests.support.database import nothing_stored
from tests.support.releases import (
    aliases,
    api_as,
    approve,
    ask,
    assert_conflict,
    assert_denied,
    entries,
    protect,
    read,
    set_policy,
    set_stage,
    set_tag,
    stages,
    status,
)

APPROVE, REJECT = "release-requests/approve", "release-requests/reject"
TESTS = {"kind": "tag", "key": "tests", "value": "passed"}

pytestmark = pytest.mark.usefixtures("released")


def try_policy(api, comment="", label=None, **policy):
    label = label or {"alias": "champion"}
    return api.call("POST", "registered-models/protections/policy", name="m", **label, policy=policy, comment=comment)


def findings():
    return [*verify.policies(), *verify.approvals(), *verify.histories()]


@pytest.fixture
def half_approved(api, released, reviewer):
    set_policy(api, approvals=2)
    made = ask(api, alias="champion", version=3)
    approve(reviewer, made, comment="Fine by me.")
    return made


def test_the_last_approval_makes_the_change_and_the_history_names_each(api, half_approved, reviewer, maintainer):
    assert (status(api, half_approved), aliases(api)) == ("PENDING", {"champion": 1})
    assert_conflict(reviewer.call("POST", APPROVE, request_id=half_approved), "You have already approved")

    closed = approve(maintainer, half_approved)

    assert (closed["status"], aliases(api)) == ("APPROVED", {"champion": 3})
    assert [each["author"] for each in closed["approvals"]] == ["reviewer", "maintainer"]
    first, last, move = entries(api)[-3:]
    assert (first["action"], first["author"], first["details"]["needed"]) == ("request.partly_approved", "reviewer", 2)
    assert (last["action"], last["details"]["approvers"]) == ("request.approved", ["reviewer", "maintainer"])
    assert move["action"] == "alias.set"
    assert findings() == []


def test_one_rejection_closes_it(api, half_approved, maintainer):
    maintainer.post(REJECT, request_id=half_approved)
    assert (status(api, half_approved), aliases(api)) == ("REJECTED", {"champion": 1})


def test_a_withdrawn_request_shows_what_it_was_made_on_and_not_a_first_approval(api, reviewer):
    set_policy(api, approvals=2)
    made = ask(api, alias="champion", version=3)
    set_tag(api, 3)
    approve(reviewer, made, evidence_id=read(api, made)["evidence_id"])
    closed = api.post("release-requests/withdraw", request_id=made)["release_request"]
    assert "tests" not in closed["evidence"]["after"]["tags"]


def test_only_the_role_and_the_people_that_it_names_review(api, actor, reviewer, maintainer):
    named = api_as(actor, "named", Role.MAINTAINER)
    set_policy(api, approver_role="maintainer", approvers=["@Named"])
    made = ask(api, alias="champion", version=3)
    for route in (APPROVE, REJECT):
        assert_denied(reviewer.call("POST", route, request_id=made), "with the maintainer role")
        assert_denied(maintainer.call("POST", route, request_id=made), "only named review")
    assert approve(named, made)["status"] == "APPROVED"


def test_a_named_approver_is_an_account_and_not_its_name(api, actor, reviewer):
    set_policy(api, approvers=["reviewer"])
    made = ask(api, alias="champion", version=3)
    User.objects.filter(username="reviewer").update(username="renamed")
    assert_denied(api_as(actor, "reviewer").call("POST", APPROVE, request_id=made), "The policy lets only")
    assert approve(reviewer, made)["status"] == "APPROVED"


def test_nobody_approves_twice_through_a_token_that_they_made_for_another(project, half_approved, reviewer, maintainer):
    borrowed = Api.in_process(project.pk, tokens.create_personal_token(maintainer.user, name="b", by=reviewer.user)[1])
    assert_denied(borrowed.call("POST", APPROVE, request_id=half_approved), "Someone else made your token")


@pytest.mark.parametrize(
    "lose",
    [
        lambda actor, user: members.set_member(actor, user, Role.REPORTER),
        members.remove_member,
        lambda actor, user: User.objects.filter(pk=user.pk).update(is_active=False),
    ],
    ids=["demoted", "removed", "deactivated"],
)
def test_the_approval_of_someone_who_lost_their_role_does_not_count(
    api, actor, half_approved, reviewer, maintainer, lose
):
    lose(actor, reviewer.user)
    assert approve(maintainer, half_approved)["status"] == "PENDING"
    approve(api_as(actor, "third"), half_approved)

    members.remove_member(actor, maintainer.user)
    lapses = [each.get("lapsed") for each in read(api, half_approved)["approvals"]]
    assert lapses == ["reviewer may no longer approve this.", None, None]
    assert entries(api)[-2]["details"]["approvers"] == ["maintainer", "third"]
    assert findings() == []


def test_once_an_approval_counts_again_either_approver_completes_it(api, actor, half_approved, reviewer, maintainer):
    members.set_member(actor, reviewer.user, Role.REPORTER)
    approve(maintainer, half_approved)
    members.set_member(actor, reviewer.user, Role.DEVELOPER)
    assert aliases(api) == {"champion": 1}
    assert approve(maintainer, half_approved)["status"] == "APPROVED"


def test_a_move_between_two_protected_stages_meets_both_policies(api, actor, reviewer, maintainer):
    set_stage(api, 3, "Staging")
    protect(api, stage="Staging")
    set_policy(api, {"stage": "Staging"}, approver_role="maintainer")
    set_policy(api, {"stage": "Production"}, approvals=2)
    made = ask(api, stage="Production", version=3)
    assert_denied(reviewer.call("POST", APPROVE, request_id=made), "maintainer role")
    assert approve(maintainer, made)["status"] == "PENDING"
    approve(api_as(actor, "second", Role.MAINTAINER), made)
    assert stages(api)[3] == "Production"


@pytest.mark.parametrize("approvals", [1, 3])
def test_a_changed_policy_outdates_its_requests_and_no_others(api, half_approved, maintainer, approvals):
    other = ask(api, stage="Production", version=3)
    with nothing_stored():
        set_policy(maintainer, approvals=2)
    set_policy(maintainer, approvals=approvals)
    assert_conflict(maintainer.call("POST", APPROVE, request_id=half_approved), "The policy has changed")
    assert read(api, half_approved)["policies"]["champion"]["approvals"] == 2
    assert (status(api, other), aliases(api)) == ("PENDING", {"champion": 1})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"approvals": 1}, "fewer approvals"),
        ({"approver_role": "developer"}, "others may approve"),
        ({"approvers": []}, "others may approve"),
        ({"approvers": ["maintainer", "third"]}, "others may approve"),
        ({"checks": []}, "a check is removed"),
        ({"checks": [TESTS | {"value": "skipped"}]}, "a check is removed or changed"),
        ({"emergency_rollback": True}, "an emergency rollback"),
    ],
)
def test_weakening_takes_a_person_and_a_reason(api, actor, maintainer, change, words):
    for name in ("second", "third"):
        api_as(actor, name, Role.MAINTAINER)
    strict = {"approvals": 2, "approver_role": "maintainer", "approvers": ["maintainer", "second"], "checks": [TESTS]}
    set_policy(api, comment="", **strict)

    assert_denied(try_policy(api, "Why not.", **strict | change), words)
    assert_invalid(try_policy(maintainer, " ", **strict | change), words)
    set_policy(maintainer, comment="Holidays.", **strict | change)

    entry = entries(api)[-1]
    assert (entry["action"], entry["author"], entry["details"]["comment"]) == ("policy.set", "maintainer", "Holidays.")
    assert words in entry["details"]["weakened"][0]


def test_only_an_owner_sets_aside_a_policy_that_asks_for_owners(actor, maintainer):
    owner, lift = api_as(actor, "owner", Role.OWNER), {"name": "m", "alias": "champion"}
    assert_denied(try_policy(maintainer, approver_role="owner"), "Only an owner")
    set_policy(owner, approver_role="owner")
    assert_denied(try_policy(maintainer, "Hurry."), "owner role")
    assert_denied(maintainer.call("DELETE", "registered-models/protections", **lift), "owner role")
    owner.delete("registered-models/protections", **lift)
    protect(owner, alias="champion")
    assert "policy" not in owner.get("registered-models/protections", name="m")["protections"][0]
    assert findings() == []


def test_a_policy_that_was_read_can_be_sent_back_and_protecting_again_keeps_it(api, reviewer):
    threshold = {"kind": "threshold", "key": "loss", "at_least": -1e300, "at_most": 0.1 + 0.2}
    set_policy(api, approvers=["reviewer", "reviewer"], checks=[TESTS, threshold, TESTS])
    protect(api, alias="champion")
    policy = api.get("registered-models/protections", name="m")["protections"][0]["policy"]
    assert (policy["approvers"], policy["checks"]) == (["reviewer"], [TESTS, threshold])
    with nothing_stored():
        set_policy(api, **policy)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"approvals": 0}, "from 1 to 10"),
        ({"approvals": 10**30}, "approvals"),
        ({"aprovals": 2}, "aprovals"),
        ({"approver_role": "guest"}, "guest"),
        ({"approvers": ["nobody"]}, "Nobody has the username"),
        ({"approvers": ["reviewer"] * 101}, "at most 100"),
        ({"approvers": ["reviewer"], "approvals": 2}, "Name at least 2"),
        ({"approvers": ["reviewer"], "approver_role": "maintainer"}, "does not have the maintainer role"),
        ({"checks": [{"kind": "luck", "key": "a"}]}, "luck"),
        ({"checks": [{"key": "a"}]}, "kind"),
        ({"checks": [TESTS | {"key": ""}]}, "key"),
        ({"checks": [TESTS | {"value": "\0"}]}, "NUL"),
        ({"checks": [TESTS | {"token": "ci"}]}, "no token named ci"),
        ({"checks": [TESTS | {"value": str(n)} for n in range(21)]}, "at most 20"),
        ({"checks": [{"kind": "threshold", "key": "a"}]}, "needs 'at_least'"),
        ({"checks": [{"kind": "threshold", "key": "a", "at_least": "NaN"}]}, "finite"),
        ({"checks": [{"kind": "threshold", "key": "a", "at_least": 2, "at_most": 1}]}, "No value is"),
        ({"checks": [{"kind": "threshold", "key": "a", "at_least": 1, "datset": "b"}]}, "datset"),
        ({"checks": [{"kind": "no_worse", "key": "a", "better": "up"}]}, "up"),
    ],
)
def test_a_wrong_policy_is_refused(api, reviewer, policy, words):
    assert_invalid(try_policy(api, **policy), words)
    assert Protection.objects.get(name="champion").policy == {}


def test_a_named_approver_who_has_left_holds_up_no_other_change(api, actor, reviewer):
    set_policy(api, approvers=["reviewer"])
    members.remove_member(actor, reviewer.user)
    assert set_policy(api, approvers=["reviewer"], checks=[TESTS])["policy"]["checks"] == [TESTS]


def test_a_policy_needs_a_protection_that_it_fits(api, maintainer):
    assert_refused(try_policy(api, label={"alias": "other"}), 404, "RESOURCE_DOES_NOT_EXIST", "is not protected")
    assert_invalid(try_policy(maintainer, "Why.", {"stage": "Production"}, emergency_rollback=True), "Only an alias")


def test_verify_finds_a_policy_that_was_changed_behind_the_history(api):
    set_policy(api, approvals=2)
    Protection.objects.filter(name="champion").update(policy={"approvals": "x"})
    [found] = findings()
    assert "its policy is not the one in its history: 2 approvals" in found


def test_verify_finds_a_release_without_its_approvals_or_checks(api, reviewer, maintainer):
    set_policy(api, approvals=2, checks=[TESTS])
    set_tag(api, 3)
    made = ask(api, alias="champion", version=3)
    for person in (reviewer, maintainer):
        approve(person, made)

    RequestEvent.objects.filter(author="reviewer").delete()
    RequestEvent.objects.update(checks=[])
    too_few, unchecked = findings()
    assert "1 of the 2 approvals" in too_few
    assert "0 of its 1 checks" in unchecked

    ReleaseRequest.objects.update(status=Status.EMERGENCY)
    untold, forbidden = findings()
    assert "its history does not say so" in untold
    assert "its policy did not allow" in forbidden

    ReleaseRequest.objects.update(policies={"champion": {"approvals": "x"}})
    assert "cannot be read" in findings()[-1]
