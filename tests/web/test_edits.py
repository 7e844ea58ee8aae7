"""A form saves only what its user changed."""

import pytest
from django.urls import reverse

from notifications.services.webhooks import update_webhook
from projects import selectors
from projects.models import Feature, Project, Role, User
from projects.services.members import set_member
from projects.services.projects import update_project
from registry.models import Stage
from registry.services import models, stages, versions
from tests.support.factories import add_candidate, make_registered_version
from tests.support.pages import Tab, client_of, html_of, person, signed_in, text_of
from tests.support.webhooks import make_webhook
from tracking.services import candidates, experiments
from web.admin import admin_url

NOTES = "mlflow.note.content"
CLASH = "This was changed after you opened the form"


@pytest.fixture
def owner(project):
    return signed_in(project, Role.OWNER)


@pytest.fixture
def root(project):
    return client_of(User.objects.create_superuser("root"))


def url_of(route, project, *args):
    return reverse(route, args=[project.path, *args])


def fresh(row):
    return type(row).objects.get(pk=row.pk)


@pytest.mark.parametrize("in_admin", [False, True])
def test_saving_a_description_does_not_make_a_private_project_public_again(actor, project, root, in_admin):
    update_project(actor, visibility="public")
    tab = Tab(root, admin_url(Project, "change", project.pk) if in_admin else url_of("projects:settings", project))
    update_project(actor, visibility="private")
    assert tab.send(description="Mine").redirect_chain
    assert (fresh(project).visibility, fresh(project).description) == ("private", "Mine")


@pytest.mark.parametrize("in_admin", [False, True])
def test_a_clash_shows_both_texts_and_saves_nothing_until_it_is_sent_again(actor, project, root, in_admin):
    update_project(actor, visibility="public")
    tab = Tab(root, admin_url(Project, "change", project.pk) if in_admin else url_of("projects:settings", project))
    update_project(actor, visibility="private", description="<b>Theirs</b>")
    page = html_of(tab.send(description="Mine", path="moved"))
    assert CLASH in page
    assert "&lt;b&gt;Theirs" in page
    assert fresh(project).path == project.path
    again = Tab(root, tab.url, html=page)
    assert (again.fields["description"], again.fields["visibility"]) == (["Mine"], ["private"])
    again.send()
    saved = fresh(project)
    assert (saved.path, saved.description, saved.visibility) == ("moved", "Mine", "private")


def test_a_form_that_comes_back_with_a_mistake_still_knows_what_it_showed(actor, project, owner):
    update_project(actor, visibility="public")
    tab = Tab(owner, url_of("projects:settings", project))
    update_project(actor, visibility="private")
    Tab(owner, tab.url, html=html_of(tab.send(path="no spaces"))).send(path="fine")
    assert (fresh(project).path, fresh(project).visibility) == ("fine", "private")


def test_each_side_keeps_the_features_that_it_switched(project, owner):
    first, second = (Tab(owner, url_of("projects:settings", project)) for _ in range(2))
    first.send(features=[Feature.TRACKING])
    second.send(features=[Feature.REGISTRY])
    assert not any(selectors.features(project).values())


def test_a_post_without_hidden_fields_changes_what_it_sends_and_a_damaged_snapshot_nothing(actor, project, owner):
    update_project(actor, description="Kept")
    url, fields = url_of("projects:settings", project), {"path": project.path, "features": Feature.values}
    owner.post(url, fields | {"visibility": "internal"})
    for damaged in ("", "[1]", "{", '{"visibility": [], "features": 1}'):
        assert CLASH in html_of(owner.post(url, fields | {"visibility": "public", "_shown": damaged}))
    assert (fresh(project).visibility, fresh(project).description) == ("internal", "Kept")


def test_names_and_notes_and_cards_are_saved_apart(actor, project, owner):
    run, model = add_candidate(actor, "run"), models.create_model(actor, "m", description=" a\r\nb\n")
    experiment = experiments.create_experiment(actor, "e")
    edited = {"tracking:edit_candidate": run.iid, "tracking:edit_experiment": experiment.number}
    tabs = [Tab(owner, url_of(route, project, number)) for route, number in edited.items()]
    tabs.append(Tab(owner, url_of("registry:edit_model", project, model.pk)))
    candidates.set_candidate_tags(actor, run.eid, {NOTES: "Theirs"})
    experiments.set_experiment_tags(actor, experiment, {NOTES: "Theirs"})
    models.update_model(actor, model, description="Theirs")
    for tab in tabs:
        tab.send(name="mine")
    assert [fresh(row).name for row in (run, experiment, model)] == ["mine"] * 3
    assert [run.tags.get(key=NOTES).value, experiment.tags.get().value, fresh(model).description] == ["Theirs"] * 3


def test_a_webhook_keeps_the_url_and_the_event_that_another_gave_it(actor, project, owner):
    webhook = make_webhook(actor, events=["model_version.created"])
    tab = Tab(owner, url_of("notifications:edit_webhook", project, webhook.pk))
    update_webhook(actor, webhook, url="https://new.example/", events=["registered_model.created"])
    tab.send(name="mine", events=["model_version.created", "prompt.created"])
    saved = fresh(webhook)
    assert (saved.name, saved.url) == ("mine", "https://new.example/")
    assert sorted(saved.events) == ["prompt.created", "registered_model.created"]


def test_a_form_of_one_value_does_not_undo_a_change(actor, project, owner):
    version, user = make_registered_version(actor), person(actor, Role.MAINTAINER)
    address = (version.model_id, version.public_id)
    tabs = [Tab(owner, url_of(f"registry:{route}", project, *address)) for route in ("edit_version", "set_stage")]
    tabs.append(Tab(owner, url_of("projects:change_role", project, user.memberships.get().pk)))
    versions.update_version(actor, version, description="Theirs")
    stages.transition_stage(actor, version, Stage.PRODUCTION)
    set_member(actor, user, Role.GUEST)
    for tab, theirs in zip(tabs, ("Theirs", "Production", "Guest"), strict=True):
        assert f"It is now: {theirs}" in text_of(html_of(tab.send()))
    assert (fresh(version).description, fresh(version).stage) == ("Theirs", "Production")
    assert user.memberships.get().role == Role.GUEST


def test_a_stale_admin_tab_does_not_bring_back_an_account_or_its_rights(root):
    user = User.objects.create_superuser("leaver")
    tab = Tab(root, admin_url(User, "change", user.pk))
    User.objects.filter(pk=user.pk).update(is_active=False, is_superuser=False)
    tab.send(first_name="Lee")
    assert (fresh(user).first_name, fresh(user).is_active, fresh(user).is_superuser) == ("Lee", False, False)
