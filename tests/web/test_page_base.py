"""What all pages share: who gets in, the error pages, the headers, signing in."""

import gzip
import re

import pytest
from axes.models import AccessAttempt
from django.db import OperationalError
from django.test import Client

from projects.models import Feature, Role, User, Visibility
from projects.services.features import set_project_feature
from tests.support.factories import make_trained_candidate
from tests.support.pages import html_of, signed_in

PAGE = "/team/vision/-/ml/experiments"


@pytest.mark.parametrize("path", [PAGE, "/no/such/-/ml/experiments"])
def test_a_private_project_and_a_missing_one_look_alike(project, client, path):
    assert client.get(path).url == f"/users/sign_in?next={path}"
    response = signed_in(project, None).get(path)
    assert (response.status_code, "no such project" in response.text) == (404, True)


def test_anyone_reads_a_public_project_but_signs_in_for_more(project, client):
    project.visibility = Visibility.PUBLIC
    project.save()
    page = client.get(PAGE).text
    assert "Model Registry" in page
    assert "/-/settings" not in page
    assert client.get("/team/vision/-/settings").url.startswith("/users/sign_in")


def test_too_low_a_role_is_told_which_it_needs(project):
    response = signed_in(project, Role.DEVELOPER).get("/team/vision/-/settings")
    assert (response.status_code, "needs the maintainer role" in response.text) == (403, True)


def test_a_feature_that_is_off_has_no_pages_and_no_menu(project, actor):
    set_project_feature(actor, Feature.TRACKING, enabled=False)
    response = signed_in(project, Role.OWNER).get(PAGE)
    assert response.status_code == 404
    assert "switched off" in response.text
    assert f'href="{PAGE}"' not in response.text


@pytest.mark.parametrize(
    ("path", "entry"),
    [
        ("", "Overview"),
        ("/-/ml/experiments", "Model experiments"),
        ("/-/ml/experiments/0/traces", "Model experiments"),
        ("/-/ml/candidates/1/artifacts", "Model experiments"),
        ("/-/ml/models", "Model Registry"),
        ("/-/ml/prompts", "Prompts"),
        ("/-/settings/members", "Settings"),
        ("/-/settings/webhooks", "Settings"),
        ("/-/settings/trash", "Settings"),
        ("/-/settings/remove", "Settings"),
    ],
)
def test_the_menu_marks_the_section_of_the_page(project, actor, path, entry):
    make_trained_candidate(actor)
    page = html_of(signed_in(project, Role.OWNER).get(f"/team/vision{path}"))
    menu = page.partition('class="sidebar"')[2].partition("</nav>")[0]
    assert re.findall(r'aria-current="true">([^<]*)', menu) == [entry]


def test_pages_are_compressed_and_carry_a_policy(project):
    response = signed_in(project, Role.GUEST).get(PAGE, headers={"Accept-Encoding": "gzip"})
    assert b"Model experiments" in gzip.decompress(response.content)
    assert response["Content-Security-Policy"].startswith("default-src 'self'")


@pytest.mark.parametrize(
    ("error", "status", "words"), [(OperationalError(), 503, "database is unavailable"), (KeyError(), 500, "log has")]
)
def test_a_failure_gets_a_page(project, monkeypatch, error, status, words):
    def fail(path):
        raise error

    monkeypatch.setattr("projects.selectors.get_project", fail)
    monkeypatch.setattr("web.api.responses.drop_pooled_connections", lambda: None)
    response = Client(raise_request_exception=False).get(PAGE)
    assert (response.status_code, words in response.text) == (status, True)


def test_a_form_without_its_token_is_refused(db):
    response = Client(enforce_csrf_checks=True).post("/users/sign_in")
    assert (response.status_code, "reload the page" in response.text) == (403, True)


def test_signing_in_leads_on_and_signing_out_ends_it(db, client):
    User.objects.create_user("reviewer", password="right")
    assert client.post("/users/sign_in", {"username": "reviewer", "password": "right", "next": PAGE}).url == PAGE
    assert "reviewer" in client.get("/users/account").text
    client.post("/users/sign_out")
    assert client.get("/users/account").status_code == 302


def test_ten_wrong_passwords_lock_the_name_out(db, client):
    User.objects.create_user("reviewer", password="right")
    for _ in range(10):
        client.post("/users/sign_in", {"username": "reviewer", "password": "wrong"})
    response = client.post("/users/sign_in", {"username": "reviewer", "password": "right"})
    assert (response.status_code, "15 minutes" in response.text) == (429, True)


def test_a_failed_sign_in_keeps_no_invitations_secret_and_a_locked_out_one_adds_nothing(db, client, settings):
    settings.AXES_FAILURE_LIMIT = 2
    link = "/users/invitation?secret=hidden"
    for _ in range(3):
        client.post("/users/sign_in", {"username": "a", "password": "wrong", "next": link}, query_params={"next": link})

    attempt = AccessAttempt.objects.get()
    assert "hidden" not in attempt.get_data + attempt.post_data
    assert attempt.failures_since_start == 2


def test_the_admin_is_found_without_its_slash(db, client):
    assert client.get("/admin").url == "/admin/"
