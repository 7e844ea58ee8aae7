import pytest

from operations import trash
from projects.models import Role
from registry.models import Model, Version
from registry.services import models
from tests.support.factories import make_registered_version, make_trained_candidate
from tests.support.pages import html_of, query_count, signed_in, submit
from tracking.models import Candidate

TRASH = "/team/vision/-/settings/trash"


@pytest.fixture
def developer(project):
    return signed_in(project, Role.DEVELOPER)


def test_a_developer_restores_unless_the_name_is_taken(actor, developer):
    model = make_registered_version(actor).model
    trash.move_to_trash(actor, model)
    newer = models.create_model(actor, "wine")
    assert developer.get(TRASH).context["kinds"] == [("models", "models", 1)]
    assert "in use again" in submit(developer, f"{TRASH}/models/{model.pk}/restore")
    models.rename_model(actor, newer, "other")
    assert "The trash is empty" in submit(developer, f"{TRASH}/models/{model.pk}/restore")
    assert Model.objects.filter(deleted_at=None).count() == 2


def test_a_purge_names_what_is_kept_and_emptying_takes_versions_first(actor):
    maintainer = signed_in(actor.project, Role.MAINTAINER)
    version, (live, _) = make_registered_version(actor), make_trained_candidate(actor)
    trash.move_to_trash(actor, version.candidate)
    assert "wine version 1 came from it" in submit(maintainer, f"{TRASH}/candidates/{version.candidate_id}/purge")
    assert maintainer.post(f"{TRASH}/candidates/{live.pk}/purge").status_code == 404
    trash.move_to_trash(actor, version)
    assert "1 candidate, 1 version for good" in html_of(maintainer.get(f"{TRASH}/empty"))
    submit(maintainer, f"{TRASH}/empty")
    assert (Candidate.objects.get(), Version.objects.count()) == (live, 0)


def test_a_fuller_trash_takes_no_more_queries(actor, developer):
    counts = set()
    for name in ("a", "b"):
        trash.move_to_trash(actor, make_registered_version(actor, name))
        counts.add(query_count(developer, TRASH))
    assert len(counts) == 1
