"""Releases on a real server: through MLflow's client, the shell commands of the docs, racing callers and Chromium."""

import json
import re
import subprocess
from collections import Counter

import pytest

from tests.faults.test_races import together
from tests.support.api import ok
from tests.support.pages import PASSWORD
from tests.support.processes import ROOT, clean_environment
from tests.support.registry import register
from tests.support.releases import aliases, ask, entries, protect, set_alias, set_policy

REVIEWER = """
from projects.actors import Actor
from projects.models import Project, Role
from projects.services.tokens import create_personal_token
from tests.support.pages import person
from tests.support.factories import make_registered_version
actor = Actor.operator(Project.objects.get(pk={id}))
print(create_personal_token(person(actor, Role.DEVELOPER, "releaser{id}"), name="own")[1])
"""
APPROVERS = """
for n in range(4):
    print(create_personal_token(person(actor, Role.MAINTAINER, f"approver{id}-{{n}}"), name="own")[1])
"""
CI_TOKEN = """
from projects.actors import Actor
from projects.models import Project
from projects.services.tokens import create_project_token
create_project_token(Actor.operator(Project.objects.get(pk={id})), name="ci")
"""
TWO_VERSIONS = """
from registry.services.versions import create_version
from tests.support.factories import make_trained_candidate
model = make_registered_version(actor).model
logged = make_trained_candidate(actor, rmse=0.25, alpha="0.2")[1]
create_version(actor, model, source="models:/" + logged.eid)
"""


@pytest.mark.once
def test_the_client_is_told_how_to_ask_and_the_docs_commands_check_its_download(live, tmp_path):
    refusals = live.run_python("-P", ROOT / "tests/clients/scripts/releases.py", cwd=tmp_path).splitlines()
    refusals = [line for line in refusals if line.startswith("refused PERMISSION_DENIED")]
    assert ["release-requests/create" in line for line in refusals] == [True] * 5 + [False] * 2
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/releases.md").read_text(), re.DOTALL)
    helper, create, approve, as_of, check, recompute = blocks

    def shell(script, folder=".", **environment):
        variables = clean_environment(**live.environment | environment)
        return subprocess.run(
            ["bash", "-ec", helper + script], cwd=tmp_path / folder, env=variables, capture_output=True, text=True
        )

    for number, folder, count in ((3, "many", 11), (1, "one", 1)):
        digest = live.api().get("model-versions/get", name="ranker", version=number)["model_version"]["digest"]
        printed = shell(check.replace("version=3", f"version={number}") + recompute, folder).stdout
        assert printed.count(": OK\n") == count
        assert printed.endswith(f"{digest}  ../SHA256SUMS\n{digest}  -\n")
    (tmp_path / "many" / "-").write_text("changed")
    assert "./-: FAILED" in shell(check, "many").stdout

    assert json.loads(shell(create).stdout)["release_request"]["status"] == "PENDING"
    assert "not a project token" in shell(approve).stdout
    assert "APPROVED" in shell(approve, MLFLOW_TRACKING_TOKEN=live.instance.shell(REVIEWER.format(id=live.id))).stdout
    assert json.loads(shell(as_of.replace("2026-03-01", "2999-01-01")).stdout)["aliases"][0]["version"] == "3"


def test_racing_callers_neither_both_win_nor_slip_past_a_protection(live):
    api, reviewer = live.api(), live.instance.shell(REVIEWER.format(id=live.id))
    run_id = api.new_run()
    api.upload("candidate:1/model/w", b"w")
    api.post("registered-models/create", name="m")
    for _ in range(5):
        register(api, source=f"runs:/{run_id}/model")

    def move_or_protect(api, n):
        if n == 0:
            protect(api, alias="champion")
        for version in range(1, 6):
            reply = api.call("POST", "registered-models/alias", name="m", alias="champion", version=version)
            assert reply.status_code in (200, 403)

    set_alias(api, 1)
    together(live, 6, move_or_protect)
    assert entries(api)[-1]["action"] == "protection.set"

    made = [ask(api, alias="champion", version=n) for n in range(1, 6) if n != aliases(api)["champion"]]

    def approve(api, n):
        api.token = reviewer
        return api.call("POST", "release-requests/approve", request_id=made[n % 4])

    replies = together(live, 8, approve)

    assert Counter(reply.status_code for reply in replies) == {200: 1, 409: 7}
    [winner] = [ok(reply)["release_request"] for reply in replies if reply.ok]
    assert aliases(api) == {"champion": int(winner["version"])}
    statuses = Counter(each["status"] for each in api.get("release-requests/search")["release_requests"])
    assert statuses == {"APPROVED": 1, "OUTDATED": 3}


def test_approvals_at_once_release_once_and_the_docs_policy_holds_the_next(live):
    api, tokens = live.api(), live.instance.shell((REVIEWER + APPROVERS).format(id=live.id)).split()[1:]
    run_id = api.new_run()
    api.upload("candidate:1/model/w", b"w")
    api.post("registered-models/create", name="m")
    for _ in range(2):
        register(api, source=f"runs:/{run_id}/model")
    protect(api, alias="champion")
    set_policy(api, approvals=3)
    made = ask(api, alias="champion", version=1)

    def approve(api, n):
        api.token = tokens[n % 4]
        return api.call("POST", "release-requests/approve", request_id=made)

    assert Counter(reply.status_code for reply in together(live, 8, approve)) == {200: 3, 409: 5}
    *approvals, move = entries(api)[-4:]
    assert [each["action"] for each in approvals] == ["request.partly_approved"] * 2 + ["request.approved"]
    assert (len({each["author"] for each in approvals}), move["action"]) == (3, "alias.set")

    [example] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/releases.md").read_text(), re.DOTALL)
    live.instance.shell(CI_TOKEN.format(id=live.id))
    api.token = tokens[0]
    set_policy(api, **json.loads(example)["policy"])
    made = ask(api, alias="champion", version=2)
    assert "until its checks pass" in approve(api, 1).text


@pytest.mark.once
def test_one_person_protects_and_asks_and_another_approves_on_accessible_pages(live, browser):
    live.instance.shell((REVIEWER + TWO_VERSIONS).format(id=live.id))
    site, page = live.instance.url, browser.page

    def click(*names, role="link"):
        for name in names:
            page.get_by_role(role, name=name).first.click()

    browser.sign_in(site)
    page.goto(f"{site}/{live.path}/-/ml/models")
    click("wine", "Releases", "Protect champion")
    click("Protect", role="button")
    click("Versions", "Version 2", "Add alias")
    page.get_by_label("Alias").fill("champion")
    click("Add alias", role="button")
    page.get_by_label("Why").fill("Lower error.")
    click("Ask", role="button")
    page.get_by_text("You made this request").wait_for()
    click("Sign out", role="button")

    browser.sign_in(site, f"releaser{live.id}", PASSWORD)
    page.goto(f"{site}/{live.path}/-/ml/models")
    click("Move @champion from version 1 to version 2")
    browser.check_accessibility()
    click("Approve", role="button")
    page.get_by_text("Approved").first.wait_for()
    assert live.api().get("registered-models/alias", name="wine", alias="champion")["model_version"]["version"] == "2"

    click("wine")
    browser.check_accessibility()
    click("History")
    page.get_by_label("What was released on").fill("2999-01-01")
    click("Show", role="button")
    page.get_by_role("region", name="On that day").get_by_role("link", name="Version 2").wait_for()
    browser.check_accessibility()
    click("Ask to roll back to version 1", role="button")
    page.get_by_role("heading", name="Roll @champion back from version 2 to version 1").wait_for()

    page.context.clear_cookies()
    browser.sign_in(site)
    page.goto(f"{site}/{live.path}/-/ml/models")
    click("wine", "Releases", "Add a check", "A threshold")
    page.get_by_label("Metric").fill("rmse")
    page.get_by_label("At most").fill("0.3")
    browser.check_accessibility()
    click("Add", role="button")
    click("Edit the policy")
    browser.check_accessibility()
    click("Cancel")
    browser.check_accessibility()
    click("Ask to roll back to version 1", role="button")
    page.get_by_role("region", name="Checks").get_by_text("rmse is at most 0.3").wait_for()
    browser.check_accessibility()
