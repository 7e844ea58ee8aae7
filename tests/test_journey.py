"""From an empty instance to a model with an alias, in a real browser, with no console error and no axe violation."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_browser
from tests.support.instance import LiveProject

pytestmark = pytest.mark.once

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def demo(make_module_instance):
    """The project that `demo` has filled beside a running server."""
    instance = make_module_instance().start()
    assert instance.run("demo").stdout == "http://127.0.0.1:8000/demo/-/ml/experiments\n"
    return LiveProject(instance, 2, "demo", instance.run("create_token", "--project", "demo").stdout.strip())


def menu(page, name):
    page.locator("summary", has_text=name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def test_a_sweep_is_filtered_grouped_compared_and_promoted(demo, browser):
    page, rows = browser.page, browser.page.locator(".board tbody tr")
    page.goto(f"{demo.instance.url}/users/sign_in")
    browser.check_accessibility()
    browser.sign_in(demo.instance.url)
    follow(page, "demo")
    follow(page, "Model experiments")
    browser.check_accessibility()
    follow(page, "digits")
    expect(rows).to_have_count(19)
    browser.check_accessibility()

    page.get_by_role("searchbox", name="Filter").fill("params.widht = 64")
    page.keyboard.press("Enter")
    follow(page, "params.width = 64")
    expect(rows).to_have_count(9)

    menu(page, "Group")
    page.get_by_label("By all params but the seed").check()
    page.get_by_role("button", name="Apply").click()
    expect(rows).to_have_count(3)
    browser.check_accessibility()
    follow(page, "Charts")
    expect(page.locator("canvas")).to_have_count(3)
    in_a_column = page.evaluate("chartData.format([0.836, 1234567.8, 1e-9, 0], { isColumn: true })")
    assert in_a_column == ["0.8360", "1,234,568", "1.000e-9", "0"]
    browser.check_accessibility()

    follow(page, "Leaderboard")
    follow(page, "3 candidates")
    page.get_by_label("Select all on this page").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Compare 3 candidates")
    page.emulate_media(color_scheme="dark")
    browser.check_accessibility()

    # The best seed of the best group is the one that the demo registered.
    page.locator(".verdict a").click()
    expect(page.get_by_text("@champion")).to_be_visible()
    browser.check_accessibility()
    follow(page, "Artifacts")
    follow(page, "report.json")
    expect(page.get_by_role("main")).to_contain_text("f1-score")
    browser.check_accessibility()

    follow(page, "Promote")
    page.get_by_role("combobox").select_option(label="A new model")
    page.get_by_label("Name of the new model").fill("reader")
    browser.check_accessibility()
    page.get_by_role("main").locator("button.primary").click()
    follow(page, "Add alias")
    page.get_by_role("textbox").fill("production")
    page.keyboard.press("Enter")
    expect(page.get_by_text("@production").first).to_be_visible()
    browser.check_accessibility()

    promoted, champion = (
        demo.api().get("registered-models/alias", name=name, alias=alias)["model_version"]
        for name, alias in (("reader", "production"), ("digit-classifier", "champion"))
    )
    assert promoted["run_id"] == champion["run_id"]


def test_a_printed_link_leads_through_sign_in_to_a_chart_that_follows_the_run(demo, browser):
    api, page = demo.api(), browser.page
    run_id = api.new_run()

    def log(steps):
        points = [{"key": "loss", "value": step + 0.5, "timestamp": step, "step": step} for step in steps]
        api.post("runs/log-batch", run_id=run_id, metrics=points)

    def hover_at_the_end():
        page.locator(".u-over").hover(position={"x": page.locator(".u-over").bounding_box()["width"] - 1, "y": 50})

    log(range(10))
    page.goto(f"{demo.environment['MLFLOW_TRACKING_URI']}/#/experiments/0/runs/{run_id}")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(demo.instance.environment["SHORTLIST_ADMIN_PASSWORD"])
    page.keyboard.press("Enter")
    hover_at_the_end()
    expect(page.locator(".tip")).to_contain_text("9.5")

    log(range(10, 20))
    stale = page.locator("canvas").element_handle()
    page.mouse.move(0, 0)
    stale.wait_for_element_state("hidden")
    hover_at_the_end()
    expect(page.locator(".tip")).to_contain_text("19.5")

    area = page.locator(".u-over").bounding_box()
    page.mouse.move(area["x"] + 10, area["y"] + 100)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * 5 / 19, area["y"] + 100, steps=3)
    page.mouse.up()
    page.get_by_label("Log scale").check()
    expect(page).to_have_url(re.compile(r"log=1&zoom=step"))
    page.reload()
    hover_at_the_end()
    expect(page.locator(".tip b")).to_have_text(re.compile("Step [45]$"))


def test_the_leaderboard_works_without_script_on_a_phone(demo):
    with open_browser(java_script_enabled=False, viewport={"width": 390, "height": 800}) as browser:
        page = browser.page
        browser.sign_in(demo.instance.url)
        page.goto(f"{demo.instance.url}/demo/-/ml/experiments/1")
        menu(page, "Columns")
        page.get_by_label("batch_size").check()
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_role("columnheader", name="batch_size")).to_have_count(1)
        page.set_viewport_size({"width": 390, "height": 400})
        page.locator(".board").evaluate("board => { board.scrollIntoView(); scrollBy(0, 200); board.scrollLeft = 90 }")
        expect(page.get_by_role("columnheader", name="Candidate")).to_be_in_viewport(ratio=0.95)
        expect(page.locator(".board tbody tr").first).not_to_be_in_viewport()
        page.set_viewport_size({"width": 390, "height": 800})
        for row in (0, 1):
            page.locator("[name=c]").nth(row).check()
        page.get_by_role("button", name="Compare").click()
        expect(page.locator(".scatter circle")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
