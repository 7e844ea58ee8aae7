import hashlib

import pytest

from projects.models import Action, Change, Role, Subject
from projects.services import tokens
from registry.models import Kind, ReleaseRequest, Stage
from registry.services import aliases, models, protections, stages, versions
from tests.support.api import content_of
from tests.support.database import nothing_stored
from tests.support.factories import make_registered_version, make_release_request, make_trained_candidate
from tests.support.pages import client_of, html_of, person, query_count, submit
from tracking.services import logging
from web.history import history_rows


@pytest.fixture
def version(actor):
    return make_registered_version(actor)


@pytest.fixture
def url(version):
    return f"/team/vision/-/ml/models/{version.model_id}"


@pytest.fixture
def developer(actor):
    return client_of(person(actor, Role.DEVELOPER))


def champion(version):
    return version.model.aliases.get(name="champion").version.number


def another(actor, version):
    return versions.create_version(actor, version.model, source=f"models:/{make_trained_candidate(actor)[1].eid}")


def test_the_request_page_shows_both_versions_and_takes_an_approval(actor, version, url, developer):
    request = make_release_request(actor, version)
    for each, digest in ((version, "aaa111"), (version.model.versions.get(number=2), "bbb222")):
        data = {"name": "wines", "digest": digest, "source_type": "local", "source": "x", "schema": "", "profile": ""}
        logging.log_inputs(actor, each.run_id, datasets=[(data, {})], model_ids=[])
    assert "Waiting for approval in wine" in html_of(developer.get("/team/vision/-/ml/models"))

    response = developer.get(f"{url}/requests/1")

    assert response.context["metrics"][0][:5] == ("rmse", "0.5000", "0.2500", "\N{EN DASH}", "")
    assert response.context["param_rows"] == [("alpha", "0.1", "0.2")]
    for words in ("aaa111", "bbb222", "model.pkl", version.digest, request.digest, "Lower error."):
        assert words in html_of(response)
    fields = {"comment": "Looks right.", "evidence_id": response.context["evidence"].id}
    assert "Looks right." in submit(developer, f"{url}/requests/1", decision="approve", **fields)
    assert champion(version) == 2
    too_late = submit(developer, f"{url}/requests/1", decision="reject", comment="It fails on March.")
    assert "already approved" in too_late
    assert "It fails on March." in too_late


def test_a_form_that_meets_a_protection_leads_to_the_request_filled_in(actor, version, url, developer):
    another(actor, version)
    stages.transition_stage(actor, version, Stage.PRODUCTION)
    protections.protect(actor, version.model, Kind.ALIAS, "champion")
    protections.protect(actor, version.model, Kind.STAGE, "Production")
    for form, fields, summary in (
        ("100002/aliases/new", {"alias": "@champion"}, "Move @champion from version 1 to version 2"),
        ("100001/aliases/remove?name=champion", {}, "Remove @champion from version 1"),
        ("100001/delete", {}, "Remove @champion from version 1"),
        ("100001/stage", {"stage": "None"}, "Move version 1 from Production to None"),
        ("100002/stage", {"stage": "Production", "archive_existing": "on"}, "Production and archive the others"),
    ):
        with nothing_stored():
            offer = developer.post(f"{url}/versions/{form}", fields, follow=True)
        assert "a second person must approve" in html_of(offer)
        filled = {field.name: field.value() for field in offer.context["form"] if field.value()}
        page = submit(developer, offer.redirect_chain[-1][0], **filled)
        assert summary in page
        assert 'value="approve"' not in page
    assert "someone else must review it" in html_of(developer.post(f"{url}/requests/1", {"decision": "approve"}), 403)
    assert "Withdrawn" in submit(developer, f"{url}/requests/1", decision="withdraw")
    assert champion(version) == 1


def test_a_request_that_would_not_change_what_the_stage_loads_says_so(actor, version, url, developer):
    stages.transition_stage(actor, another(actor, version), Stage.PRODUCTION)
    protections.protect(actor, version.model, Kind.STAGE, "Production")

    assert "would still load version 2" in submit(developer, f"{url}/requests/new", version=1, stage="Production")


def test_promoting_to_a_protected_alias_registers_the_version_and_asks(actor, version, developer):
    protections.protect(actor, version.model, Kind.ALIAS, "champion")
    candidate, logged = make_trained_candidate(actor)

    fields = {"source": f"{logged.eid}:", "model": version.model_id, "alias": "champion"}
    assert "waits for approval" in submit(developer, f"/team/vision/-/ml/candidates/{candidate.iid}/promote", **fields)
    assert (champion(version), ReleaseRequest.objects.get().version) == (1, 2)


def test_a_maintainer_protects_and_lifts(actor, version, url):
    maintainer = client_of(person(actor, Role.MAINTAINER))
    assert "Either name an alias" in submit(maintainer, f"{url}/protections/new")
    assert "@champion is protected" in submit(maintainer, f"{url}/protections/new", alias=" @champion ")
    assert "Staging is protected" in submit(maintainer, f"{url}/protections/new", stage="Staging")

    submit(maintainer, f"{url}/protections/lift?alias=champion", comment="An <b>outage</b>")

    assert [each.label for each in version.model.protections.all()] == ["Staging"]
    assert "An &lt;b&gt;outage" in html_of(maintainer.get(f"{url}/history"))


def test_one_click_rolls_back_and_a_second_does_not_roll_forward(actor, version, url, developer):
    aliases.set_alias(actor, another(actor, version), "champion")
    for tab in ("history", "releases"):
        assert html_of(developer.get(f"{url}/{tab}")).count("Roll back to version 1") == 1

    assert "Rolled @champion back" in submit(developer, f"{url}/aliases/roll_back", alias="champion", version=1)
    assert "may have just moved" in submit(developer, f"{url}/aliases/roll_back", alias="champion", version=1)

    protections.protect(actor, version.model, Kind.ALIAS, "champion")
    assert "until this is approved" in submit(developer, f"{url}/aliases/roll_back", alias="champion", version=2)
    assert champion(version) == 1


def test_a_day_shows_every_version_that_had_the_alias_on_it(actor, version, url, developer, clock):
    second, third = another(actor, version), another(actor, version)
    for moment, holder in (("2020-03-01T08:00", version), ("2020-03-02T08:00", second), ("2020-03-02T09:00", third)):
        clock(moment)
        aliases.set_alias(actor, holder, "live")

    def held(day):
        table = developer.get(f"{url}/history", {"on": day}).context["held"]
        return [(label, last["number"], [each["number"] for each in earlier]) for label, last, earlier in table]

    assert [held(f"2020-{day}") for day in ("02-29", "03-02", "03-03")] == [
        [],
        [("@live", 3, [1, 2])],
        [("@live", 3, [])],
    ]
    assert "is not a day" in html_of(developer.get(f"{url}/history", {"on": "March"}))


def test_the_tabs_take_no_more_queries_for_more_entries(actor, version, url, developer):
    make_release_request(actor, version)
    few = [query_count(developer, f"{url}/{tab}") for tab in ("history", "releases")]
    for alias in ("a", "b"):
        aliases.set_alias(actor, version, alias)
        make_release_request(actor, version, alias)

    assert [query_count(developer, f"{url}/{tab}") for tab in ("history", "releases")] == few


@pytest.mark.once
def test_every_action_has_a_sentence_in_which_text_stays_text():
    text = "<i>{key}</i>"
    details = dict.fromkeys(("value", "previous", "summary", "role", "requester", "outcome", "quota"), text)
    details |= {"bytes": 1024, "previous_bytes": None}
    for action in Action:
        [row] = history_rows(
            [Change(action=action, subject_type=Subject.MODEL, subject=text, key=text, details=details)]
        )
        assert "&lt;i&gt;{key}" in row.sentence
        assert "<i>" not in row.sentence


def test_the_settings_and_the_account_show_their_history(actor, version):
    user = person(actor, Role.MAINTAINER)
    tokens.create_project_token(actor, name="ci")
    tokens.create_personal_token(user, name="laptop")
    maintainer, url = client_of(user), "/team/vision/-/settings/history"

    page = html_of(maintainer.get(url))

    assert "Added maintainer as maintainer" in page
    assert "Created the token ci, as developer with the scope api" in page
    assert "laptop" not in page
    assert "Created the token ci" not in html_of(maintainer.get(url, {"q": "MAINTAINER"}))
    assert "Gave @champion to version 1" in html_of(maintainer.get(url, {"of": "registry"}))
    assert "Created the token laptop" in html_of(maintainer.get("/users/account"))


def test_a_version_shows_its_digest_and_sends_its_manifest(version, url, developer):
    assert version.digest in html_of(developer.get(f"{url}/versions/100001"))
    assert hashlib.sha256(developer.get(f"{url}/versions/100001/manifest").content).hexdigest() == version.digest


def test_the_candidates_tab_links_to_a_csv_of_its_own_rows(actor, version, url, developer):
    make_trained_candidate(actor, name="unrelated")
    assert f"{url}/candidates.csv" in html_of(developer.get(f"{url}/candidates"))

    _, row = content_of(developer.get(f"{url}/candidates.csv")).decode().splitlines()

    assert version.run_id in row


def test_a_prompt_has_its_history_and_its_rollback(actor, developer):
    prompt = models.create_model(actor, "greeting", tags={"mlflow.prompt.is_prompt": "true"})
    for _ in range(2):
        aliases.set_alias(actor, versions.create_version(actor, prompt, source="dummy-source"), "live")
    url = f"/team/vision/-/ml/prompts/{prompt.pk}"

    page = submit(developer, f"{url}/aliases/roll_back", alias="live", version=1)

    assert f'Rolled @live back from <a href="{url}/versions/2">' in page
    assert prompt.aliases.get().version.number == 1
