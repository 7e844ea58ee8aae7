"""The pages of projects, people, the registry, the artifact browser and the trash."""

from projects.models import Role
from tests.access.table import ANYONE, REGISTRY, SIGNED_IN, TRACKING, Route

READ, WRITE, MAINTAIN = Role.GUEST, Role.DEVELOPER, Role.MAINTAINER
SETTINGS = "/{path}/-/settings"
MODELS = "/{path}/-/ml/models"
MODEL = f"{MODELS}/{{model_pk}}"
LOCKED, OPEN = f"{MODEL}/versions/{{locked_version}}", f"{MODEL}/versions/{{open_version}}"
CANDIDATE = "/{path}/-/ml/candidates/{iid}"
GENERAL = {"path": "{path}", "visibility": "private", "description": "new"}


def form(url, needs, features=(), status=None, /, **fields):
    return [Route("GET", url, needs, features=features), Route("POST", url, needs, fields, features, status)]


def registry_form(url, /, **fields):
    return form(url, WRITE, (REGISTRY,), **fields)


def browser(url, feature):
    reads = ["", "?download", "/model", "/model/a.txt", "/model/a.txt?download", "/model/a.txt?embed"]
    return [
        *(Route("GET", f"{url}/artifacts{rest}", READ, features=(feature,)) for rest in reads),
        # These go by a ticket, not a session: tests/artifacts/views/test_reports.py has the valid ones.
        *(Route("GET", f"{url}/report/{{forged_ticket}}/{path}", ANYONE, status=404) for path in ("", "model/a.txt")),
        # The walk sends no files, so the form comes back.
        *form(f"{url}/upload", WRITE, (feature,), 200, folder="x"),
        *form(f"{url}/delete_files?path=model", WRITE, (feature,)),
    ]


ROUTES = [
    Route("GET", "/", ANYONE),
    *form("/projects/new", SIGNED_IN, path="new/project", visibility="private"),
    Route("GET", "/users/account", SIGNED_IN),
    *form("/users/account/password", SIGNED_IN, (), 200, old_password="wrong"),
    *form("/users/account/tokens/new", SIGNED_IN, (), 200, name="own", scope="api"),
    Route("POST", "/users/account/tokens/{token_pk}/revoke", SIGNED_IN, status=404),
    *form(
        "/users/invitation?secret={invitation_secret}",
        ANYONE,
        username="new",
        password1="a long enough phrase",
        password2="a long enough phrase",
    ),
    Route("GET", "/{path}", READ),
    Route("POST", "/users/account/projects/0/leave", SIGNED_IN, status=404),
    *form(SETTINGS, MAINTAIN, **GENERAL),
    *form(f"{SETTINGS}/remove", Role.OWNER, path="{path}"),
    Route("GET", f"{SETTINGS}/members", MAINTAIN),
    *form(f"{SETTINGS}/members/new", MAINTAIN, username="outsider", role=10),
    *form(f"{SETTINGS}/members/{{member_pk}}", MAINTAIN, role=30),
    *form(f"{SETTINGS}/members/{{member_pk}}/remove", MAINTAIN),
    *form(f"{SETTINGS}/invitations/new", MAINTAIN, (), 200, name="new", days=7, role=30),
    *form(f"{SETTINGS}/invitations/{{invitation_pk}}/revoke", MAINTAIN),
    Route("GET", f"{SETTINGS}/tokens", MAINTAIN),
    *form(f"{SETTINGS}/tokens/new", MAINTAIN, (), 200, name="ci", scope="api", role=30),
    *form(f"{SETTINGS}/tokens/{{token_pk}}/take_over", MAINTAIN),
    *form(f"{SETTINGS}/tokens/{{token_pk}}/revoke", MAINTAIN),
    Route("GET", f"{SETTINGS}/trash", WRITE),
    Route("POST", f"{SETTINGS}/trash/candidates/{{trashed_pk}}/restore", WRITE, features=(TRACKING,)),
    *form(f"{SETTINGS}/trash/candidates/{{trashed_pk}}/purge", MAINTAIN, (TRACKING,)),
    *form(f"{SETTINGS}/trash/candidates/restore?c={{trashed_pk}}", WRITE, (TRACKING,)),
    *form(f"{SETTINGS}/trash/candidates/purge?c={{trashed_pk}}", MAINTAIN, (TRACKING,)),
    *form(f"{SETTINGS}/trash/empty", MAINTAIN),
    *(Route("GET", url, READ, features=(REGISTRY,)) for url in (MODELS, MODEL, f"{MODEL}/versions")),
    *(Route("GET", LOCKED + tab, READ, features=(REGISTRY,)) for tab in ("", "/performance", "/compare")),
    Route("GET", f"{MODEL}/candidates", READ, features=(TRACKING, REGISTRY)),
    *registry_form(f"{MODELS}/new", name="new"),
    *registry_form(f"{MODEL}/edit", name="renamed"),
    *registry_form(f"{MODEL}/delete"),
    *registry_form(f"{MODEL}/tags/new", key="a"),
    *registry_form(f"{MODEL}/tags/remove?key=k"),
    *registry_form(f"{MODEL}/versions/new"),
    *registry_form(f"{LOCKED}/edit", description="new"),
    *registry_form(f"{OPEN}/lock"),
    *registry_form(f"{LOCKED}/register_again"),
    *registry_form(f"{LOCKED}/delete"),
    *registry_form(f"{LOCKED}/aliases/new", alias="next"),
    *registry_form(f"{LOCKED}/aliases/remove?name=champion"),
    *registry_form(f"{LOCKED}/stage", stage="Staging"),
    *registry_form(f"{LOCKED}/tags/new", key="a"),
    *registry_form(f"{LOCKED}/tags/remove?key=k"),
    *form(f"{CANDIDATE}/promote", WRITE, (TRACKING, REGISTRY), source=":model", model="{model_pk}"),
    *browser(CANDIDATE, TRACKING),
    *browser(OPEN, REGISTRY),
]
