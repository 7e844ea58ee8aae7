import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operations.projects import create_project
from projects.actors import Actor
from projects.models import Role
from registry import prompts
from registry.models import Model
from registry.services import aliases, models, versions
from tests.support.api import assert_invalid, pairs
from tests.support.factories import make_registered_version, make_trained_candidate
from tests.support.pages import html_of, query_count, signed_in, submit
from web.word_diff import word_diff

PROMPTS = "/team/vision/-/ml/prompts"
CHAT = json.dumps([{"role": "system", "content": "Be {{ tone }}."}, {"role": "user", "content": "{{user.question}}"}])


def register(actor, name, text, message="", **tags):
    marked = {Model.PROMPT_TAG: "true"}
    prompt = actor.project.models.filter(name=name).first() or models.create_model(actor, name, tags=marked)
    tags |= {**marked, prompts.TEXT_TAG: text}
    return versions.create_version(actor, prompt, source=prompts.SOURCE, description=message, tags=tags)


@pytest.mark.parametrize(
    ("query", "names"),
    [("", ["reply", "summary"]), (" SUMM ", ["summary"]), ("@live", ["reply"]), ("kindly", ["reply"]), ("rudely", [])],
)
def test_prompts_are_found_by_name_alias_or_latest_text(actor, developer, query, names):
    make_registered_version(actor)
    aliases.set_alias(actor, register(actor, "reply", "Answer rudely"), "live")
    register(actor, "reply", "Answer kindly", "Manners")
    register(actor, "summary", "Shorten")

    page = developer.get(PROMPTS, {"q": query, "sort": "name"}).context["page"]

    assert [prompt.name for prompt in page] == names
    assert all((p.version_count, p.latest_number, p.message) == (2, 2, "Manners") for p in page if p.name == "reply")


def test_a_prompt_opens_at_its_latest_version_and_its_text_stays_text(actor, developer):
    first = register(actor, "reply", "<b>{{question}}</b>", "<i>First</i>", team="help")
    register(actor, "reply", "Second {{a}} {{a}} {{ b }}")
    aliases.set_alias(actor, first, "live")

    latest, earlier = (html_of(developer.get(each.get_absolute_url())) for each in (first.model, first))

    assert "load_prompt(&#x27;prompts:/reply/2&#x27;)\nprompt.format(a=&#x27;...&#x27;, b=&#x27;...&#x27;)" in latest
    assert "prompts:/reply@live" in earlier
    assert '&lt;b&gt;<span class="variable">{{question}}</span>&lt;/b&gt;' in earlier
    assert "<i>" not in earlier
    assert "<dt>team</dt>" in earlier
    assert prompts.TEXT_TAG not in earlier


@pytest.mark.parametrize(
    ("text", "roles"), [(CHAT, ["system", "user"]), ("[1]", [""]), ("not JSON", [""]), ("[" * 50_000, [""])], ids=len
)
def test_a_chat_prompt_shows_its_messages_or_else_its_text(actor, developer, text, roles):
    version = register(actor, "chat", CHAT, _mlflow_prompt_type="chat", _mlflow_prompt_model_config=text)
    version.tags.filter(key=prompts.TEXT_TAG).update(value=text)  # As an import may bring it.

    response = developer.get(version.get_absolute_url())

    assert [role for role, _ in response.context["parts"]] == roles
    assert response.context["template"].variables == (["tone", "user.question"] if text == CHAT else [])


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        (
            "{% for d in docs %}{{ d.title }}{{ loop.index }}{% endfor %}{% if c %}{{ q | upper }}{% endif %}",
            "docs c q",
        ),
        ("{% set n = user.name %}{{ n }}{% raw %}{{ shown }}{% endraw %}{# {{ note }} #}", "user"),
        ("{% for i in range(n) %}{{ 9 ** 9 ** 9 }}{{ 'a' | center(10000000000000) }}{% endfor %}", "n"),
        ("100{% of {{ plain }}", "plain"),
    ],
)
def test_a_jinja_prompts_variables_are_what_its_caller_must_give(text, variables):
    assert prompts.Template({prompts.TEXT_TAG: text}).variables == variables.split()


def test_a_jinja_prompts_page_marks_its_variables_and_names_a_syntax_error(actor, developer):
    version = register(actor, "reply", "{% for d in docs %}{{ d.docs }} docs{% endfor %}")
    url = version.model.get_absolute_url()
    assert '{% for d in <span class="variable">docs</span> %}{{ d.docs }} docs{%' in html_of(developer.get(url))

    assert "Line 2: Unexpected end of template" in submit(developer, f"{url}/versions/new", text="a\n{% if b %}")
    register(actor, "reply", "{% generation %}")
    assert "unknown tag &#x27;generation&#x27;" in html_of(developer.get(url))


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("text", "", "cannot be blank"),
        ("text", " \n", "cannot be blank"),
        ("chat", "[]", "a JSON list"),
        ("chat", '[{"role": "user", "content": ""}]', "cannot be blank"),
        ("chat", '[{"role": "system", "content": "a"}, {"role": "user"}]', "Message 2 of the chat has no content"),
        ("chat", '[{"role": "user", "content": null}]', "Message 1 of the chat has no content"),
    ],
)
def test_a_template_with_nothing_to_format_is_refused(api, kind, text, words):
    api.post("registered-models/create", name="p", tags=pairs({Model.PROMPT_TAG: "true"}))
    tags = pairs({prompts.TEXT_TAG: text, prompts.TYPE_TAG: kind})

    assert_invalid(api.call("POST", "model-versions/create", name="p", source=prompts.SOURCE, tags=tags), words)


def test_any_two_versions_are_compared_word_by_word(actor, developer):
    first = register(actor, "reply", "Answer {{question}} in a few words.")
    register(actor, "reply", "Skipped")
    register(actor, "reply", "Answer {{query}} in <many> words.", _mlflow_prompt_model_config='{"temperature": 1}')
    url = f"{first.model.get_absolute_url()}/compare"

    page = html_of(developer.get(url, {"from": 1, "to": 3}))

    assert (
        "Answer <del>{{question}}</del><ins>{{query}}</ins> in <del>a few</del><ins>&lt;many&gt;</ins> words." in page
    )
    assert "Model config" in page
    assert [version.number for version in developer.get(url).context["pair"]] == [2, 3]
    assert "no such version" in html_of(developer.get(url, {"from": "x"}), 404)


def test_a_number_changes_whole():
    assert word_diff("at 0.2.", "at 0.5.") == [("", "at "), ("del", "0.2"), ("ins", "0.5"), ("", ".")]


@pytest.mark.once
@given(*[st.text(st.sampled_from("ab {}\n.é"), max_size=40)] * 2)
def test_a_difference_holds_both_texts(old, new):
    pieces = word_diff(old, new)

    assert "".join(text for element, text in pieces if element != "ins") == old
    assert "".join(text for element, text in pieces if element != "del") == new


def test_a_prompt_is_written_aliased_and_deleted_from_its_pages(actor, developer, api):
    assert "only letters" in submit(developer, f"{PROMPTS}/new", name="a b", text="x")
    submit(developer, f"{PROMPTS}/new", name=" reply ", text="One\r\n{{a}} ", message="First")
    url = Model.objects.get().get_absolute_url()
    submit(developer, f"{url}/versions/new", text="Two")
    submit(developer, f"{url}/versions/1/aliases/new", alias="@live")

    live = api.get("registered-models/alias", name="reply", alias="live")["model_version"]
    assert {"key": prompts.TEXT_TAG, "value": "One\n{{a}} "} in live["tags"]
    assert live["description"] == "First"
    assert "newest version" in submit(developer, f"{url}/versions/1/aliases/new", alias="latest")
    submit(developer, f"{url}/versions/1/aliases/remove?name=live")
    submit(developer, f"{url}/versions/2/delete")
    assert not Model.objects.get().aliases.exists()
    assert developer.get(url).context["version"].number == 1
    assert "No prompts yet" in submit(developer, f"{url}/delete")


def test_the_next_version_of_a_chat_prompt_must_be_a_chat_and_keeps_the_settings(actor, developer):
    first = register(actor, "chat", CHAT, _mlflow_prompt_type="chat", _mlflow_prompt_model_config="{}", checked="yes")
    url = f"{first.model.get_absolute_url()}/versions/new"

    assert "A chat prompt is a JSON list" in submit(developer, url, text="Hello")
    submit(developer, url, text=CHAT)

    assert set(first.tags.values_list("key", "value")) - {("checked", "yes")} == set(
        first.model.versions.get(number=2).tags.values_list("key", "value")
    )


def test_prompts_and_models_stay_on_their_own_pages(actor, developer):
    version, model = register(actor, "reply", "Hello"), make_registered_version(actor).model
    foreign = register(Actor.operator(create_project("team/other")), "foreign", "Hello")

    assert 'aria-current="true">Prompts<' in html_of(developer.get(f"{version.model.get_absolute_url()}/history"))
    crossed = (
        f"{PROMPTS}/{model.pk}",
        f"{PROMPTS}/{model.pk}/releases",
        f"/team/vision/-/ml/models/{version.model_id}",
    )
    for url in (*crossed, f"{PROMPTS}/{model.pk}/versions/1/delete", foreign.get_absolute_url()):
        assert developer.get(url).status_code == 404
    for url in ("/team/vision", f"/team/vision/-/ml/candidates/{make_trained_candidate(actor)[0].iid}/promote"):
        assert "reply" not in html_of(developer.get(url))


def test_a_protected_alias_moves_by_a_request_whose_page_shows_what_changes(actor, developer):
    maintainer = signed_in(actor.project, Role.MAINTAINER)
    aliases.set_alias(actor, first := register(actor, "reply", "Answer rudely"), "live")
    register(actor, "reply", "Answer kindly")
    url = first.model.get_absolute_url()
    assert "required" in submit(maintainer, f"{url}/protections/new")
    assert f'href="{url}/versions/1"' in submit(maintainer, f"{url}/protections/new", alias="@live")

    offer = developer.post(f"{url}/versions/2/aliases/new", {"alias": "live"}, follow=True)
    assert 'aria-current="true">Prompts<' in html_of(offer)
    assert "Answer <del>rudely</del><ins>kindly</ins>" in submit(developer, offer.redirect_chain[-1][0], version=2)

    assert f'href="{url}/requests/1"' in html_of(maintainer.get(PROMPTS))
    assert "Waiting" not in html_of(maintainer.get("/team/vision/-/ml/models"))
    submit(maintainer, f"{url}/requests/1", decision="approve")
    assert first.model.aliases.get().version.number == 2
    assert f'href="{url}/requests/1"' in html_of(developer.get(f"{url}/history"))
    assert "no longer protected" in submit(maintainer, f"{url}/protections/lift?alias=live")


def test_the_trash_lists_prompts_apart_from_models(actor, developer):
    models.delete_model(actor, prompt := register(actor, "reply", "Hello").model)
    versions.delete_version(actor, register(actor, "summary", "Shorten"))
    trash = "/team/vision/-/settings/trash"

    assert [label for _, label, _ in developer.get(trash).context["kinds"]] == ["prompts", "prompt versions"]
    assert "Restored reply" in submit(developer, f"{trash}/prompts/{prompt.pk}/restore")


def test_the_queries_do_not_grow_with_prompts_or_versions(actor, developer):
    register(actor, "reply", "Zero")
    aliases.set_alias(actor, version := register(actor, "reply", "One"), "live")
    url = version.model.get_absolute_url()
    before = [query_count(developer, each) for each in (PROMPTS, url, f"{url}/compare")]
    for number in range(5):
        for name in ("reply", f"other{number}"):
            aliases.set_alias(actor, register(actor, name, "More"), f"alias{number}")

    assert [query_count(developer, each) for each in (PROMPTS, url, f"{url}/compare")] == before
