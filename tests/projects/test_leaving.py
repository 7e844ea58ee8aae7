"""What someone loses when they leave, in each way of leaving, and that it stays lost."""

import pytest
from django.test import Client
from django.urls import reverse

from projects.models import Member, Role, Token, User
from projects.selectors import actor_for_user
from projects.services import invitations, members, tokens
from protocol.errors import InvalidParameter, NotFound, PermissionDenied
from tests.support.api import Api
from tests.support.pages import client_of, html_of, person, submit, text_of
from web.admin import admin_url


@pytest.fixture
def bob(actor):
    return person(actor, Role.MAINTAINER, "bob")


def invite(project, author, name, role=Role.DEVELOPER):
    secret = invitations.create_invitation(actor_for_user(author, project), name=name, role=role)[1]
    return f"/users/invitation?secret={secret}"


def is_open(link):
    return Client().get(link).status_code == 200


def works(project, secret):
    return Api.in_process(project.pk, secret).call("GET", "experiments/get", experiment_id="0").status_code == 200


def token_of(project, maker, name, role=Role.MAINTAINER):
    return tokens.create_project_token(actor_for_user(maker, project), name=name, role=role)


def member_url(route, project, user):
    return reverse(f"projects:{route}", args=[project.path, Member.objects.get(user=user).pk])


def edit(root, user, **fields):
    return submit(client_of(root), admin_url(User, "change", user.pk), username=user.username, **fields)


def way_to_leave(way, project, root, bob):
    """Return who does it, on which page, and what they send."""
    selected = {"action": "remove", "_selected_action": Member.objects.get(user=bob).pk}
    return {
        "removal": (root, member_url("remove_member", project, bob), {}),
        "leaving": (bob, reverse("projects:leave", args=[project.pk]), {}),
        "lower role": (root, member_url("change_role", project, bob), {"role": Role.DEVELOPER}),
        "deactivation": (root, admin_url(User, "change", bob.pk), {"username": "bob"}),
        "admin's removal": (root, admin_url(Member, "changelist"), selected),
    }[way]


@pytest.mark.parametrize("way", ["removal", "leaving", "lower role", "deactivation", "admin's removal"])
def test_leaving_lists_and_ends_their_tokens_and_invitations_for_good(actor, project, root, bob, way):
    nightly, (taken, deploy) = token_of(project, bob, "nightly")[1], token_of(project, bob, "deploy")
    links = [invite(project, bob, "friend"), invite(project, root, "Bob", Role.MAINTAINER)]
    unrelated = invite(project, root, "carol")
    submit(client_of(root), reverse("projects:take_over_token", args=[project.path, taken.pk]))
    who, url, fields = way_to_leave(way, project, root, bob)
    client = client_of(who)

    question = text_of(html_of(client.post(url, fields) if "action" in fields else client.get(url)))
    assert ("nightly" in question, "deploy" in question) == (True, False)
    submit(client, url, **fields, confirmed="yes")
    edit(root, bob, is_active="on")
    members.set_member(actor, bob, Role.MAINTAINER)

    assert (works(project, nightly), works(project, deploy)) == (False, True)
    assert [is_open(link) for link in (*links, unrelated)] == [False, False, True]
    history = text_of(html_of(client_of(root).get(reverse("projects:history", args=[project.path]))))
    assert "Revoked the token nightly" in history
    assert "Took over the token deploy from bob" in history


@pytest.mark.parametrize("way", ["removal", "deactivation"])
def test_a_ticked_token_is_taken_over_and_ends_with_its_new_holder(project, root, bob, way):
    (kept, deploy), nightly = token_of(project, bob, "deploy"), token_of(project, bob, "nightly")[1]
    _, url, fields = way_to_leave(way, project, root, bob)

    assert "nightly" in submit(client_of(root), url, **fields, keep_tokens=kept.pk)

    assert (works(project, nightly), works(project, deploy)) == (False, True)
    assert Token.objects.get(pk=kept.pk).created_by == bob
    edit(User.objects.create_superuser("second"), root, is_active="on")  # No longer a superuser, and never a member.
    assert not works(project, deploy)


def test_a_lower_role_keeps_the_tokens_that_it_covers(actor, project, bob):
    secret = token_of(project, bob, "nightly", Role.DEVELOPER)[1]
    members.set_member(actor, bob, Role.DEVELOPER)
    assert works(project, secret)


@pytest.mark.parametrize("role", [None, Role.GUEST])
def test_an_older_link_under_another_name_does_not_bring_them_back(actor, project, root, bob, role):
    link = invite(project, root, "the new colleague")
    members.set_member(actor, bob, role) if role else members.remove_member(actor, bob)

    assert "withdrawn" in html_of(client_of(bob).post(link), 404)
    assert not is_open(link)
    assert "You are a member" in submit(client_of(bob), invite(project, root, "bob"))


def test_a_removal_offers_to_revoke_the_other_open_invitations(project, root, bob):
    links = [invite(project, root, name) for name in ("the new colleague", "carol")]
    submit(client_of(root), member_url("remove_member", project, bob), revoke=project.invitations.earliest("pk").pk)
    assert list(map(is_open, links)) == [False, True]


def test_links_that_an_older_release_only_suspended_do_not_come_back(actor, project, bob):
    link = invite(project, bob, "friend")
    Member.objects.filter(user=bob).delete()
    members.set_member(actor, bob, Role.MAINTAINER)
    assert not is_open(link)


def test_deactivation_ends_sessions_and_personal_tokens_for_good(project, root, bob):
    theirs, others, secret = client_of(bob), client_of(root), tokens.create_personal_token(bob, name="own")[1]
    edit(root, bob)
    edit(root, bob, is_active="on")

    visits = [client.get("/users/account").status_code for client in (theirs, others, client_of(bob))]
    assert (visits, works(project, secret)) == ([302, 200, 200], False)


def test_the_last_active_owner_cannot_leave_or_step_down_beside_a_deactivated_one(actor, root):
    active, gone = person(actor, Role.OWNER, "active"), person(actor, Role.OWNER, "gone")
    edit(root, gone)

    assert "only active owner" in submit(client_of(active), reverse("projects:leave", args=[actor.project.pk]))
    with pytest.raises(InvalidParameter, match="only active owner"):
        members.set_member(actor, active, Role.MAINTAINER)
    members.remove_member(actor, gone)
    assert Member.objects.get().user == active


def test_the_only_owner_is_told_before_confirming_that_they_must_stay(actor, project):
    owner = person(actor, Role.OWNER)
    for url in (reverse("projects:leave", args=[project.pk]), member_url("remove_member", project, owner)):
        assert "Make someone else an owner first" in html_of(client_of(owner).get(url))


@pytest.mark.parametrize("way", ["removal", "deactivation"])
def test_a_request_that_began_before_they_left_gets_no_token(actor, project, root, bob, way):
    earlier, (others, _) = actor_for_user(bob, project), token_of(project, root, "deploy")
    members.remove_member(actor, bob) if way == "removal" else edit(root, bob)

    with pytest.raises((NotFound, PermissionDenied)):
        tokens.create_project_token(earlier, name="late")
    with pytest.raises((NotFound, PermissionDenied)):
        tokens.take_over_token(earlier, others)
    assert [token.holder for token in Token.objects.all()] == [root]


def test_a_removal_waits_if_what_was_ticked_has_ended_meanwhile(actor, project, root, bob):
    ticked, _ = token_of(project, bob, "nightly")[0], token_of(project, bob, "deploy")
    for name in ("carol", "dan"):
        invite(project, root, name)
    invitation = project.invitations.get(name="carol")
    tokens.revoke_project_token(actor, ticked)
    invitations.revoke_invitation(actor, invitation)

    url = member_url("remove_member", project, bob)
    page = submit(client_of(root), url, keep_tokens=ticked.pk, revoke=invitation.pk)

    assert "A token that you ticked has since" in page
    assert "An invitation that you ticked has since" in page
    assert "webhook that they set up keeps posting" in page
    assert bob.memberships.exists()
