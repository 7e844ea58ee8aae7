"""python-gitlab manages users, groups, projects, members and tokens on a real server."""

import gitlab
import pytest
from gitlab.const import AccessLevel

from tests.support.docs import examples

PERSONAL_TOKEN = """
from projects.models import User
from projects.services.tokens import create_personal_token
print(create_personal_token(User.objects.get(username={!r}), name="script")[1])
"""


@pytest.fixture(scope="module")
def instance(make_module_instance):
    return make_module_instance().start()


@pytest.fixture(scope="module")
def admin(instance):
    return client_of(instance, "admin")


def client_of(instance, username):
    return gitlab.Gitlab(instance.url, private_token=instance.shell(PERSONAL_TOKEN.format(username)).strip())


def new_user(admin, username):
    return admin.users.create({"username": username, "force_random_password": True})


def levels(members):
    return {member.username: member.access_level for member in members.list(get_all=True)}


def test_users_are_made_found_paged_and_blocked(instance, admin):
    admin.auth()
    assert (admin.user.username, admin.user.is_admin) == ("admin", True)
    details = {"username": "ada", "name": "Ada Lovelace", "email": "ada@example.com", "password": "a long phrase"}
    ada = admin.users.create(details)
    for letter in "abcdefghijkmnopqrstuv":
        new_user(admin, f"crowd-{letter}")

    assert len(admin.users.list(search="crowd", get_all=True)) == 21
    assert [user.name for user in admin.users.list(username="ada")] == ["Ada Lovelace"]
    as_ada = client_of(instance, "ada")
    as_ada.auth()
    assert ada.block() is True
    assert [user.id for user in admin.users.list(blocked=True)] == [ada.id]
    ada.unblock()
    assert admin.users.get(ada.id).state == "active"
    with pytest.raises(gitlab.GitlabAuthenticationError):
        as_ada.auth()


def test_a_project_is_made_changed_staffed_and_removed(admin):
    project = admin.projects.create({"name": "speech", "path": "lab/speech"})
    project.description, project.path, project.model_registry_access_level = "Words", "voice", "disabled"
    project.save()
    [found] = admin.projects.list(search="voice", owned=True)
    assert (found.path_with_namespace, found.description) == ("lab/voice", "Words")
    assert (found.model_registry_access_level, found.model_experiments_access_level) == ("disabled", "enabled")

    project, bob = admin.projects.get("lab/voice", lazy=True), new_user(admin, "bob")
    member = project.members.create({"user_id": bob.id, "access_level": AccessLevel.GUEST})
    member.access_level = AccessLevel.DEVELOPER
    member.save()
    assert levels(project.members) == {"admin": 50, "bob": 30}
    assert [each.username for each in project.members.list(query="BO")] == ["bob"]
    project.members.get(bob.id).delete()
    assert levels(project.members) == {"admin": 50}

    found.delete(full_path="lab/voice")
    with pytest.raises(gitlab.GitlabGetError, match="404"):
        admin.projects.get(found.id)


def test_a_project_token_is_made_rotated_and_revoked(instance, admin):
    project = admin.projects.create({"name": "tokens"})
    made = project.access_tokens.create(
        {"name": "ci", "scopes": ["api"], "access_level": 30, "expires_at": "2099-01-31"}
    )
    old = gitlab.Gitlab(instance.url, private_token=made.token)
    old.auth()
    assert (old.user.bot, [each.id for each in old.projects.list()]) == (True, [project.id])
    listed = project.access_tokens.get(made.id)
    assert (listed.expires_at, listed.access_level, hasattr(listed, "token")) == ("2099-01-31", 30, False)

    made.rotate()
    assert gitlab.Gitlab(instance.url, private_token=made.token).projects.get(project.id).name == "tokens"
    with pytest.raises(gitlab.GitlabAuthenticationError):
        old.auth()
    assert [token.id for token in project.access_tokens.list(state="active")] == [made.id]
    made.delete()
    assert [token.revoked for token in project.access_tokens.list(state="inactive")] == [True, True]


def test_a_group_gives_roles_in_many_projects_and_survives_a_backup(instance, admin, make_instance, tmp_path):
    group, eve = admin.groups.create({"name": "research", "path": "research"}), new_user(admin, "eve")
    group.members.create({"user_id": eve.id, "access_level": AccessLevel.OWNER})
    first, second = (admin.projects.create({"path": f"shared/{name}"}) for name in ("first", "second"))
    first.share(group.id, AccessLevel.MAINTAINER)
    second.share(group.id, AccessLevel.GUEST)
    as_eve = client_of(instance, "eve")

    assert [each.name for each in as_eve.projects.list(min_access_level=40)] == ["first"]
    assert levels(as_eve.projects.get("shared/first").members_all) == {"admin": 50, "eve": 40}
    assert (levels(first.members), first.members_all.get(eve.id).access_level) == ({"admin": 50}, 40)
    assert {each.source_name: each.access_level for each in eve.memberships.list()} == {
        "shared/first": 40,
        "shared/second": 10,
    }
    assert admin.projects.get(first.id).shared_with_groups[0]["group_name"] == "research"

    instance.run("backup", str(tmp_path / "backup"))
    copy = make_instance(empty=True)
    copy.run("restore", str(tmp_path / "backup"))
    copy.run("verify")
    restored = gitlab.Gitlab(copy.start().url, private_token=as_eve.private_token)
    assert sorted(each.name for each in restored.projects.list()) == ["first", "second"]

    second.unshare(group.id)
    assert [each.name for each in as_eve.projects.list()] == ["first"]
    group.description = "Upstairs"
    group.save()
    admin.groups.get("research").members.delete(eve.id)
    assert (as_eve.projects.list(), as_eve.groups.list()[0].description) == ([], "Upstairs")
    group.delete()
    assert admin.groups.list() == []


def test_the_example_in_the_manual_runs(make_instance):
    server = make_instance().start()
    [example] = examples("python", "access.md", "From a script")
    names = {"token": client_of(server, "admin").private_token, "first_password": "a long enough phrase"}

    exec(example.replace("https://shortlist.example.com", server.url), names)

    assert levels(names["project"].members_all) == {"admin": 50, "ada": 30}
