"""Two tabs, a double click, a reload and Back, in Chromium against a real server with two workers."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.api import ok
from tests.support.instance import ADMIN_PASSWORD
from tests.support.pages import Tab


@pytest.fixture(scope="module")
def server(make_module_instance):
    return make_module_instance().start("--workers", "2")


def click_twice(page, name):
    """Click a button again while the first request is on its way, and wait for the page that follows."""
    sent = []

    def hold_the_first(route):
        if route.request.method == "POST":
            sent.append(route)
        if sent == [route]:
            # The server acts on it, but the browser drops it for the second before the answer comes.
            route.fetch(max_redirects=0)
        else:
            route.continue_()

    page.route("**/*", hold_the_first)
    button = page.get_by_role("button", name=name, exact=True)
    with page.expect_event("load"):
        button.evaluate("button => { button.click(); setTimeout(() => button.click(), 200) }")
    page.unroute_all(behavior="ignoreErrors")
    assert len(sent) == 2


@pytest.mark.once
def test_two_tabs_keep_each_others_changes_and_a_clash_shows_both_texts(live, browser):
    browser.sign_in(live.instance.url)
    url, first, second = f"{live.instance.url}/{live.path}/-/settings", browser.page, browser.page.context.new_page()

    def save(page, description):
        page.get_by_label("Description").fill(description)
        page.get_by_role("button", name="Save").click()

    first.goto(url)
    first.get_by_label("Public:").check()
    save(first, "Two\nlines")
    first.get_by_text("Saved.").wait_for()
    second.goto(url)
    second.get_by_label("Private:").check()
    save(second, "Two\nlines")
    second.get_by_text("Saved.").wait_for()
    save(first, "Mine")
    first.wait_for_load_state()
    assert first.get_by_label("Private:").is_checked()

    save(second, "Theirs")
    assert second.locator(".stored").inner_text() == "Mine"
    assert second.get_by_label("Description").input_value() == "Theirs"
    second.get_by_role("button", name="Save").click()
    second.get_by_text("Saved.").wait_for()
    project = ok(live.api().send("GET", live.api().root))
    assert (project["visibility"], project["description"]) == ("private", "Theirs")


@pytest.mark.once
def test_a_double_click_and_a_reload_act_once_and_a_changed_form_again(live, browser):
    browser.sign_in(live.instance.url)
    page, settings = browser.page, f"{live.instance.url}/{live.path}/-/settings"
    page.goto(f"{settings}/tokens/new")
    page.get_by_label("Name").fill("first-token")
    click_twice(page, "Create token")
    lines = page.locator("code").inner_text()
    page.reload()
    assert page.locator("code").inner_text() == lines
    live.token = re.search(r"TOKEN=(\S+)", lines)[1]
    live.api().post("registered-models/create", name="wine")

    page.goto(f"{live.instance.url}/{live.path}/-/ml/models/new")
    for name in ("red", "white"):
        page.get_by_label("Name").fill(name)
        click_twice(page, "Create")
        page.get_by_text(f"Created {name}.").wait_for()
        page.go_back()
    live.api().delete("registered-models/delete", name="wine")
    page.goto(f"{settings}/trash")
    browser.check_accessibility()
    click_twice(page, "Restore wine")
    page.get_by_text("Restored wine.").wait_for()
    page.goto(f"{settings}/tokens")
    assert page.get_by_role("row").filter(has_text="first-token").count() == 1


def test_requests_at_the_same_moment_make_one_token_and_all_show_it(live):
    session, url = requests.Session(), f"{live.instance.url}/users/sign_in"
    fields = Tab(None, url, html=session.get(url).text).fields
    session.post(url, fields | {"username": "admin", "password": ADMIN_PASSWORD})
    tokens = f"{live.instance.url}/{live.path}/-/settings/tokens"
    for name in ("race-a", "race-b", "race-c"):
        fields = Tab(None, tokens, html=session.get(f"{tokens}/new").text).fields | {"name": name}
        with ThreadPoolExecutor(6) as pool:
            sent = [pool.submit(requests.post, f"{tokens}/new", fields, cookies=session.cookies) for _ in range(6)]
        assert len({re.search(r"TOKEN=(glpat-[\w-]+)", each.result().text)[1] for each in sent}) == 1
        assert session.get(tokens).text.count(f">{name}<") == 1
