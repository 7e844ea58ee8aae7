"""Changes of settings, webhooks and accounts are in the history, wherever they are made."""

import pytest
from django.urls import reverse

from operations.projects import create_project
from projects.models import Change, Feature, Project, Role, User
from tests.support.commands import command
from tests.support.pages import Tab, client_of, html_of, person, text_of
from web.admin import admin_url
from web.history import history_rows


@pytest.fixture
def root(project):
    return client_of(User.objects.create_superuser("root"))


def entries(project, *subjects):
    rows = history_rows(project.changes.filter(subject_type__in=subjects).order_by("pk"))
    return [f"{row.entry.author}: {row.sentence} {row.note}".strip() for row in rows]


def test_settings_are_recorded_from_the_page_the_admin_and_the_command(project, root):
    tab = Tab(root, reverse("projects:settings", args=[project.path]))
    tab.send()
    tab.send(visibility="public", features=[Feature.TRACKING])
    Tab(root, admin_url(Project, "change", project.pk)).send(path="moved")
    for _ in range(2):
        command("feature", "enable", "model_registry", "--project", "moved")
    assert entries(project, "project") == [
        "root: Changed the visibility from private to public",
        "root: Switched Model Registry off",
        "root: Changed the path from team/vision to moved",
        "operator: Switched Model Registry on",
    ]
    assert "from private to public" in text_of(html_of(root.get("/moved/-/settings/history?of=settings")))


def test_a_switch_for_the_server_is_recorded_in_the_projects_that_it_changes(project):
    already_off = create_project("off")
    command("feature", "disable", "model_registry", "--project", "off")
    for action in ("disable", "disable", "enable"):
        command("feature", action, "model_registry")
    sentence = "operator: Switched Model Registry {} for the whole server"
    assert entries(project, "project") == [sentence.format("off"), sentence.format("on")]
    assert entries(already_off, "project") == ["operator: Switched Model Registry off"]


def test_a_webhook_is_recorded_without_its_url_or_secret(api, project):
    event = {"entity": "MODEL_VERSION", "action": "CREATED"}
    made = api.post("webhooks", name="deploy", url="https://me:hush@a.invalid/hush", events=[event], secret="hush")
    route = f"webhooks/{made['webhook']['webhook_id']}"
    api.patch(route, name="deploy")
    api.patch(route, url="https://b.invalid/hush", secret="hush2", status="DISABLED")
    api.delete(route)
    assert [entry.partition(": ")[2] for entry in entries(project, "webhook")] == [
        "Created the webhook deploy, which posts to a.invalid",
        "Changed the webhook deploy Disabled it; changed its URL, from one at a.invalid to one at b.invalid; set a new "
        "secret.",
        "Deleted the webhook deploy, which posted to b.invalid",
    ]
    assert "hush" not in str(list(Change.objects.values()))


def test_deactivating_a_member_is_recorded_in_their_projects(actor, project, root):
    url = admin_url(User, "change", person(actor, Role.DEVELOPER, "ann").pk)
    for is_active in ([], [], "on"):
        Tab(root, url).send(is_active=is_active)
    assert entries(project, "member")[1:] == [
        "root: Deactivated the account of ann",
        "root: Reactivated the account of ann",
    ]
