import re
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from projects import selectors
from projects.models import Feature, Member, Project, Role, Token, User
from projects.services import features, invitations, tokens
from protocol.errors import Unauthorized
from tests.support.factories import make_registered_version
from tests.support.pages import PASSWORD, client_of, html_of, person, query_count, signed_in, submit

SETTINGS = "/team/vision/-/settings"


@pytest.fixture
def maintainer(project):
    return signed_in(project, Role.MAINTAINER)


def test_anyone_signed_in_creates_a_project_and_owns_it(project):
    client = signed_in(project, None)
    assert "team/vision" not in html_of(client.get("/"))
    refused = submit(client, "/projects/new", path="Team/Vision", description="typed text", visibility="private")
    assert "already exists" in refused
    assert "typed text" in refused
    assert "MLFLOW_TRACKING_URI" in submit(client, "/projects/new", path=" lab/audio/", visibility="private")
    assert Member.objects.get(project__path="lab/audio").role == Role.OWNER


def test_a_maintainer_changes_features_but_only_an_owner_the_path_and_visibility(project, maintainer):
    fields = {"path": "lab/new", "visibility": "public", "description": "d", "features": [Feature.TRACKING]}
    submit(maintainer, SETTINGS, **fields)
    assert Project.objects.values_list("path", "visibility", "description").get() == ("team/vision", "private", "d")
    assert selectors.features(project) == {Feature.TRACKING: True, Feature.REGISTRY: False}
    assert signed_in(project, Role.OWNER).post(SETTINGS, fields).url == "/lab/new/-/settings"
    assert Project.objects.get().visibility == "public"


def test_a_feature_that_is_off_for_the_server_stays_off(project, maintainer):
    features.set_instance_feature(Feature.REGISTRY, enabled=False)
    page = html_of(maintainer.post(SETTINGS, {"description": "typed text", "features": Feature.values}), 403)
    assert "whole server" in page
    assert "typed text" in page
    assert Project.objects.get().description == ""


def test_an_owner_removes_the_project_by_typing_its_path(actor):
    make_registered_version(actor)
    owner = signed_in(actor.project, Role.OWNER)
    assert "to confirm" in submit(owner, f"{SETTINGS}/remove", path="vision")
    assert Project.objects.exists()
    submit(owner, f"{SETTINGS}/remove", path="team/vision")
    assert not Project.objects.exists()


def test_adding_a_member_says_why_a_name_will_not_do(actor, maintainer):
    for name in ("Rédacteur", "RÉDACTEUR"):
        User.objects.bulk_create([User(username=name)])  # As release 0.1.0 allowed.
    User.objects.create_user("gone", is_active=False)
    assert "differ only in letter case" in submit(maintainer, f"{SETTINGS}/members/new", username="rédacteur", role=30)
    assert "Nobody has" in submit(maintainer, f"{SETTINGS}/members/new", username="gone", role=30)
    assert Member.objects.count() == 1


def test_members_are_added_changed_and_removed_below_ones_own_role(actor, maintainer):
    user, owner = person(actor, None, "Reviewer"), person(actor, Role.OWNER).memberships.get()
    assert "Nobody has" in submit(maintainer, f"{SETTINGS}/members/new", username="nobody", role=30)
    assert "valid choice" in submit(maintainer, f"{SETTINGS}/members/new", username="reviewer", role=50)
    submit(maintainer, f"{SETTINGS}/members/new", username=" @reviewer ", role=30)
    assert "already" in submit(maintainer, f"{SETTINGS}/members/new", username="reviewer", role=10)
    member = user.memberships.get(role=Role.DEVELOPER)
    submit(maintainer, f"{SETTINGS}/members/{member.pk}", role=20)
    assert user.memberships.get().role == Role.REPORTER
    assert maintainer.post(f"{SETTINGS}/members/{owner.pk}/remove").status_code == 403
    submit(maintainer, f"{SETTINGS}/members/{member.pk}/remove")
    assert not user.memberships.exists()


def test_anyone_but_the_only_owner_leaves(actor):
    url = f"/users/account/projects/{actor.project.pk}/leave"
    assert "only owner" in submit(client_of(person(actor, Role.OWNER)), url)
    assert "You have left" in submit(client_of(person(actor, Role.GUEST)), url)
    assert Member.objects.get().role == Role.OWNER


@pytest.mark.parametrize("page", [SETTINGS, "/users/account"])
def test_a_token_is_shown_once_with_its_export_lines_and_can_be_revoked(project, maintainer, page):
    response = maintainer.post(f"{page}/tokens/new", {"name": "ci", "scope": "api", "role": 40, "expires_at": 30})
    assert f"export MLFLOW_TRACKING_URI=http://testserver/api/v4/projects/{project.pk}/ml/mlflow" in response.text
    assert response["Cache-Control"] == "no-store"
    secret = re.search(r"export MLFLOW_TRACKING_TOKEN=([\w-]+)", response.text)[1]
    assert tokens.authenticate(secret, project.path).role == Role.MAINTAINER
    token = Token.objects.get()
    assert abs(token.expires_at - timezone.now() - timedelta(days=30)) < timedelta(minutes=5)
    assert signed_in(project, None).post(f"{page}/tokens/{token.pk}/revoke").status_code == 404
    after = submit(maintainer, f"{page}/tokens/{token.pk}/revoke")
    assert secret not in after
    with pytest.raises(Unauthorized):
        tokens.authenticate(secret, project.path)


def test_a_new_password_takes_the_old_one_and_ends_other_sessions(actor):
    user = person(actor, Role.GUEST)
    here, elsewhere = client_of(user), client_of(user)
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    assert "incorrectly" in submit(here, "/users/account/password", old_password="wrong", **new)
    assert "Changed your password" in submit(here, "/users/account/password", old_password=PASSWORD, **new)
    assert User.objects.get().check_password("another long phrase")
    assert elsewhere.get("/users/account").status_code == 302


def test_more_members_and_tokens_take_no_more_queries(actor, maintainer):
    counts = set()
    for name in ("a", "b"):
        author = replace(actor, user_id=person(actor, Role.OWNER, name).pk)
        tokens.create_project_token(author, name=name)
        tokens.create_personal_token(User.objects.get(username="maintainer"), name=name)
        invitations.create_invitation(author, name=name, role=Role.GUEST)
        urls = (f"{SETTINGS}/members", f"{SETTINGS}/tokens", "/users/account")
        counts.add(tuple(query_count(maintainer, url) for url in urls))
    assert len(counts) == 1
