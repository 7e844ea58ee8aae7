"""Users, groups, members, project tokens and projects: GitLab's routes, and the pages of groups and people."""

from projects.models import Role
from tests.access.api_routes import MAINTAIN, P
from tests.access.release_routes import in_person
from tests.access.site_routes import SETTINGS, form
from tests.access.table import ANY_TOKEN, ANYONE, SIGNED_IN, SUPERUSER, Route

USERS, GROUPS = "/api/v4/users", "/api/v4/groups"
USER, GROUP = f"{USERS}/{{member_user_pk}}", f"{GROUPS}/{{group_pk}}"
MEMBER, TOKEN = f"{P}/members/{{member_user_pk}}", f"{P}/access_tokens/{{token_pk}}"
GROUP_PAGE = "/users/groups/{group_pk}"

ROUTES = [
    Route("GET", "/api/v4/user", ANY_TOKEN),
    Route("GET", "/api/v4/projects", ANY_TOKEN),
    Route("POST", "/api/v4/projects", SIGNED_IN, {"path": "new/project"}, status=201),
    *(Route("GET", url, SIGNED_IN) for url in (USERS, USER, GROUPS, GROUP, f"{GROUP}/members")),
    Route("POST", USERS, SUPERUSER, {"username": "new", "force_random_password": True}, status=201),
    Route("POST", f"{USER}/block", SUPERUSER, status=201),
    Route("POST", f"{USER}/unblock", SUPERUSER, status=201),
    Route("GET", f"{USER}/memberships", SUPERUSER),
    Route("POST", GROUPS, SUPERUSER, {"name": "new"}, status=201),
    Route("PUT", GROUP, SUPERUSER, {"name": "renamed"}),
    Route("DELETE", GROUP, SUPERUSER, status=202),
    Route("POST", f"{GROUP}/members", SUPERUSER, {"username": "outsider", "access_level": 50}, status=201),
    Route("GET", f"{GROUP}/members/{{member_user_pk}}", SIGNED_IN),
    Route("DELETE", f"{GROUP}/members/{{member_user_pk}}", SUPERUSER, status=204),
    *(Route("GET", url, MAINTAIN) for url in (f"{P}/members", MEMBER, f"{P}/access_tokens", TOKEN)),
    *(Route("GET", f"{P}/members/all{rest}", MAINTAIN) for rest in ("", "/{member_user_pk}")),
    Route("DELETE", TOKEN, MAINTAIN, status=204),
    *in_person(
        [
            Route("PUT", P, MAINTAIN, {"description": "new"}),
            Route("DELETE", P, Role.OWNER, {"full_path": "{path}"}, status=202),
            Route("POST", f"{P}/members", MAINTAIN, {"username": "outsider", "access_level": 10}, status=201),
            Route("PUT", MEMBER, MAINTAIN, {"access_level": 30}),
            Route("DELETE", MEMBER, MAINTAIN, status=204),
            Route("POST", f"{P}/share", MAINTAIN, {"group_id": "{spare_group_pk}", "group_access": 30}, status=201),
            Route("DELETE", f"{P}/share/{{group_pk}}", MAINTAIN, status=204),
            Route("POST", f"{P}/access_tokens", MAINTAIN, {"name": "ci", "scopes": ["api"]}, status=201),
            Route("POST", f"{TOKEN}/rotate", MAINTAIN),
        ]
    ),
    # The walk has no provider and no linked account: tests/projects/sign_on has both.
    Route("DELETE", f"{USER}/identities/openid_connect", SUPERUSER, status=404),
    *(Route("GET", f"/users/sign_on{step}", ANYONE, status=404) for step in ("", "/callback")),
    *(Route("POST", url, ANYONE, status=404) for url in ("/users/sign_on/finish", "/users/sign_in/link")),
    Route("GET", "/users/people", SUPERUSER),
    *form("/users/people/{member_user_pk}", SUPERUSER),
    Route("GET", "/users/groups", SIGNED_IN),
    Route("GET", GROUP_PAGE, SIGNED_IN),
    *form("/users/groups/new", SUPERUSER, name="new"),
    *form(f"{GROUP_PAGE}/edit", SUPERUSER, name="renamed"),
    *form(f"{GROUP_PAGE}/delete", SUPERUSER),
    *form(f"{GROUP_PAGE}/members/new", SUPERUSER, usernames="outsider"),
    *form(f"{GROUP_PAGE}/members/{{member_user_pk}}/remove", SUPERUSER),
    *form(f"{SETTINGS}/groups/new", MAINTAIN, group="{spare_group_pk}", role=30),
    *form(f"{SETTINGS}/groups/{{group_pk}}", MAINTAIN, role=30),
    *form(f"{SETTINGS}/groups/{{group_pk}}/remove", MAINTAIN),
]
