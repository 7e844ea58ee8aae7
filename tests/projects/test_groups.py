"""A person's role is the highest of their own and their groups', wherever a role is read, and ends with them."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse

from operations.projects import create_project, remove_project
from operations.verify.groups import histories
from projects import roles, selectors
from projects.actors import Actor
from projects.models import Group, GroupMember, GroupRole, Role, User
from projects.selectors import actor_for_user
from projects.services import accounts, group_roles, groups, invitations, members, tokens
from protocol.errors import AlreadyExists, InvalidParameter, NotFound, PermissionDenied
from registry.services import release_requests
from tests.support.database import nothing_stored
from tests.support.factories import make_registered_version, make_release_request
from tests.support.pages import Tab, cells_of, client_of, html_of, person, query_count, submit, text_of
from tests.support.people import in_group, is_active, project_token_of
from web.admin import admin_url
from web.history import history_rows

MEMBERS = "/team/vision/-/settings/members"
WAYS_TO_LOSE = {
    "leaving": lambda actor, root, group, user: groups.remove_members(root, group, [user]),
    "deletion": lambda actor, root, group, user: groups.delete_group(root, group),
    "removal": lambda actor, root, group, user: group_roles.remove_role(actor, group),
    "lower role": lambda actor, root, group, user: group_roles.change_role(actor, group, Role.GUEST),
    "deactivation": lambda actor, root, group, user: accounts.set_active(root, user, is_active=False),
}


def sentences(entries):
    return [text_of(row.sentence) for row in history_rows(entries)]


def test_pages_and_tokens_agree_on_the_highest_role(actor, project, root):
    choices = [None, Role.GUEST, Role.MAINTAINER]
    elsewhere = Actor.operator(create_project("team/other"))
    for number, (own, *shared) in enumerate(itertools.product(choices, repeat=3)):
        user = person(actor, own, f"user-{number}")
        for at, role in enumerate(shared):
            group = groups.create_group(root, f"group-{number}-{at}")
            groups.add_members(root, group, [user])
            group_roles.add_role(actor if role else elsewhere, group, role or Role.OWNER)
        secret = tokens.create_personal_token(user, name="own")[1]
        expected = max(filter(None, [own, *shared]), default=None)

        assert roles.roles_in(project).get(user.pk) == roles.roles_of(user).get(project.pk) == expected
        assert (project in selectors.visible_projects(user)) == (user in roles.people_in(project)) == bool(expected)
        if expected:
            assert actor_for_user(user, project).role == tokens.authenticate(secret, project.path).role == expected
        else:
            with pytest.raises(NotFound):
                tokens.authenticate(secret, project.path)


def test_a_role_through_a_group_is_checked_in_one_statement(actor, research, django_assert_num_queries):
    secret = tokens.create_personal_token(in_group(actor, research, Role.DEVELOPER, "ada"), name="own")[1]
    tokens.authenticate(secret, "team/vision")

    with django_assert_num_queries(1):
        assert tokens.authenticate(secret, str(actor.project.pk)).role == Role.DEVELOPER


def test_a_project_token_gains_nothing_from_its_makers_groups(actor, project, research):
    ada = in_group(actor, research, Role.OWNER, "ada")
    other = create_project("team/other")
    group_roles.add_role(Actor.operator(other), research, Role.OWNER)
    _, secret = tokens.create_project_token(actor_for_user(ada, project), name="ci", role=Role.GUEST)

    assert tokens.authenticate(secret, project.path).role == Role.GUEST
    with pytest.raises(NotFound):
        tokens.authenticate(secret, other.path)


@pytest.mark.parametrize("way", WAYS_TO_LOSE)
def test_losing_a_groups_role_ends_tokens_and_invitations_for_good(actor, project, root, research, way):
    ada = in_group(actor, research, Role.MAINTAINER, "ada")
    token = project_token_of(project, ada, "ci", Role.DEVELOPER)
    invitation, _ = invitations.create_invitation(actor_for_user(ada, project), name="new", role=Role.GUEST)

    WAYS_TO_LOSE[way](actor, root, research, ada)
    members.set_member(actor, ada, Role.MAINTAINER)

    assert (is_active(token), is_active(invitation)) == (False, False)
    assert list(histories()) == []


@pytest.mark.parametrize("way", ["leaving", "deletion", "removal", "lower role"])
def test_what_another_role_covers_stays(actor, project, root, research, way):
    ada = in_group(actor, research, Role.MAINTAINER, "ada", own_role=Role.DEVELOPER)
    low, high = (project_token_of(project, ada, role.name, role) for role in (Role.DEVELOPER, Role.MAINTAINER))
    assert selectors.tokens_relying_on(research) == [high]

    WAYS_TO_LOSE[way](actor, root, research, ada)

    assert (is_active(low), is_active(high)) == (True, False)
    assert actor_for_user(ada, project).role == Role.DEVELOPER


@pytest.mark.parametrize("way", ["leaving", "deletion", "removal", "lower role"])
def test_an_older_invitation_does_not_bring_back_what_a_group_gave(actor, project, root, research, way):
    ada = in_group(actor, research, Role.DEVELOPER, "ada")
    _, secret = invitations.create_invitation(actor_for_user(root, project), name="someone", role=Role.DEVELOPER)

    WAYS_TO_LOSE[way](actor, root, research, ada)

    with pytest.raises(NotFound, match="withdrawn"):
        invitations.accept_invitation(secret, ada)


def test_a_removed_member_keeps_what_a_group_gives_and_the_page_says_so(actor, project, root, research):
    ada = in_group(actor, research, Role.MAINTAINER, "ada", own_role=Role.OWNER)
    person(actor, Role.OWNER)
    low, high = (project_token_of(project, ada, role.name, role) for role in (Role.MAINTAINER, Role.OWNER))
    url = f"{MEMBERS}/{ada.memberships.get().pk}/remove"

    page = text_of(html_of(client_of(root).get(url)))
    assert "stay maintainer through the group research" in page
    assert ("OWNER (owner" in page, "MAINTAINER (" in page) == (True, False)
    submit(client_of(root), url)

    assert (is_active(low), is_active(high)) == (True, False)
    assert "Its maker has left" not in html_of(client_of(ada).get("/team/vision/-/settings/tokens"))


def test_losing_superuser_status_keeps_what_a_group_covers(actor, project, root, research):
    ada = in_group(actor, research, Role.MAINTAINER, "ada")
    User.objects.filter(pk=ada.pk).update(is_superuser=True)
    ada.refresh_from_db()
    low, high = (project_token_of(project, ada, role.name, role) for role in (Role.MAINTAINER, Role.OWNER))

    ada.is_superuser = False
    accounts.save_account(root, ada)

    assert (is_active(low), is_active(high)) == (True, False)


def test_a_group_does_not_stand_in_for_the_last_owner(actor, research):
    ada = in_group(actor, research, Role.OWNER, "ada", own_role=Role.OWNER)

    with pytest.raises(InvalidParameter, match=r"only owner .* A group does not count"):
        members.remove_member(actor, ada)


def test_a_maintainer_neither_gives_nor_takes_a_groups_ownership(actor, project, research):
    maintainer = actor_for_user(person(actor, Role.MAINTAINER), project)
    with nothing_stored(), pytest.raises(PermissionDenied):
        group_roles.add_role(maintainer, research, Role.OWNER)
    group_roles.add_role(actor, research, Role.OWNER)

    with nothing_stored():
        with pytest.raises(PermissionDenied):
            group_roles.change_role(maintainer, research, Role.GUEST)
        with pytest.raises(PermissionDenied):
            group_roles.remove_role(maintainer, research)


def test_only_a_superuser_changes_who_is_in_a_group(actor, research):
    owner = person(actor, Role.OWNER)
    with nothing_stored(), pytest.raises(PermissionDenied):
        groups.add_members(owner, research, [owner])


def test_nobody_takes_over_a_token_with_the_role_that_they_are_giving_up(actor, project, research):
    ada, bob = (in_group(actor, research, Role.MAINTAINER, name) for name in ("ada", "bob"))
    token = project_token_of(project, bob, "ci", Role.DEVELOPER)

    with nothing_stored(), pytest.raises(InvalidParameter, match="someone who stays"):
        group_roles.remove_role(actor_for_user(ada, project), research, keep_tokens=[token])
    page = submit(client_of(ada), f"/team/vision/-/settings/groups/{research.pk}/remove")

    assert "Removed the group research" in page
    assert not is_active(token)


def test_a_developer_through_a_group_approves_a_release_but_not_their_own(actor, project, research):
    ada, bob = (in_group(actor, research, Role.DEVELOPER, name) for name in ("ada", "bob"))
    version = make_registered_version(actor)
    request = make_release_request(actor_for_user(person(actor, Role.MAINTAINER), project), version)
    release_requests.withdraw(actor, request)
    asker, successor = actor_for_user(ada, project), version.model.versions.get(number=2)
    request = release_requests.create_request(asker, version.model, request.kind, request.name, successor)

    with pytest.raises(PermissionDenied, match="You made this request"):
        release_requests.approve(asker, request)
    assert release_requests.approve(actor_for_user(bob, project), request).closed_by == "bob"


@pytest.mark.parametrize(
    ("name", "error"),
    [("RESEARCH", AlreadyExists), ("  ", InvalidParameter), ("12", InvalidParameter), ("a" * 151, InvalidParameter)],
)
def test_a_name_that_is_taken_or_unusable_is_refused(root, research, name, error):
    with nothing_stored(), pytest.raises(error):
        groups.create_group(root, name)


def test_the_histories_of_the_group_and_the_project_tell_each_change(actor, root, research):
    ada = person(actor, Role.GUEST, "ada")
    group_roles.add_role(actor, research, Role.MAINTAINER)
    for _ in range(2):
        groups.add_members(root, research, [ada, ada])
    group_roles.change_role(actor, research, Role.DEVELOPER)
    groups.update_group(root, research, name="lab")
    groups.remove_members(root, research, [ada])

    assert sentences(selectors.history(actor))[::-1][1:] == [
        "Added the group research as maintainer",
        "Added ada to the group research, and their role here is maintainer",
        "Changed the role of the group research from maintainer to developer",
        "Lowered the role of ada from maintainer to developer, through the group research",
        "Removed ada from the group lab, and their role here is guest",
    ]
    assert sentences(selectors.group_history(research).filter(project=None))[::-1] == [
        "Created the group research",
        "Added ada",
        "Renamed the group from research to lab",
        "Removed ada",
    ]


def test_verify_finds_a_member_or_a_role_that_the_history_does_not_know(actor, root, research):
    ada = in_group(actor, research, Role.GUEST, "ada")
    assert list(histories()) == []
    GroupMember.objects.filter(user=ada).update(user=root)
    GroupRole.objects.update(role=Role.OWNER)

    assert [line.partition("(research): ")[2] for line in histories()] == [
        "root is in it, but by its history is not.",
        "ada is not in it, but by its history is.",
        "its role in team/vision is owner, but by the history guest.",
    ]


def test_removing_a_project_leaves_its_groups_whole(actor, root, research):
    ada = in_group(actor, research, Role.DEVELOPER, "ada")
    in_group(actor, groups.create_group(root, "leads"), Role.OWNER, "bob")

    remove_project(actor, confirmation="team/vision")

    assert (GroupRole.objects.count(), research.members.get().user, list(histories())) == (0, ada, [])
    html_of(client_of(root).get(f"/users/groups/{research.pk}"))


@pytest.mark.django_db(transaction=True)
def test_leaving_two_groups_at_once_ends_the_token_that_either_covered(actor, project, root, research):
    ada, leads = in_group(actor, research, Role.MAINTAINER, "ada"), groups.create_group(root, "leads")
    group_roles.add_role(actor, leads, Role.MAINTAINER)
    start = Barrier(2)

    def leave(group):
        start.wait()
        try:
            groups.remove_members(root, group, [ada])
        finally:
            connection.close()

    for _ in range(5):
        for group in (research, leads):
            groups.add_members(root, group, [ada])
        token = project_token_of(project, ada, "ci", Role.DEVELOPER)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(leave, (research, leads)))
        assert not is_active(token)


def test_with_no_group_the_pages_of_a_project_mention_none(actor):
    client = client_of(person(actor, Role.OWNER))

    assert [url for url in ("/", MEMBERS, "/users/account") if "group" in html_of(client.get(url)).lower()] == []


def test_a_group_is_made_filled_and_given_a_role_on_the_pages(actor, root):
    ada, bob, admin = person(actor, Role.GUEST, "ada"), person(actor, None, "bob"), client_of(root)
    tab = Tab(admin, "/users/groups/new")
    for _ in range(2):
        page = html_of(tab.send(name="<b>lab</b>"))
    group = Group.objects.get()
    assert "<b>lab" not in page

    add = f"/users/groups/{group.pk}/members/new"
    with nothing_stored():
        assert "Nobody has the username eve" in submit(admin, add, usernames="ada, eve")
    assert "Added 2 members" in submit(admin, add, usernames="@Ada,\nbob ada")
    page = submit(
        client_of(person(actor, Role.MAINTAINER)), "/team/vision/-/settings/groups/new", group=group.pk, role=30
    )

    assert "Guest (higher through <b>lab</b> )" in text_of(page)
    assert cells_of(client_of(bob).get("/"))[1][3] == "Developer"
    assert "Developer through <b>lab</b>" in text_of(html_of(client_of(ada).get("/users/account")))
    assert "has a role here already" in submit(admin, "/team/vision/-/settings/groups/new", group=group.pk, role=10)


def test_two_tabs_that_edit_a_group_keep_each_others_changes(root, research):
    first, second = (Tab(client_of(root), f"/users/groups/{research.pk}/edit") for _ in range(2))
    first.send(name="lab")
    second.send(description="Upstairs")

    assert Group.objects.values_list("name", "description").get() == ("lab", "Upstairs")


@pytest.mark.parametrize(
    "url",
    ["/users/groups/{0}/delete", "/users/groups/{0}/members/{1}/remove", "/team/vision/-/settings/groups/{0}/remove"],
)
def test_a_ticked_token_is_taken_over_when_a_groups_role_ends(actor, project, root, research, url):
    ada = in_group(actor, research, Role.MAINTAINER, "ada")
    kept, ended = (project_token_of(project, ada, name, Role.DEVELOPER) for name in ("kept", "ended"))

    submit(client_of(root), url.format(research.pk, ada.pk), keep_tokens=[kept.pk])

    assert (is_active(kept), kept.holder, is_active(ended)) == (True, root, False)


def test_a_groups_page_names_no_project_that_is_hidden_from_the_visitor(actor, research):
    ada, url = in_group(actor, research, Role.GUEST, "ada"), reverse("projects:group", args=[research.pk])

    assert "team/vision" in html_of(client_of(ada).get(url))
    assert "team/vision" not in html_of(client_of(person(actor, None)).get(url))
    assert Client().get(url).status_code == 302


def test_pages_take_no_more_queries_for_more_groups_and_people(actor, root, research):
    ada, admin = in_group(actor, research, Role.GUEST, "ada", own_role=Role.GUEST), client_of(root)
    urls = [MEMBERS, "/users/groups", f"/users/groups/{research.pk}", "/users/people", f"/users/people/{ada.pk}"]
    few = [query_count(admin, url) for url in urls]
    for name in ("bob", "eve", "joe"):
        group = groups.create_group(root, name)
        groups.add_members(root, research, [in_group(actor, group, Role.DEVELOPER, name, own_role=Role.GUEST)])
        groups.add_members(root, group, [ada])

    assert [query_count(admin, url) for url in urls] == few


def test_the_admin_changes_groups_through_the_services(actor, project, root):
    ada, admin = person(actor, None, "ada"), client_of(root)
    submit(admin, admin_url(Group, "add"), name="research")
    group = Group.objects.get()
    assert "this name already exists" in submit(admin, admin_url(Group, "add"), name="Research")
    submit(admin, admin_url(GroupMember, "add"), group=group.pk, user=ada.pk)
    submit(admin, admin_url(GroupRole, "add"), group=group.pk, project=project.pk, role=Role.GUEST)
    submit(admin, admin_url(GroupRole, "change", group.roles.get().pk), role=Role.MAINTAINER)
    token = project_token_of(project, ada, "nightly", Role.DEVELOPER)
    assert list(histories()) == []

    selected = {"action": "delete", "_selected_action": group.pk}
    assert "Revokes nightly" in submit(admin, admin_url(Group, "changelist"), **selected)
    assert "Deleted: 1 of 1" in submit(admin, admin_url(Group, "changelist"), confirmed="yes", **selected)

    assert (Group.objects.count(), is_active(token)) == (0, False)
