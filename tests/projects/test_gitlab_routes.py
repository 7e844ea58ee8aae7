"""GitLab's routes for people: what they hide and refuse. tests/clients has python-gitlab's way through them."""

import pytest

from operations.projects import create_project
from projects.actors import Actor
from projects.models import Project, Role, User, Visibility
from projects.services import tokens
from tests.support.api import ok
from tests.support.database import nothing_stored
from tests.support.pages import person
from tests.support.people import gitlab_as, gitlab_with, in_group, is_active, project_token_of

P = "projects/team%2Fvision"
TOKEN = {"name": "ci", "scopes": ["api"]}
MISTAKES = [
    ("POST", "users", {"username": "ROOT", "force_random_password": True}, 400, "is taken"),
    ("POST", "users", {"username": "r00t", "force_random_password": True}, 400, "could be taken for root"),
    ("POST", "users", {"username": "a b", "force_random_password": True}, 400, "valid username"),
    ("POST", "users", {"username": "new", "force_random_password": True, "email": "x"}, 400, "valid email"),
    ("POST", "users", {"username": "new", "password": "123"}, 400, "too short"),
    ("POST", "users", {"username": "new"}, 400, "'password'"),
    ("POST", "users", {"username": "new", "force_random_password": True, "admin": True}, 400, "admin area"),
    ("POST", "users/{root}/block", {}, 403, "yourself"),
    ("GET", "users/99999999999999999999999", {}, 404, "User Not Found"),
    ("GET", "users?per_page=0", {}, 400, "per_page"),
    ("DELETE", "users/{root}", {}, 405, "takes GET"),
    ("POST", "groups", {"name": "Research"}, 400, "already exists"),
    ("POST", "groups", {"name": "sub", "parent_id": 1}, 400, "not nested"),
    ("GET", "groups/nobody", {}, 404, "Group Not Found"),
    ("POST", "groups/research/members", {"username": "root", "access_level": 10}, 400, "whole of a group's roles"),
    ("POST", "groups/research/members", {"username": "ada", "access_level": 50}, 409, "already"),
    ("POST", "groups/research/members", {"user_id": "{gone}", "access_level": 50}, 400, "deactivated"),
    ("DELETE", "groups/research/members/{root}", {}, 404, "Member Not Found"),
    ("POST", "projects", {}, 400, "'path'"),
    ("POST", "projects", {"path": "team/members"}, 400, "reserved"),
    ("POST", "projects", {"path": "new", "namespace_id": 3}, 400, "whole path"),
    ("PUT", P, {"name": "other"}, 400, "Change 'path'"),
    ("PUT", P, {"path": ""}, 400, "'path'"),
    ("PUT", P, {"description": "new", "visibility": "secret"}, 400, "visibility"),
    ("DELETE", P, {}, 400, "full_path"),
    ("DELETE", P, {"full_path": "team/other"}, 400, "to confirm"),
    ("POST", f"{P}/members", {"access_level": 30}, 400, "either"),
    ("POST", f"{P}/members", {"username": "root", "access_level": 35}, 400, "access_level"),
    (
        "POST",
        f"{P}/members",
        {"username": "root", "access_level": 30, "expires_at": "2099-01-01"},
        400,
        "do not expire",
    ),
    ("POST", f"{P}/members", {"username": "ada", "access_level": 30}, 409, "member already"),
    ("POST", f"{P}/members", {"user_id": "{gone}", "access_level": 30}, 400, "deactivated"),
    ("PUT", P + "/members/{root}", {"access_level": 30}, 404, "no such member"),
    ("DELETE", P + "/members/{ada}", {}, 400, "only owner"),
    ("POST", f"{P}/share", {"group_id": "research", "group_access": 10}, 409, "already"),
    ("DELETE", f"{P}/share/0", {}, 404, "Group Not Found"),
    ("POST", f"{P}/access_tokens", TOKEN | {"scopes": ["write_repository"]}, 400, "scopes"),
    ("POST", f"{P}/access_tokens", TOKEN | {"scopes": []}, 400, "scopes"),
    ("POST", f"{P}/access_tokens", TOKEN | {"expires_at": "2001-01-01"}, 400, "in the future"),
    ("POST", f"{P}/access_tokens", TOKEN | {"expires_at": "soon"}, 400, "expires_at"),
]
ODD_VALUES = [None, "", " ", "\0", "é" * 20_000, -1, 10**30, 1.5, True, [], {"a": 1}]
WRITES = [
    ("POST", "users", {"username": "new", "password": "a long enough phrase", "name": "New One", "email": "a@b.org"}),
    ("PUT", "groups/research", {"name": "research", "description": "new"}),
    ("POST", "groups/research/members", {"user_id": 0, "access_level": 50}),
    ("POST", "projects", {"path": "new", "description": "", "visibility": "private"}),
    ("POST", f"{P}/members", {"username": "root", "access_level": 10}),
    ("POST", f"{P}/share", {"group_id": "research", "group_access": 10}),
    ("POST", f"{P}/access_tokens", TOKEN | {"access_level": 10, "expires_at": "9999-12-31"}),
]


def values(response, key):
    return sorted(row[key] for row in ok(response))


def test_each_mistake_is_named_and_stores_nothing(actor, root, research):
    ada = in_group(actor, research, Role.GUEST, "ada", own_role=Role.OWNER)
    ids = {"root": root.pk, "ada": ada.pk, "gone": User.objects.create_user("gone", is_active=False).pk}
    call, wrong = gitlab_as(root), []
    with nothing_stored():
        for method, route, body, status, words in MISTAKES:
            filled = {name: value.format(**ids) if isinstance(value, str) else value for name, value in body.items()}
            response = call(method, route.format(**ids), **filled)
            if response.status_code != status or words not in response.json()["message"]:
                wrong.append((method, route, body, response.status_code, response.text))
    assert wrong == []


def test_no_odd_value_is_a_server_error(root, research):
    call = gitlab_as(root)

    failed = [
        (route, name, value)
        for method, route, body in WRITES
        for name in body
        for value in ODD_VALUES
        if call(method, route, **body | {name: value}).status_code >= 500
    ]
    lists = ["users", "groups", "groups/research/members", "projects", f"{P}/members/all", f"{P}/access_tokens"]
    queries = [
        "page=2147483648&per_page=" + "9" * 30,
        "search=%00",
        "search=[*%25&query=\\(&username=%25",
        "order_by=x",
    ]
    failed += [
        (route, query) for route in lists for query in queries if call("GET", f"{route}?{query}").status_code >= 500
    ]
    failed += [
        route for route in ("groups/%00", "users/%00", f"{P}/members/٣") if call("GET", route).status_code >= 500
    ]
    assert failed == []


def test_people_see_only_whom_the_pages_show_them_and_no_address(actor, root, research):
    ada = in_group(Actor.operator(create_project("team/other")), research, Role.GUEST, "ada")
    guest, maintainer = (gitlab_as(person(actor, role)) for role in (Role.GUEST, Role.MAINTAINER))

    assert values(guest("GET", "users"), "username") == ["ada", "guest"]
    assert values(maintainer("GET", "users"), "username") == ["ada", "guest", "maintainer"]
    assert guest("GET", f"users/{root.pk}").status_code == 404
    assert ok(guest("GET", "users?username=ROOT")) == [
        {"id": root.pk, "username": "root", "name": "root", "state": "active"}
    ]
    User.objects.filter(pk=ada.pk).update(email="secret@example.com")
    assert ok(guest("GET", "users?search=secret")) == []
    assert values(gitlab_as(root)("GET", "users?search=secret"), "email") == ["secret@example.com"]
    assert ok(guest("GET", "groups/research"))["shared_projects"] == []
    assert "shared_with_groups" not in ok(guest("GET", P))


def test_the_list_of_projects_has_what_each_token_can_read(actor, research):
    create_project("hidden")
    create_project("open", visibility=Visibility.INTERNAL)
    ada = gitlab_as(in_group(actor, research, Role.DEVELOPER, "ada"))
    bot = gitlab_with(tokens.create_project_token(actor, name="ci")[1])

    for call in (ada, bot):
        assert values(call("GET", "projects"), "path") == ["open", "vision"]
        assert values(call("GET", "projects?membership=true"), "path") == ["vision"]
        assert values(call("GET", "projects?min_access_level=30&search=VIS"), "path") == ["vision"]
        assert values(call("GET", "projects?visibility=internal"), "path") == ["open"]
        assert ok(call("GET", "projects?owned=true")) == []


def test_a_maintainer_reaches_no_token_above_their_role_or_outside_the_project(actor, project, root):
    call = gitlab_as(person(actor, Role.MAINTAINER))
    high = project_token_of(project, root, "high", Role.OWNER)
    foreign = project_token_of(create_project("team/other"), root, "foreign", Role.GUEST)
    personal, _ = tokens.create_personal_token(root, name="own")

    for token, status in ((high, 403), (foreign, 404), (personal, 404)):
        assert call("POST", f"{P}/access_tokens/{token.pk}/rotate").status_code == status
        assert call("DELETE", f"{P}/access_tokens/{token.pk}").status_code == status
        assert is_active(token)
    assert call("POST", f"{P}/access_tokens", **TOKEN, access_level=50).status_code == 403


def test_a_rotation_that_fails_leaves_the_token_working(project, root):
    token = project_token_of(project, root, "ci", Role.DEVELOPER)

    assert gitlab_as(root)("POST", f"{P}/access_tokens/{token.pk}/rotate", expires_at="2001-01-01").status_code == 400
    assert is_active(token)


@pytest.mark.parametrize("path", ["team/members", "share/members/all", "team/access_tokens/1"])
def test_an_older_project_whose_path_ends_like_a_route_still_works(project, root, path):
    Project.objects.update(path=path)
    call = gitlab_as(root)

    assert ok(call("GET", f"projects/{path}/ml/mlflow/api/2.0/mlflow/experiments/get?experiment_id=0"))["experiment"]
    assert ok(call("GET", f"projects/{path}/members")) == []
    assert ok(call("PUT", f"projects/{project.pk}", path=path, description="new"))["description"] == "new"
