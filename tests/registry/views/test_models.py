import math

import pytest

from operations.projects import create_project
from projects.actors import Actor
from projects.models import Role
from registry.models import Model
from registry.services import aliases, models, versions
from tests.support.factories import make_registered_version, make_trained_candidate
from tests.support.pages import html_of, query_count, signed_in, submit

MODELS = "/team/vision/-/ml/models"


def test_the_list_has_the_latest_version_and_aliases_and_no_prompts(actor, developer):
    first = make_registered_version(actor)
    versions.delete_version(actor, versions.create_version(actor, first.model))
    models.create_model(actor, "greeting", tags={Model.PROMPT_TAG: "true"})
    page = html_of(developer.get(MODELS))
    assert "Version 1" in page
    assert "Version 2" not in page
    assert "@champion: 1" in page
    assert "greeting" not in page


@pytest.mark.parametrize(
    ("query", "names"), [(" WIN ", ["wine"]), ("@champion", ["wine"]), ("@ÉLU", ["wine"]), ("@champ", []), ("%", [])]
)
def test_models_are_found_by_name_or_alias(actor, developer, query, names):
    aliases.set_alias(actor, make_registered_version(actor), "élu")
    models.create_model(actor, "beer")
    assert [model.name for model in developer.get(MODELS, {"q": query}).context["page"]] == names


def test_another_projects_model_and_version_are_not_there(actor, developer):
    foreign = make_registered_version(Actor.operator(create_project("team/other")), "foreign")
    make_registered_version(actor)
    for url in (
        foreign.model.get_absolute_url(),
        foreign.get_absolute_url(),
        f"{foreign.get_absolute_url()}/artifacts",
    ):
        assert developer.get(url).status_code == 404


def test_a_model_is_created_renamed_and_deleted(actor, developer):
    assert "<strong>Red</strong>" in submit(developer, f"{MODELS}/new", name=" wine ", description="**Red**\r\nonly")
    model = Model.objects.get()
    assert (model.name, model.description, model.author) == ("wine", "**Red**\nonly", "developer")
    submit(developer, f"{model.get_absolute_url()}/edit", name="<b>port", description="")
    model.refresh_from_db()
    assert model.default_experiment.name == "[model]<b>port"
    assert "<b>port" not in html_of(developer.get(model.get_absolute_url()))
    assert "with 0 versions" in html_of(developer.get(f"{model.get_absolute_url()}/delete"))
    assert Model.objects.get().deleted_at is None
    submit(developer, f"{model.get_absolute_url()}/delete")
    assert Model.objects.get().deleted_at


@pytest.mark.parametrize(("name", "words"), [("beer", "already exists"), ("a/b", "Leave out"), ("", "required")])
def test_a_wrong_name_keeps_what_was_typed_and_changes_nothing(actor, developer, name, words):
    models.create_model(actor, "beer")
    model = models.create_model(actor, "wine")
    page = submit(developer, f"{model.get_absolute_url()}/edit", name=name, description="a long card")
    assert words in page
    assert "a long card" in page
    assert Model.objects.filter(name="wine", description="").exists()


def test_versions_and_candidates_show_final_scores(actor, developer):
    model = make_registered_version(actor).model
    own, logged = make_trained_candidate(actor, model.default_experiment, "own", rmse=math.nan)
    make_trained_candidate(actor, name="unrelated")
    versions.create_version(actor, model, source=f"models:/{logged.eid}")
    rows = developer.get(f"{model.get_absolute_url()}/versions").context["rows"]
    assert [(version.number, [value.text for [value] in scores]) for version, scores in rows] == [
        (2, ["NaN"]),
        (1, ["0.5000"]),
    ]
    response = developer.get(f"{model.get_absolute_url()}/candidates")
    assert response.context["board"].ranking.order == [model.versions.get(number=1).candidate_id, own.pk]
    assert f"/candidates/{own.iid}/artifacts" in response.text
    assert f"/candidates/{own.iid}/promote?into={model.pk}" in response.text


def test_candidates_from_elsewhere_are_ranked_by_their_experiments_objective(actor, developer):
    board = developer.get(f"{make_registered_version(actor).model.get_absolute_url()}/candidates").context["board"]
    assert (board.objective.metric, board.objective.maximize) == ("rmse", False)


def test_a_reader_is_offered_no_writes(actor):
    version = make_registered_version(actor)
    reporter = signed_in(actor.project, Role.REPORTER)
    for url in (MODELS, version.model.get_absolute_url(), version.get_absolute_url()):
        page = html_of(reporter.get(url))
        assert [word for word in ("/new", "/edit", "/delete", "/remove", "/stage") if word in page] == []


def test_more_rows_take_no_more_queries(actor, developer):
    model = make_registered_version(actor).model
    make_trained_candidate(actor, model.default_experiment)
    urls = ["/", "/team/vision", MODELS, *(model.get_absolute_url() + tab for tab in ("", "/versions", "/candidates"))]
    few = [query_count(developer, url) for url in urls]
    for name in ("a", "b", "c"):
        make_registered_version(actor, name)
        create_project(name, visibility="public")
        logged = make_trained_candidate(actor, model.default_experiment)[1]
        aliases.set_alias(actor, versions.create_version(actor, model, source=f"models:/{logged.eid}"), name)
    assert [query_count(developer, url) for url in urls] == few


def test_the_search_box_ignores_the_case_of_any_letter(actor, developer):
    models.create_model(actor, "Křivka")

    assert [model.name for model in developer.get("/team/vision/-/ml/models", {"q": "KŘI"}).context["page"]] == [
        "Křivka"
    ]
