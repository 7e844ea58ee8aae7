"""What the real client logs of prompts, traces and evaluations, and how a real browser then shows it."""

import html
import re

import pytest
from playwright.sync_api import expect

from tests.support.processes import ROOT

pytestmark = pytest.mark.once

SCRIPTS = ROOT / "tests/clients/scripts"
IN_TURN = "import runpy, sys; [runpy.run_path(script) for script in sys.argv[1:]]"


def test_mlflow_2_registers_and_loads_prompts(live, tmp_path):
    assert live.run_python(SCRIPTS / "prompts.py", client="mlflow2", cwd=tmp_path).endswith("done\n")


def test_an_evaluation_leads_to_its_examples_their_traces_and_their_prompt(live, tmp_path, browser):
    printed = live.run_python("-c", IN_TURN, SCRIPTS / "prompts.py", SCRIPTS / "evaluation.py", cwd=tmp_path)
    page = browser.page

    def follow(name):
        page.get_by_role("link", name=name).first.click()
        browser.check_accessibility()

    browser.sign_in(live.instance.url)
    page.goto(re.search(r"http\S+evaluation-runs\?selectedRunUuid=\w+", printed)[0])
    page.wait_for_url("**/traces")
    browser.check_accessibility()
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(page.locator("thead")).to_contain_text(re.compile(r"2 of 3 pass.*mean 5", re.DOTALL))
    wrong = page.get_by_role("row").filter(has_text="Australia")
    expect(wrong).to_contain_text(re.compile(r"false.*The atlas has Canberra.*6.*Sydney.*capital: Canberra", re.DOTALL))

    wrong.get_by_role("link").click()
    follow("search")
    expect(page.locator(".open-span")).to_contain_text(re.compile(r"Traceback.*The index did not answer", re.DOTALL))
    page.get_by_role("link", name="ask").click()
    expect(page.locator(".open-span")).to_contain_text("Answer the capital of Australia briefly.")
    follow("reply version 1")
    follow("Compare")
    expect(page.locator("ins")).to_have_text(["kindly, in {{language}}"])

    page.goto(html.unescape(re.search(r'src="(.*?)"', printed)[1]))
    browser.check_accessibility()
    page.goto(live.instance.url + page.get_by_role("link").get_attribute("href"))
    follow("Traces")
    expect(page.get_by_role("cell", name="34", exact=True)).to_have_count(3)
    page.get_by_label("Select all on this page").check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_role("heading", name="No traces yet")).to_be_visible()


def test_a_new_prompt_is_compared_with_the_old_one_and_its_release_is_held_back(live, tmp_path, browser):
    printed = live.run_python(SCRIPTS / "two_prompts.py", cwd=tmp_path)
    label, page, api = {"name": "capital", "alias": "production"}, browser.page, live.api()
    api.post("registered-models/protections", **label)
    policy = {"checks": [{"kind": "examples", "key": "correct"}]}
    api.post("registered-models/protections/policy", **label, policy=policy)

    asked = api.post("release-requests/create", **label, version=2)["release_request"]

    assert [each["state"] for each in asked["checks"]] == ["failed"]
    assert "Over 5 examples on dataset it is 60%, and version 1 has 80%; 2 got worse" in asked["checks"][0]["reason"]
    browser.sign_in(live.instance.url)
    page.goto(re.findall(r"http\S+evaluation-runs\?selectedRunUuid=\w+", printed)[-1])
    page.get_by_role("link", name="2 failed").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_role("button", name="Compare").click()
    browser.check_accessibility()
    expect(page.get_by_role("row").filter(has_text="correct")).to_contain_text(re.compile("80%.*60%.*noise", re.DOTALL))
    page.get_by_role("link", name="Worse 2").click()
    expect(page.locator("article")).to_have_count(2)
    expect(page.locator("article").filter(has_text="Peru").locator("ins").last).to_have_text("Cusco")
