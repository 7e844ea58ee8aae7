"""A page says what happened, in plain words, as early as that is known."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from operations import trash
from packages_app.models import PackageFile
from projects.models import Role
from registry.models import Kind
from registry.services import protections
from tests.support.factories import add_candidate, make_registered_version
from tests.support.pages import Tab, html_of, signed_in, text_of
from tracking.services import experiments


@pytest.fixture
def visit(project):
    """Opens the form of a route."""
    client = signed_in(project, Role.MAINTAINER)
    return lambda route, *args, **query: Tab(client, reverse(route, args=[project.path, *args], query=query))


@pytest.mark.parametrize(
    ("names", "message"),
    [(range(101), "Choose at most 100 files"), (["a", "b", "a"], "more than one file is named 'a'")],
)
def test_an_upload_that_cannot_be_stored_whole_stores_nothing(actor, visit, names, message):
    tab = visit("artifacts:candidate_upload", add_candidate(actor, "run").iid)
    text = text_of(html_of(tab.send(uploads=[SimpleUploadedFile(str(name), b"x") for name in names])))
    assert "Nothing was uploaded" in text
    assert message in text
    assert not PackageFile.objects.exists()


def test_a_move_counts_only_what_moved(actor, visit):
    other = experiments.create_experiment(actor, "other")
    here, there = add_candidate(actor, "here"), add_candidate(actor, "there", number=other.number)
    assert "in this experiment already" in html_of(visit("tracking:move_candidates", c=here.iid).send(experiment=0))
    assert "Moved 1 candidate" in html_of(visit("tracking:move_candidates", c=[here.iid, there.iid]).send(experiment=0))


@pytest.mark.parametrize("kind", ["candidate", "experiment"])
def test_editing_what_was_just_deleted_says_who_did_that_and_keeps_the_text(actor, visit, kind):
    thing = add_candidate(actor, "x") if kind == "candidate" else experiments.create_experiment(actor, "x")
    tab = visit(f"tracking:edit_{kind}", thing.iid if kind == "candidate" else thing.number)
    trash.move_to_trash(actor, thing)
    sent, opened = html_of(tab.send(notes="An hour of work")), html_of(tab.client.get(tab.url))
    assert all(f"The {kind} x was moved to the trash by operator" in page for page in (sent, opened))
    assert "An hour of work" in sent
    assert "<textarea" not in opened


def test_what_a_protection_forbids_is_refused_before_the_question(actor, project):
    client, version = signed_in(project, Role.MAINTAINER), make_registered_version(actor)
    protections.protect(actor, version.model, Kind.ALIAS, "champion")
    for url in (
        reverse("registry:delete", args=[project.path, version.model_id]),
        reverse("registry:delete_version", args=[project.path, version.model_id, version.public_id]),
        reverse("registry:remove_alias", args=[project.path, version.model_id, version.public_id]) + "?name=champion",
    ):
        page = html_of(client.get(url)).partition("<main")[2]
        assert "Open the Releases tab" in page
        assert "<form" not in page
