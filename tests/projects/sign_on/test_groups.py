"""Groups that follow the provider's."""

import pytest
from django.test import Client

from operations.leavers import end_all
from operations.verify import groups as group_checks
from operations.verify import identities as identity_checks
from projects import roles
from projects.models import Action, GroupMember, Identity, Role
from projects.services import group_roles, groups, identities, provider_groups
from tests.support.pages import Tab, client_of, html_of, person, text_of
from tests.support.people import gitlab_as, is_active, project_token_of
from tests.support.provider import let_time_pass

OVERAGE = {"_claim_names": {"groups": "src1"}}


def follow(actor, name, role):
    group = provider_groups.set_provider_group(None, groups.create_group(None, f"{name} people"), name)
    group_roles.add_role(actor, group, role)
    return group


def findings():
    return [*group_checks.histories(), *identity_checks.links(), *identity_checks.memberships()]


@pytest.fixture
def ml(provider, actor):
    yield follow(actor, "ml", Role.MAINTAINER)
    assert findings() == []


@pytest.mark.parametrize("afterwards", [["other"], [], None])
def test_leaving_the_group_at_the_provider_ends_the_role_and_what_needed_it(provider, project, ml, afterwards):
    ada = provider.sign_up("ada", groups=["ml", "other"])[1]
    call, ci = gitlab_as(ada), project_token_of(project, ada, "ci", Role.DEVELOPER)
    assert call("GET", f"projects/{project.pk}").status_code == 200

    provider.knows("ada", groups=afterwards)
    let_time_pass()

    assert (call("GET", f"projects/{project.pk}").status_code, is_active(ci)) == (404, False)
    assert project.changes.get(action=Action.GROUP_LEFT).author == "single sign-on"


def test_a_sign_in_brings_the_groups_up_to_date_and_a_move_revokes_nothing(provider, actor, ml):
    follow(actor, "platform", Role.DEVELOPER)
    ada = provider.sign_up("ada", groups=["ml"])[1]
    ci = project_token_of(actor.project, ada, "ci", Role.DEVELOPER)

    provider.knows("ada", groups=["platform"])
    provider.visit(Client(), "ada")

    assert (roles.role_of(ada, actor.project), is_active(ci)) == (Role.DEVELOPER, True)


def test_a_group_with_the_same_name_follows_nothing(provider):
    groups.create_group(None, "ml")

    assert not provider.sign_up("ada", groups=["ml", ""])[1].group_memberships.exists()


def test_the_groups_may_be_in_another_claim_and_only_in_userinfo(provider, project, ml, settings):
    settings.OIDC_GROUPS_CLAIM, provider.id_token["roles"] = "roles", None

    assert roles.role_of(provider.sign_up("ada", roles=["ml"])[1], project) == Role.MAINTAINER


@pytest.mark.parametrize("claims", [OVERAGE, {"hasgroups": True}, {"groups": {"ml": 1}}])
def test_groups_that_were_not_listed_end_no_role_and_confirm_nobody(provider, project, ml, claims):
    ada = provider.sign_up("ada", groups=["ml"])[1]
    call = gitlab_as(ada)
    provider.knows("ada", **claims)

    assert "did not list" in html_of(provider.visit(Client(), "ada"), 503)
    let_time_pass(days=4)
    assert call("GET", f"projects/{project.pk}").status_code == 200
    let_time_pass(days=4)
    assert (call("GET", "user").status_code, roles.role_of(ada, project)) == (401, Role.MAINTAINER)


def test_with_no_role_at_stake_too_many_groups_only_bring_a_warning(provider, ml):
    client, ada = provider.sign_up("ada", **OVERAGE)

    assert "did not list your groups" in html_of(client.get("/"))
    assert not ada.group_memberships.exists()


def test_a_refresh_without_the_id_token_that_held_the_groups_says_nothing_of_them(provider, ml):
    provider.userinfo["groups"] = None
    provider.sign_up("ada", groups=["ml"])

    let_time_pass()
    assert ml.members.exists()
    assert "no new ID token" in Identity.objects.get().problem
    provider.id_token["groups"] = None
    let_time_pass()
    assert not ml.members.exists()


def test_someone_added_by_hand_stays_until_the_provider_has_listed_them(provider, actor, ml, root):
    ada, contractor = provider.sign_up("ada")[1], person(actor, None)
    groups.add_members(root, ml, [ada, contractor])
    let_time_pass()
    assert ml.members.count() == 2

    provider.knows("ada", groups=["ml"])
    let_time_pass()
    assert "Remove them there" in gitlab_as(root)("DELETE", f"groups/{ml.pk}/members/{ada.pk}").json()["message"]
    provider.knows("ada")
    let_time_pass()
    assert ml.members.get().user == contractor


def test_a_mapping_holds_at_once_and_a_typo_is_pointed_out(provider, root):
    provider.sign_up("ada", groups=["/ML"])
    client = client_of(root)

    made = Tab(client, "/users/groups/new").send(name="research", provider_group="ml")
    assert "It does send /ML." in text_of(made.text)
    page = text_of(Tab(client, f"{made.request['PATH_INFO']}/edit").send(provider_group=" /ML ").text)

    assert GroupMember.objects.get().user.username == "ada"
    assert "Made it follow the provider's group /ML" in page
    assert "lists nobody" not in page


def test_changing_a_mapping_is_refused_while_it_would_revoke_a_token(provider, project, ml, root):
    ci = project_token_of(project, provider.sign_up("ada", groups=["ml"])[1], "ci", Role.DEVELOPER)
    call = gitlab_as(root)

    assert "ci (team/vision)" in call("PUT", f"groups/{ml.pk}", name="new", provider_group="m").json()["message"]
    assert call("GET", "groups/ml people").json()["provider_group"] == "ml"
    call("DELETE", f"projects/{project.pk}/access_tokens/{ci.pk}")
    assert call("PUT", f"groups/{ml.pk}", provider_group="").status_code == 200
    assert not ml.members.exists()


def test_ending_all_access_and_unlinking_both_empty_the_group_for_good(provider, ml, root):
    ada, bob = (provider.sign_up(name, groups=["ml"])[1] for name in ("ada", "bob"))

    end_all(root, ada)
    identities.unlink_account(root, bob)
    let_time_pass()
    provider.visit(Client(), "ada")

    assert not ml.members.exists()


def test_verify_finds_a_link_or_a_member_that_was_changed_in_the_database(provider, actor):
    follow(actor, "ml", Role.GUEST)
    provider.sign_up("ada", groups=["ml"])

    Identity.objects.update(subject="other", groups=[])

    link, member = findings()
    assert f"linked to other at {provider.url}, but by its history to ada at" in link
    assert "does not list them" in member


def test_giving_up_sign_on_keeps_the_roles_and_tokens_of_all_but_leavers(provider, project, ml, settings):
    people = [provider.sign_up(name, groups=["ml"])[1] for name in ("ada", "bob")]
    made = [project_token_of(project, user, f"ci of {user}", Role.DEVELOPER) for user in people]
    provider.drops("bob")
    let_time_pass()

    settings.OIDC_ISSUER = ""
    for user in people:
        identities.unlink_account(None, user)

    assert [roles.role_of(user, project) for user in people] == [Role.MAINTAINER, None]
    assert [is_active(token) for token in made] == [True, False]
