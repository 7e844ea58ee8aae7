import html

import pytest

from registry import selectors
from registry.models import Alias, Model, Version
from registry.services import models, versions
from registry.views.mlmodel import MAX_BYTES
from tests.support.factories import MLMODEL, make_registered_version, make_trained_candidate, upload_files
from tests.support.pages import cells_of, html_of, submit


def promote(client, candidate, query="", **fields):
    return submit(client, f"/team/vision/-/ml/candidates/{candidate.iid}/promote{query}", **fields)


def files_of(version):
    return list(selectors.version_tree(version).checksums())


def test_the_card_has_the_signature_the_requirements_and_a_snippet(actor, developer):
    page = html.unescape(html_of(developer.get(make_registered_version(actor).get_absolute_url())))
    for words in ("alcohol", "float64 [-1]", "scikit-learn==1.5.0", "load_model('models:/wine/1')", "Python 3.11.7"):
        assert words in page
    assert "source has changed" not in page


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\xef\xbb\xbf" + MLMODEL.replace(b"\n", b"\r\n"), "alcohol"),
        (b"flavors: [", "cannot be read"),
        (b"[" * 5000, "cannot be read"),
        (b"flavors: [" + b"[]," * 80_000 + b"]", "more than 5,000 values"),
        (b"\xff\xfe", "cannot be read"),
        (b"", "names no flavors"),
        (b"flavors: {a: }\nsignature: {inputs: '[1, {'}", "cannot be read"),
        (b'flavors: {"odd\\ud800": !!python/object/apply:len [[]]}', "odd?"),
        (b"#" * (MAX_BYTES + 1), "larger than 256 KB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_mlmodel_gives_a_page(actor, developer, content, words):
    candidate = upload_files(actor, make_trained_candidate(actor)[0], {"m/MLmodel": content})
    version = versions.create_version(actor, models.create_model(actor, "m"), source=f"runs:/{candidate.eid}/m")
    assert words in html_of(developer.get(version.get_absolute_url()))


def test_a_model_logged_without_a_step_shows_the_final_values_of_its_run(actor, developer):
    response = developer.get(f"{make_registered_version(actor).get_absolute_url()}/performance")
    assert cells_of(response)[1:] == [["rmse", "0.5000 not finished", "3", "0.5000", "9"]]
    assert "They stand in" in response.text


@pytest.mark.parametrize("source", [":model", ":model/w.txt", ":"])
def test_a_changed_source_leaves_the_version_as_it_was_and_can_be_registered_again(actor, developer, source):
    candidate = upload_files(actor, make_trained_candidate(actor)[0], {"model/w.txt": b"old"})
    promote(developer, candidate, f"?path={source[1:]}", source=source, name="m")
    first = Version.objects.get()
    url, path = first.get_absolute_url(), "w.txt" if source[1:] else "model/w.txt"
    assert "no other files" in submit(developer, f"{url}/register_again")
    upload_files(actor, candidate, {"model/w.txt": b"new"})
    assert "source has changed" in html_of(developer.get(url))
    assert "source has changed" not in submit(developer, f"{url}/register_again")
    second = Version.objects.get(number=2)
    assert second.is_locked
    for version, content in ((first, b"old"), (second, b"new")):
        assert developer.get(f"{version.get_absolute_url()}/artifacts/{path}?download").getvalue() == content


def test_promote_offers_the_logged_model_first_and_makes_a_model_a_version_and_an_alias(actor, developer):
    candidate, logged = make_trained_candidate(actor)
    form = developer.get(f"/team/vision/-/ml/candidates/{candidate.iid}/promote").context["form"]
    assert form.initial == {"source": f"{logged.eid}:", "model": None}
    promote(developer, candidate, source=f"{logged.eid}:", name="wine", semver=" v1.2.0", alias="@champion")
    version = Alias.objects.get(name="champion").version
    assert (version.semver, version.candidate, version.logged_model) == ("1.2.0", candidate, logged)
    assert files_of(version) == ["MLmodel", "model.pkl", "requirements.txt"]
    again = developer.get(f"/team/vision/-/ml/candidates/{candidate.iid}/promote").context["form"]
    assert again.initial["model"] == version.model


def test_promote_takes_one_file_of_a_logged_model(actor, developer):
    candidate, logged = make_trained_candidate(actor)
    promote(developer, candidate, f"?model={logged.eid}&path=model.pkl", source=f"{logged.eid}:model.pkl", name="m")
    assert files_of(Version.objects.get()) == ["model.pkl"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"semver": "1.2"}, "semantic version"),
        ({"alias": "latest"}, "newest version"),
        ({"name": ""}, "Name the new model"),
        ({"source": ":gone"}, "has no file or folder"),
    ],
)
def test_a_refused_promotion_stores_nothing(actor, developer, fields, words):
    fields = {"source": ":notes", "name": "wine", "description": "typed text", **fields}
    page = promote(developer, make_trained_candidate(actor)[0], "?path=gone", **fields)
    assert words in page
    assert "typed text" in page
    assert not Model.objects.exists()


def test_a_new_version_is_open_until_it_has_files_and_is_locked(actor, developer):
    model = models.create_model(actor, "m")
    assert "Upload to m version 1" in submit(developer, f"{model.get_absolute_url()}/versions/new")
    version = Version.objects.get(semver="1.0.0")
    url = version.get_absolute_url()
    assert "no files yet" in submit(developer, f"{url}/lock")
    upload_files(actor, version, {"w.txt": b"w"})
    assert "This version is open" in html_of(developer.get(url))
    assert "This version is open" not in submit(developer, f"{url}/lock")
    assert Version.objects.get().is_locked


def test_aliases_stages_tags_and_cards_are_set_and_removed(actor, developer):
    first = make_registered_version(actor)
    second = versions.create_version(actor, first.model, source="s3://bucket/model")
    url = second.get_absolute_url()
    assert "It was on version 1" in submit(developer, f"{url}/aliases/new", alias="champion")
    assert developer.post(f"{first.get_absolute_url()}/aliases/remove?name=champion").status_code == 404
    submit(developer, f"{first.get_absolute_url()}/stage", stage="Production")
    submit(developer, f"{url}/stage", stage="Production", archive_existing="on")
    submit(developer, f"{url}/edit", description="Better")
    stored = Version.objects.order_by("number").values_list("stage", "description")
    assert list(stored) == [("Archived", ""), ("Production", "Better")]
    assert "It loses @champion, the stage Production" in html_of(developer.get(f"{url}/delete"))
    submit(developer, f"{url}/aliases/remove?name=champion")
    assert not Alias.objects.exists()
    for owner in (second, second.model):
        submit(developer, f"{owner.get_absolute_url()}/tags/new", key="a&b", value="c")
        assert owner.tags.get(key="a&b").value == "c"
        submit(developer, f"{owner.get_absolute_url()}/tags/remove?key=a%26b")
        assert not owner.tags.filter(key="a&b").exists()
    submit(developer, f"{url}/delete")
    assert selectors.versions(actor.project).get() == first


def test_a_comparison_has_what_differs(actor, developer):
    first = make_registered_version(actor)
    assert "only version" in html_of(developer.get(f"{first.get_absolute_url()}/compare"))
    logged = upload_files(
        actor, make_trained_candidate(actor, rmse=0.25, alpha="0.2")[1], {"requirements.txt": b"scikit-learn==1.6.0"}
    )
    url = versions.create_version(actor, first.model, source=f"models:/{logged.eid}").get_absolute_url()
    context = developer.get(f"{url}/compare").context
    assert context["metrics"][0][:6] == ("rmse", "0.5000", "0.2500", "-0.25", "", "a candidate has not finished")
    assert [context["param_rows"], context["interface_rows"]] == [
        [("alpha", "0.1", "0.2")],
        [("requires scikit-learn", "scikit-learn==1.5.0", "scikit-learn==1.6.0")],
    ]
    assert [path for path, *_ in context["files"]] == ["model.pkl", "requirements.txt"]
    assert developer.get(f"{url}/compare?with=x").status_code == 404
