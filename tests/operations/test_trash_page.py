import pytest
from django.urls import reverse

from operations import trash
from projects.models import Role
from registry.models import Model, Version
from registry.services import models
from tests.support.factories import add_candidate, make_registered_version, make_trained_candidate
from tests.support.pages import Tab, cells_of, html_of, query_count, signed_in, submit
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


@pytest.fixture
def sweep(actor, developer):
    """A parent in the trash with a child and a grandchild, and another child that had gone there before."""
    parent = add_candidate(actor, "sweep")
    add_candidate(actor, "fold", parent=add_candidate(actor, "trial", parent=parent))
    trash.move_to_trash(actor, add_candidate(actor, "bad trial", parent=parent))
    Tab(developer, reverse("tracking:delete_candidates", args=[actor.project.path], query={"c": parent.iid})).send()
    return parent


def names(candidates):
    return sorted(candidates.values_list("name", flat=True))


def test_a_sweep_is_one_row_and_comes_back_with_what_went_with_it(developer, sweep):
    assert [[row[1], row[2], row[4]] for row in cells_of(developer.get(TRASH))[1:]] == [
        ["sweep with 2 nested below", "Default", "just now by developer"],
        ["bad trial", "Default", "just now by operator"],
    ]
    page = submit(developer, f"{TRASH}/candidates/{sweep.pk}/restore")
    assert "Restored sweep and the 2 nested below. The trash still has 1 nested candidate" in page
    assert names(Candidate.objects.deleted()) == ["bad trial"]


def test_the_api_restores_a_sweep_whole_too(api, sweep):
    api.post("runs/restore", run_id=sweep.eid)
    assert names(Candidate.objects.deleted()) == ["bad trial"]


def test_a_sweep_is_purged_with_what_went_with_it(project, sweep):
    maintainer, url = signed_in(project, Role.MAINTAINER), f"{TRASH}/candidates/{sweep.pk}/purge"
    assert "Purge sweep and the 2 nested below?" in html_of(maintainer.get(url))
    assert "Purged 3 items." in submit(maintainer, url)
    assert names(Candidate.objects.all()) == ["bad trial"]


def test_selected_rows_are_restored_all_or_none_or_purged(actor):
    maintainer = signed_in(actor.project, Role.MAINTAINER)
    a, b, c, d = deleted = [models.create_model(actor, name) for name in "abcd"]
    for model in deleted:
        trash.move_to_trash(actor, model)
    models.create_model(actor, "b")
    assert "The name b is in use again" in submit(maintainer, f"{TRASH}/models/restore?c={a.pk}&c={b.pk}")
    assert "Restored 2 items." in submit(maintainer, f"{TRASH}/models/restore?c={a.pk}&c={c.pk}")
    assert "not in the trash" in html_of(maintainer.post(f"{TRASH}/models/purge?c={a.pk}&c={b.pk}"), 404)
    assert "Select from 1 to 50" in html_of(maintainer.get(f"{TRASH}/models/purge"), 400)
    submit(maintainer, f"{TRASH}/models/purge?c={b.pk}&c={d.pk}")
    assert sorted(Model.objects.values_list("name", "deleted_at")) == [("a", None), ("b", None), ("c", None)]


def test_emptying_spares_what_was_deleted_after_the_question_was_asked(actor):
    trash.move_to_trash(actor, add_candidate(actor, "counted"))
    tab = Tab(signed_in(actor.project, Role.MAINTAINER), f"{TRASH}/empty")
    trash.move_to_trash(actor, add_candidate(actor, "later"))
    tab.send()
    assert names(Candidate.objects.all()) == ["later"]
