"""From an empty instance to a model with an alias, in a real browser, with no console error and no axe violation.

In the pass on PostgreSQL, that is two nodes with S3, behind nginx with a path prefix. An address that loses the prefix
gets nginx's 404, which is a console error.
"""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import Browser, open_browser
from tests.support.instance import ADMIN_PASSWORD, LiveProject
from tests.support.migrated import migrated_database
from tests.support.proxy import ProxiedProject, Site

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def demo(request, make_module_instance, cluster_of_this_pass, tmp_path_factory):
    """The project that `demo` has filled beside a running server."""

    def fill(instance, url):
        assert instance.run("demo").stdout == f"{url}/demo/-/ml/experiments\n"
        return 2, "demo", instance.run("create_token", "--project", "demo").stdout.strip()

    if not cluster_of_this_pass:
        instance = make_module_instance().start()
        yield LiveProject(instance, *fill(instance, "http://127.0.0.1:8000"))
        return
    site = Site(migrated_database(cluster_of_this_pass), request.getfixturevalue("s3").new_storage_url())
    nodes = [make_module_instance(**site.settings).start("--workers=1") for _ in range(2)]
    with site.before(nodes, tmp_path_factory.mktemp("nginx")):
        yield ProxiedProject(site, *fill(nodes[0], site.url))


@pytest.fixture(autouse=True)
def axe_in_one_pass(cluster_of_this_pass, monkeypatch):
    """Axe is slow, and the pages are the same in both passes."""
    if cluster_of_this_pass:
        monkeypatch.setattr(Browser, "check_accessibility", lambda browser: browser.page.wait_for_load_state())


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
    expect(page.locator(".panel", has_text="val/loss, train/loss").locator("canvas")).to_be_visible()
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
    page.get_by_label("Password").fill(ADMIN_PASSWORD)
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
    page.get_by_label("Log y").check()
    expect(page).to_have_url(re.compile(r"zoom=step.*&log=1"))
    page.reload()
    hover_at_the_end()
    expect(page.locator(".tip b")).to_have_text(re.compile("Step [45]$"))


def panel(page, title):
    return page.locator(".panel").filter(has=page.get_by_role("link", name=title, exact=True)).first


def choose(page, title, action):
    own = panel(page, title)
    own.locator("summary").click()
    own.get_by_text(action, exact=True).click()


def test_a_view_is_arranged_saved_and_put_into_a_report_that_is_frozen(demo, browser):
    page = browser.page
    browser.sign_in(demo.instance.url)
    page.goto(f"{demo.instance.url}/demo/-/ml/experiments/1/charts")
    page.get_by_role("searchbox", name="Find panels").fill("norm layer\\d")
    expect(page.locator(".panel")).to_have_count(2)
    follow(page, "Pin as one panel")
    page.get_by_label("Smoothing").fill("1")
    page.get_by_label("lr0.005-w64-s1").uncheck()
    page.get_by_role("combobox", name="X", exact=True).select_option("metrics.samples_seen")
    expect(page.locator("#pinned .plot-notes")).to_contain_text("samples_seen")
    page.get_by_role("link", name="Histograms").click()
    expect(page.locator("[data-kind=histogram]")).to_have_count(0)
    images = panel(page, "hidden units")
    images.scroll_into_view_if_needed()
    images.get_by_role("slider").press("Home")
    expect(images.get_by_role("img").first).to_have_attribute("alt", re.compile("at step 0$"))
    browser.check_accessibility()

    follow(page, "Leaderboard")
    follow(page, "Charts")
    menu(page, "View")
    follow(page, "Save this view")
    page.get_by_label("Name", exact=True).fill("norms")
    page.get_by_label("Everyone in the project").check()
    browser.check_accessibility()
    page.get_by_role("button", name="Save").click()
    page.goto(f"{demo.instance.url}/demo/-/ml/experiments/1")
    menu(page, "View")
    page.get_by_role("link", name="norms").click()
    query = parse_qs(urlsplit(page.url).query)
    assert {name: query[name] for name in ("smooth", "x", "closed", "step")} == {
        "smooth": ["0.9"], "x": ["metrics.samples_seen"], "closed": ["Histograms"], "step": ["0"]
    }  # fmt: skip
    expect(page.get_by_label("lr0.005-w64-s1")).not_to_be_checked()
    expect(page.locator("#pinned canvas")).to_be_visible()

    for kind, start in ("SVG", b"<svg"), ("PNG", b"\x89PNG"), ("CSV", b"candidate,name,metric"):
        with page.expect_download() as download:
            choose(page, "val/loss, train/loss", f"Download {kind}")
        assert download.value.path().read_bytes().startswith(start)
        assert download.value.path().stat().st_size > 5000
        page.keyboard.press("Escape")

    choose(page, "hidden units", "Add to a report")
    page.get_by_label("Title of the new report").fill("At the start")
    page.get_by_role("button", name="Add").click()
    follow(page, "Freeze")
    page.get_by_role("button", name="Freeze").click()
    expect(page.locator(".panel img").first).to_have_attribute("src", re.compile("/reports/"))
    expect(page.locator(".panel img").first).to_have_js_property("naturalWidth", 36)
    browser.check_accessibility()


def test_brushing_a_sweep_filters_its_table_and_two_tables_are_joined(demo, browser):
    page, rows = browser.page, browser.page.locator(".board tbody tr")
    browser.sign_in(demo.instance.url)
    page.goto(f"{demo.instance.url}/demo/-/ml/experiments/1/sweep")
    expect(page.locator(".importance tbody tr").first).to_contain_text(re.compile(r"lr.*matters\s*0\.005", re.DOTALL))
    browser.check_accessibility()
    grip = page.locator("[data-axis='params.lr'] .grip").bounding_box()
    page.mouse.move(grip["x"] + 12, grip["y"] + 0.4 * grip["height"])
    page.mouse.down()
    page.mouse.move(grip["x"] + 12, grip["y"] + 0.7 * grip["height"], steps=3)
    page.mouse.up()
    expect(rows).to_have_count(6)
    expect(page.locator("path.shade-out")).to_have_count(12)
    page.get_by_role("link", name=re.compile("Let go of lr")).click()
    expect(rows).to_have_count(19)

    follow(page, "Charts")
    table = panel(page, "mistakes.json")
    table.scroll_into_view_if_needed()
    table.get_by_label("Join with").select_option(index=1)
    expect(table.get_by_role("columnheader", name="predicted")).to_have_count(2)
    expect(table.get_by_role("combobox", name="on", exact=True)).to_have_value("example")
    page.emulate_media(color_scheme="dark")
    browser.check_accessibility()
    follow(page, "mistakes.json")
    expect(page.get_by_role("columnheader", name="predicted")).to_have_count(2)
    browser.check_accessibility()

    follow(page, "Reports")
    follow(page, "What matters for reading digits")
    expect(page.get_by_text("The seeds tell the first two apart")).to_be_visible()
    browser.check_accessibility()


def test_pages_that_were_opened_before_anything_was_logged_follow_the_run(demo, browser):
    live = demo.instance.new_project()
    api, page = live.api(), browser.page
    browser.sign_in(live.instance.url)
    page.goto(f"{live.instance.url}/{live.path}/-/ml/experiments/0")
    run_id = api.new_run()
    tabs = {}
    for name in ("candidates/1", "candidates/1/logs"):
        tabs[name] = page.context.new_page()
        tabs[name].goto(f"{live.instance.url}/{live.path}/-/ml/{name}")
    page.get_by_role("checkbox", name=re.compile("Select (?!all)")).check()

    points = [{"key": "loss", "value": 1 / (1 + step), "timestamp": step, "step": step} for step in range(4)]
    api.post("runs/log-batch", run_id=run_id, metrics=points)
    api.upload("candidate:1/samples/step_1.png", b"no image")
    api.upload("candidate:1/train.log", b"10%\r100%\n\x1b[31m<done>\x1b[0m\n")
    api.post("runs/update", run_id=run_id, status="FINISHED")

    expect(page.locator(".board tbody tr")).to_contain_text(re.compile("0.25.*Finished", re.DOTALL))
    expect(page.get_by_text("1 selected")).to_be_visible()
    expect(tabs["candidates/1"].locator("canvas")).to_be_visible()
    expect(tabs["candidates/1"].get_by_text("This image cannot be shown")).to_be_visible()
    expect(tabs["candidates/1/logs"].get_by_role("region", name="Log")).to_have_text("100% <done>")
    browser.page = tabs["candidates/1/logs"]
    browser.check_accessibility()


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
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        follow(page, "mistakes.json")
        page.get_by_label("Filter the rows").fill("label = 9")
        page.get_by_role("button", name="Show").click()
        follow(page, "confidence")
        labels, confidences = (page.locator(f"td:nth-child({n})").all_inner_texts() for n in (3, 5))
        assert (set(labels), confidences) == ({"9"}, sorted(confidences))
        assert page.evaluate("document.documentElement.scrollWidth") == 390
