import re

import pytest
from axes.models import AccessAttempt

from operations.projects import create_project
from packages_app.models import Package, PackageFile
from projects import selectors
from projects.actors import Actor
from projects.models import Feature, FeatureFlag, Member, Project, Role, Token, User
from projects.services import tokens
from registry.models import Model, Version
from tests.support.factories import make_registered_version, make_trained_candidate
from tests.support.pages import PASSWORD, Tab, html_of, person
from tracking.models import Candidate, Experiment, LoggedModel, MetricSeries
from web.admin import admin_url


def act(client, action, *rows, **fields):
    data = {"action": action, "_selected_action": [row.pk for row in rows], **fields}
    return html_of(client.post(admin_url(type(rows[0]), "changelist"), data, follow=True))


def add(client, model, **fields):
    return html_of(client.post(admin_url(model, "add"), fields, follow=True))


def test_a_new_project_has_its_default_experiment_and_an_owner(browse, root):
    add(browse, Project, path=" lab/audio/ ", visibility="private")
    project = Project.objects.get(path="lab/audio")
    assert project.experiments.get().number == 0
    assert project.members.get().user == root


def test_a_refusal_comes_back_on_the_form_with_what_was_typed(browse, project):
    page = add(browse, Project, path="admin/x", description="typed text", visibility="private")
    assert "is reserved" in page
    assert "typed text" in page
    changed = browse.post(admin_url(Project, "change", project.pk), {"path": "a b", "visibility": "public"})
    assert "Use letters" in html_of(changed)
    assert list(Project.objects.values_list("path", "visibility")) == [("team/vision", "private")]


def test_a_new_token_is_shown_once_and_works_until_it_is_revoked(browse, project):
    page = add(browse, Token, name="ci", scope="api", project=project.pk, role=Role.DEVELOPER)
    secret = re.search(r"glpat-[\w-]+", page)[0]
    assert tokens.authenticate(secret, str(project.pk)).role == Role.DEVELOPER
    token = Token.objects.get()
    again = html_of(browse.get(admin_url(Token, "change", token.pk)))
    assert secret not in again + str(browse.cookies)
    assert token.digest not in again
    assert "stops working" in act(browse, "revoke", token)
    assert Token.objects.get().is_active
    act(browse, "revoke", token, confirmed="yes")
    assert not Token.objects.get().is_active


def test_a_token_is_personal_or_of_a_project(browse, project, root):
    assert "Choose either" in add(browse, Token, name="x", scope="api", project=project.pk, user=root.pk)
    assert "Choose either" in add(browse, Token, name="x", scope="api")
    add(browse, Token, name="x", scope="api", user=root.pk)
    assert Token.objects.get().user == root


def test_features_are_switched_per_project_and_for_the_instance(browse, project):
    act(browse, "model_registry_off", project)
    assert selectors.features(project) == {Feature.TRACKING: True, Feature.REGISTRY: False}
    act(browse, "switch_on", FeatureFlag.objects.get())
    add(browse, FeatureFlag, name=Feature.TRACKING)
    assert selectors.features(project) == {Feature.TRACKING: False, Feature.REGISTRY: True}


def test_the_only_owner_is_neither_demoted_nor_removed(browse, actor):
    user = person(actor, None)
    add(browse, Member, project=actor.project.pk, user=user.pk, role=Role.OWNER)
    member = Member.objects.get()
    assert "only owner" in html_of(browse.post(admin_url(Member, "change", member.pk), {"role": Role.GUEST}))
    assert "only owner" in act(browse, "remove", member, confirmed="yes")
    assert Member.objects.get().role == Role.OWNER


def test_a_superuser_adds_people_and_resets_passwords_but_cannot_shut_themselves_out(browse, root):
    add(browse, User, username="new", password1="first long phrase", password2="first long phrase")
    user = User.objects.get(username="new")
    phrase = "second long phrase"
    browse.post(f"/admin/projects/user/{user.pk}/password/", {"password1": phrase, "password2": phrase})
    assert User.objects.get(pk=user.pk).check_password(phrase)
    assert browse.post(admin_url(User, "change", root.pk), {"username": "root"}).status_code == 302
    assert User.objects.filter(pk=root.pk, is_active=True, is_superuser=True).exists()


@pytest.mark.parametrize("table", [Model, Version, Experiment, Candidate, LoggedModel])
def test_things_go_to_the_trash_come_back_and_are_purged(browse, actor, table):
    if table in (Model, Version):
        make_registered_version(actor)
    else:
        make_trained_candidate(
            actor, Experiment.objects.create(project=actor.project, number=9, name="x", artifact_location="/x")
        )
    thing = table.objects.last()
    stored = table.objects.filter(pk=thing.pk)
    assert "is not in the trash" in act(browse, "purge", thing, confirmed="yes")
    act(browse, "move_to_trash", thing, confirmed="yes")
    assert stored.get().deleted_at
    act(browse, "restore", thing)
    assert not stored.get().deleted_at
    act(browse, "move_to_trash", thing, confirmed="yes")
    files_before = PackageFile.objects.count()
    act(browse, "purge", thing, confirmed="yes")
    assert not stored.exists()
    assert PackageFile.objects.count() < files_before


def test_a_purge_names_what_a_version_came_from_and_goes_on(browse, actor):
    kept, other = make_registered_version(actor).candidate, make_trained_candidate(actor)[0]
    act(browse, "move_to_trash", kept, other, confirmed="yes")
    page = act(browse, "purge", kept, other, confirmed="yes")
    assert "wine version 1 came from it" in page
    assert "Purged: 1 of 2" in page
    assert Candidate.objects.get() == kept


def test_too_large_a_selection_changes_nothing(browse, actor, monkeypatch):
    monkeypatch.setattr("web.admin.MAX_SELECTED", 1)
    first, _ = make_trained_candidate(actor)[0], make_trained_candidate(actor)
    assert "Select at most 1" in act(browse, "move_to_trash", first, select_across=1, confirmed="yes")
    assert Candidate.objects.active().count() == 2


def test_a_project_is_removed_whole_once_its_path_is_typed(browse, actor):
    make_registered_version(actor)
    tokens.create_project_token(actor, name="ci")
    other = make_registered_version(Actor.operator(create_project("other"))).project
    assert "one project at a time" in act(browse, "remove", actor.project, other)
    assert "1 candidates, 1 models" in act(browse, "remove", actor.project)
    assert "to confirm" in act(browse, "remove", actor.project, confirmed="yes", path="other")
    assert Version.objects.count() == 2
    act(browse, "remove", actor.project, confirmed="yes", path="team/vision")
    assert Project.objects.get() == other
    assert Version.objects.get().project == other
    assert (Package.objects.count(), PackageFile.objects.count(), MetricSeries.objects.count()) == (3, 7, 1)


def test_someone_who_is_locked_out_is_let_in_again(browse):
    attempt = AccessAttempt.objects.create(username="typo", ip_address="127.0.0.1", failures_since_start=10)
    act(browse, "unlock", attempt)
    assert not AccessAttempt.objects.exists()


def test_adding_a_flag_that_exists_switches_it(browse, project):
    add(browse, FeatureFlag, name=Feature.TRACKING)
    page = add(browse, FeatureFlag, name=Feature.TRACKING, enabled="on")
    assert "Switched Model experiments on for the server." in page
    assert selectors.features(project)[Feature.TRACKING]


def test_a_deactivated_account_is_not_made_a_member(browse, project):
    gone = User.objects.create_user("gone", is_active=False)
    assert "is deactivated" in add(browse, Member, project=project.pk, user=gone.pk, role=Role.OWNER)
    assert not Member.objects.exists()


def test_a_person_who_is_added_twice_is_no_mistake(browse):
    tab = Tab(browse, admin_url(User, "add"))
    first, second = (tab.send(follow=False, username="new", password1=PASSWORD, password2=PASSWORD) for _ in range(2))
    assert first.url == second.url == admin_url(User, "change", User.objects.get(username="new").pk)


def test_a_superuser_changes_their_own_password_on_the_account_page(browse):
    assert browse.get("/admin/password_change/").url == "/users/account/password"
