import base64
import hashlib
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from projects.models import Role, Token, User
from projects.selectors import actor_for_user
from projects.services import members, tokens
from protocol.errors import InvalidParameter, NotFound, PermissionDenied
from tests.support.api import Api, assert_missing, assert_refused, ok
from tracking.models import Candidate


def basic(password):
    return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()


def test_a_token_has_gitlabs_form_and_only_its_hash_is_stored(actor):
    token, secret = tokens.create_project_token(actor, name="ci")

    assert re.fullmatch(r"glpat-[\w-]{40}", secret)
    assert token.digest == hashlib.sha256(secret.encode()).hexdigest()
    assert secret[6:] not in repr(list(Token.objects.values_list()))


@pytest.mark.parametrize(
    "headers",
    [
        lambda secret: {"Authorization": f"Bearer {secret}"},
        lambda secret: {"Authorization": f"bearer  {secret} "},
        lambda secret: {"PRIVATE-TOKEN": secret},
        lambda secret: {"Authorization": basic(secret)},
    ],
)
def test_a_token_is_taken_in_each_usual_place(api, project, headers):
    assert ok(Api.in_process(project.pk, None).send("GET", api.root, headers=headers(api.token)))["id"] == project.pk


@pytest.mark.parametrize(
    "value", ["Bearer nope", "Bearer", "Basic !!!", "Basic /w==", "Bearer é", "Digest x", basic("")]
)
def test_a_bad_token_gets_the_401_that_gitlab_mlops_knows(api, value):
    assert ok(api.send("GET", api.root, headers={"Authorization": value}), 401) == {"message": "401 Unauthorized"}


def test_a_revoked_token_says_so(api, actor):
    tokens.revoke_project_token(actor, Token.objects.get())

    assert ok(api.send("GET", api.root), 401) == {"message": "401 Unauthorized: the token was revoked"}


def test_a_token_works_until_it_expires(actor):
    _, secret = tokens.create_project_token(actor, name="t", expires_at=timezone.now() + timedelta(minutes=1))

    assert tokens.authenticate(secret, "team/vision").role == Role.DEVELOPER
    assert Token.objects.get().last_used_on == timezone.now().date()
    with pytest.raises(InvalidParameter, match="future"):
        tokens.create_project_token(actor, name="t", expires_at=timezone.now())


def test_a_personal_token_follows_its_owners_present_role(actor):
    user = User.objects.create_user("scientist")
    api = Api.in_process(actor.project.pk, tokens.create_personal_token(user, name="laptop")[1])
    members.set_member(actor, user, Role.DEVELOPER)
    api.new_run()
    assert Candidate.objects.get().author == "scientist"

    members.set_member(actor, user, Role.REPORTER)
    assert_refused(api.call("POST", "runs/create", experiment_id="0"), 403, "PERMISSION_DENIED", "developer role")

    members.remove_member(actor, user)
    assert_missing(api.call("GET", "experiments/list"), "404 Project Not Found")


def test_a_project_token_is_the_author_and_user_id_stays_as_sent(api):
    run_id = api.new_run(user_id="root")

    assert Candidate.objects.get().author == "test (token)"
    assert api.run(run_id)["info"]["user_id"] == "root"


def test_a_read_only_token_is_told_which_scope_it_needs(actor):
    api = Api.in_process(actor.project.pk, tokens.create_project_token(actor, name="t", scope="read_api")[1])

    assert_refused(api.call("POST", "runs/create", experiment_id="0"), 403, "PERMISSION_DENIED", "api scope")


def test_a_maintainer_neither_makes_nor_revokes_an_owners_token(actor):
    user = members.set_member(actor, User.objects.create_user("maintainer"), Role.MAINTAINER).user
    maintainer = actor_for_user(user, actor.project)
    token, _ = tokens.create_project_token(actor, name="t", role=Role.OWNER)

    with pytest.raises(PermissionDenied):
        tokens.create_project_token(maintainer, name="t", role=Role.OWNER)
    with pytest.raises(PermissionDenied):
        tokens.revoke_project_token(maintainer, token)


def test_nobody_revokes_another_persons_token(db):
    token, _ = tokens.create_personal_token(User.objects.create_user("one"), name="t")

    with pytest.raises(NotFound):
        tokens.revoke_personal_token(User.objects.create_user("two"), token)
