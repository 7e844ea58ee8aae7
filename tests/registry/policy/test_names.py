"""A policy names people and tokens, and a name can pass to another."""

from projects.models import Role, User
from projects.selectors import actor_for_user
from projects.services import tokens
from tests.support.api import Api
from tests.support.notifications import titles
from tests.support.releases import api_as, ask, assert_denied, read, set_policy, set_tag

BY_CI = {"kind": "tag", "key": "tests", "value": "passed", "token": "ci"}


def test_a_saved_policy_keeps_its_approver_whoever_has_the_name_now(api, actor, released, reviewer, maintainer):
    set_policy(maintainer, approvers=["reviewer"])
    User.objects.filter(pk=reviewer.user.pk).update(username="renamed", is_active=False)
    newcomer = api_as(actor, "reviewer")
    set_policy(maintainer, approvers=["reviewer"], checks=[{"kind": "tag", "key": "a", "value": "b"}])
    request = ask(api, alias="champion", version=3)
    assert_denied(newcomer.call("POST", "release-requests/reject", request_id=request), "lets only")


def test_a_superuser_whom_the_policy_names_is_asked(api, released, maintainer):
    root = User.objects.create_superuser("root")
    set_policy(maintainer, approvers=["root"])
    ask(maintainer, alias="champion", version=3)
    assert titles(root) == ["m: maintainer asks: Move @champion from version 1 to version 3"]


def test_a_maintainer_cannot_pass_the_owners_check_with_a_new_token_of_its_name(actor, released, maintainer):
    def token_of(person):
        made = tokens.create_project_token(actor_for_user(person.user, actor.project), name="ci")
        return Api.in_process(actor.project.pk, made[1])

    def result(token):
        token.call("DELETE", "model-versions/delete-tag", name="m", version="3", key="tests")
        set_tag(token, 3)
        [check] = read(maintainer, ask(maintainer, alias="champion", version=3))["checks"]
        return check["state"], "made after this check was set" in check["reason"]

    owner, earlier = api_as(actor, "owner", Role.OWNER), token_of(maintainer)
    set_policy(owner, approver_role="owner", checks=[BY_CI])
    found = [result(each) for each in (earlier, token_of(maintainer), token_of(owner))]
    assert found == [("passed", False), ("failed", True), ("passed", True)]
