"""A wrong form keeps what was typed, and says beside the field what to change."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.html import escape

from projects.models import Role, User
from registry.models import Alias, Protection
from tests.support.factories import make_registered_version
from tests.support.pages import client_of, html_of, signed_in, submit

ML, SETTINGS = "/team/vision/-/ml", "/team/vision/-/settings"
PROMOTE = f"{ML}/candidates/1/promote"
HOOK = {"name": "deploy", "events": "model_version.created"}
LONG = "x" * 70_000

MISTAKES = [
    ("/projects/new", {"path": " my team/x ", "visibility": "private"}, "path", "Use letters, digits"),
    ("/projects/new", {"path": "Team/Vision/", "visibility": "private"}, "path", "Choose another path."),
    (f"{SETTINGS}/remove", {"path": "vision"}, "path", "Type the project's path, team/vision"),
    (f"{SETTINGS}/members/new", {"username": " @OWNER", "role": 30}, "username", "is a member already"),
    (f"{SETTINGS}/tokens/new", {"name": "ci\tjob", "scope": "api", "role": 30}, "name", "Take out the tab"),
    (f"{SETTINGS}/webhooks/new", {**HOOK, "url": "127.0.0.1/hook"}, "url", "must look like https://"),
    (f"{ML}/experiments/new", {"name": " Default "}, "name", "already exists. Choose another."),
    (f"{ML}/experiments/new", {"name": "a", "notes": LONG}, "notes", "to 65,536 characters. It has 70,000."),
    (f"{ML}/experiments/0/edit", {"name": "[model]a"}, "name", "The prefix [model] is reserved"),
    (f"{ML}/candidates/tag?c=1", {"key": "k" * 251}, "key", "Shorten this to 250 characters"),
    (f"{ML}/models/new", {"name": "wine\r\n"}, "name", "already exists. Choose another."),
    (f"{ML}/prompts/new", {"name": "ask", "text": "Hi", "message": LONG}, "message", "Shorten this"),
    ("{model}/edit", {"name": "red/wine"}, "name", "Leave out '/' and ':'"),
    ("{model}/versions/new", {"semver": " V1.2"}, "semver", "three numbers, such as 1.2.0"),
    ("{model}/protections/new", {"alias": "Champion"}, "alias", "wine has @champion, and letter case counts"),
    ("{version}/aliases/new", {"alias": "@CHAMPION"}, "alias", "wine has @champion, and letter case counts"),
    ("{version}/aliases/new", {"alias": "Latest"}, "alias", "always means the newest version"),
    ("{version}/aliases/new", {"alias": "v2"}, "alias", "would read as a version's number"),
    ("{version}/stage", {"stage": "None", "archive_existing": "on"}, "archive_existing", "Staging or Production"),
    (PROMOTE, {"source": ":", "name": "a b", "alias": "a b"}, "alias", "with no spaces"),
]


@pytest.fixture
def version(actor):
    return make_registered_version(actor)


@pytest.fixture
def owner(project):
    return signed_in(project, Role.OWNER)


def test_each_mistake_is_named_beside_its_field(actor, version, owner):
    for url, typed, field, advice in MISTAKES:
        response = owner.post(
            url.format(model=version.model.get_absolute_url(), version=version.get_absolute_url()), typed
        )
        page, errors = html_of(response), response.context["form"].errors
        assert list(errors) == [field], (url, errors)
        assert advice in errors[field][0]
        assert "parameter" not in errors[field][0]
        assert f'id="id_{field}_error"' in page
        assert typed[field] == "on" or escape(typed[field]) in page


def test_an_upload_names_the_wrong_folder_or_file(version, owner):
    def errors(name, folder):
        fields = {"uploads": SimpleUploadedFile(name, b"a"), "folder": folder}
        return owner.post(f"{ML}/candidates/1/upload", fields).context["form"].errors

    assert errors("a.txt", "..\\plots") == {"folder": ["Invalid path: it cannot contain '..'."]}
    assert errors("é" * 200, "") == {
        "__all__": [f"“{'é' * 80}...”: Invalid path: a name in it is longer than 255 bytes."]
    }


def test_an_alias_is_taken_as_people_type_it(actor, version, owner):
    submit(owner, f"{version.get_absolute_url()}/aliases/new", alias=" @ Canary\r\n")
    submit(owner, f"{version.model.get_absolute_url()}/protections/new", alias="@champion ")
    assert list(Alias.objects.values_list("name", flat=True)) == ["Canary", "champion"]
    assert Protection.objects.get().name == "champion"


def test_the_admin_says_it_beside_the_field_too(db):
    admin = client_of(User.objects.create_superuser("root"))
    response = admin.post("/admin/projects/project/add/", {"path": "12", "visibility": "private"})
    assert response.context["adminform"].form.errors == {"path": ["A number would read as a project's id."]}
