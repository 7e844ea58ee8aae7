"""A person reviews in a real browser what the real client logged, and the client reads the answers back."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_browser
from tests.support.processes import ROOT

pytestmark = pytest.mark.once

CHATS = ROOT / "tests/clients/scripts/chats.py"
READ_BACK = """
import json, mlflow
mlflow.set_experiment("sommelier")
print(json.dumps([
    sorted([a.name, a.source.source_id, a.value, a.rationale, bool(a.overrides)] for a in trace.search_assessments())
    for trace in mlflow.search_traces(order_by=["timestamp_ms"], return_type="list")
]))
"""


def test_a_session_is_read_and_its_failures_are_reviewed_by_keys_and_without_scripts(live, tmp_path):
    live.run_python(CHATS, cwd=tmp_path)
    experiment = f"{live.instance.url}/{live.path}/-/ml/experiments/1"

    with open_browser() as browser:
        browser.sign_in(live.instance.url)
        read_the_session(browser, experiment)
        review_by_keys(browser, experiment)
    with open_browser(java_script_enabled=False) as browser:
        browser.sign_in(live.instance.url)
        review_the_rest_by_clicks(browser.page, experiment)

    assert json.loads(live.run_python("-c", READ_BACK, cwd=tmp_path).splitlines()[-1]) == [
        [["helpful", "admin", "yes", None, True]],
        [["helpful", "admin", "no", "Just keep fixing prices", True]],
        [["expected_response", "admin", "With trout.", None, False], ["helpful", "admin", "yes", None, True]],
    ]


def read_the_session(browser, experiment):
    page, requested = browser.page, []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{experiment}/traces")
    page.get_by_role("link", name="Sessions").click()
    browser.check_accessibility()
    page.get_by_role("link", name="dinner/1").click()
    browser.check_accessibility()

    expect(page.locator(".speech")).to_have_text(
        [
            "You know wine.",
            "What is this?",
            "A <b>Riesling</b>.",
            "Do we have any?",
            "Two bottles.",
            "With fish?",
            "Yes, with trout.",
        ]
    )
    expect(page.locator(".tool-use pre")).to_have_text(['{"grape": "Riesling"}', "2 in rack 7"])
    expect(page.get_by_role("img", name="Attachment")).to_have_js_property("naturalWidth", 120)
    assert not [url for url in requested if "images.example" in url]


def review_by_keys(browser, experiment):
    page = browser.page

    def press(key, arrives_at):
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.get_by_role("navigation", name="Review")).to_contain_text(arrives_at)

    page.goto(f"{experiment}/traces?q=feedback.helpful = 'no'&order=oldest")
    page.get_by_role("link", name="Review").click()
    browser.check_accessibility()
    page.get_by_label("Question").focus()
    press("Enter", "Trace 1 of 3")
    browser.check_accessibility()
    press("p", "Trace 2 of 3")

    page.keyboard.press("r")
    page.keyboard.type("Just keep fixing prices")
    page.keyboard.press("Escape")
    with page.expect_event("dialog") as warning:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.keyboard.press("j")
    assert warning.value.type == "beforeunload"
    press("f", "Trace 3 of 3")

    page.get_by_label("Keys").uncheck()
    page.reload()
    page.keyboard.press("p")
    expect(page.get_by_label("No answer")).to_be_checked()
    page.get_by_label("Keys").check()
    press("k", "Trace 2 of 3")
    expect(page.get_by_label("Fail")).to_be_checked()
    browser.check_accessibility()
    press("j", "Trace 3 of 3")
    press("j", "The end")
    expect(page.get_by_role("heading", level=1)).to_have_text("You answered helpful on 2 of 3 traces")
    browser.check_accessibility()


def review_the_rest_by_clicks(page, experiment):
    page.goto(f"{experiment}/traces")
    page.get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Trace 1 of 1")).to_be_visible()
    expect(page.get_by_label("Keys")).to_be_hidden()
    page.get_by_label("Pass").check()
    page.get_by_label("expected_response expectation").fill("With trout.")
    page.get_by_role("button", name="Save and next").dblclick()
    expect(page.get_by_role("heading", level=1)).to_have_text("You answered helpful on 1 of 1 trace")
