"""A real server behind a path prefix, a real browser, and the provider on loopback."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import pytest
import requests
from playwright.sync_api import expect

from projects.oidc.provider import MAX_WAITING
from tests.support.commands import assert_verify_passes, rows_of
from tests.support.instance import ADMIN_PASSWORD, LiveProject
from tests.support.processes import wait_until
from tests.support.provider import Provider

pytestmark = pytest.mark.once

MAKE_DUE = """
from projects.models import Identity
Identity.objects.update(checked_at="2000-01-01T00:00Z")
"""


@pytest.fixture
def site(make_instance):
    instance = make_instance()
    url = f"{instance.url}/tools/ml"
    provider = Provider(f"{url}/users/sign_on/callback")
    settings = provider.settings | {"PUBLIC_URL": url, "OIDC_NAME": "Acme", "OIDC_ALLOW": "invited, group:staff"}
    instance.environment |= {f"SHORTLIST_{name}": value for name, value in settings.items()}
    yield instance, url, provider
    provider.stop()


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def through_provider(page, subject):
    press(page, "Continue with Acme", "link")
    page.get_by_placeholder("sub").fill(subject)
    press(page, "Authorize")


def test_from_the_first_sign_in_to_the_last_token(site, browser, make_instance, tmp_path):
    instance, url, provider = site
    instance.start("--workers", "1")
    page = browser.page
    # The provider's form names a style sheet on the internet.
    page.route(re.compile(r"^https://"), lambda route: route.fulfill(content_type="text/css", body=""))
    provider.knows("u-1", preferred_username="ada@example.com", groups=["staff", "ml"])

    browser.sign_in(url)
    page.goto(f"{url}/users/groups/new")
    page.get_by_label("Name", exact=True).fill("research")
    page.get_by_label("Group at the sign-on provider").fill("ml")
    press(page, "Create group")
    page.goto(f"{url}/default/-/settings/groups/new")
    page.get_by_label("Group").select_option(label="research")
    page.locator("main button.primary").click()
    expect(page.get_by_role("status")).to_contain_text("research")
    admin_cookies = page.context.cookies()
    page.context.clear_cookies()

    page.goto(f"{url}/users/account/tokens/new")
    browser.check_accessibility()
    through_provider(page, "u-1")
    expect(page.get_by_label("Username")).to_have_value("ada")
    browser.check_accessibility()
    press(page, "Create account")
    page.get_by_label("Name").fill("laptop")
    page.locator("main button.primary").click()
    expect(page.locator("main")).to_contain_text("glpat-")
    token = re.search(r"glpat-[\w-]+", page.locator("main").inner_text())[0]
    api = LiveProject(instance, 1, "default", token).api()
    api.new_experiment("by a role from the provider")
    page.goto(f"{url}/users/account")
    browser.check_accessibility()

    instance.run("backup", tmp_path / "backup")
    [stored] = rows_of(tmp_path / "backup", "projects_identity")
    copy = make_instance()
    assert "Accounts with single sign-on: 1" in copy.run("restore", tmp_path / "backup").stderr
    assert (
        copy.shell("from projects.models import *; print([*Identity.objects.values_list('refresh_token')])")
        == "[('',)]"
    )
    assert_verify_passes(copy)

    provider.drops("u-1")
    log = instance.log
    instance.kill()
    instance.shell(MAKE_DUE)
    instance.environment["SHORTLIST_PASSWORDS"] = "off"
    instance.start("--workers", "1")
    wait_until(lambda: api.send("GET", api.root).status_code == 401, "the check")
    assert f"once they sign in at {url}/users/sign_in" in api.send("GET", api.root).text
    page.reload()
    through_provider(page, "u-1")
    expect(page).to_have_url(f"{url}/users/account")
    assert api.send("GET", api.root).ok

    # The session that a password began has ended, and the command leads back in.
    page.context.add_cookies(admin_cookies)
    page.goto(f"{url}/admin/")
    expect(page.get_by_role("link", name="Continue with Acme")).to_be_visible()
    expect(page.get_by_label("Password")).to_have_count(0)
    link = instance.run("sign_in_link", "admin").stdout.strip()
    page.goto(link)
    press(page, "Sign in")
    press(page, "Admin area", "link")
    press(page, "Identities", "link")
    expect(page.locator("#result_list")).to_contain_text("u-1")

    secrets = [*provider.secrets, provider.client_secret, link.partition("=")[2], ADMIN_PASSWORD]
    assert [secret for secret in secrets if secret in f"{log} {instance.log} {stored}"] == []


def test_a_provider_that_hangs_takes_few_threads_and_holds_up_no_logging(site):
    instance, url, provider = site
    api = instance.start("--workers", "1").new_project().api()
    released, crowd = threading.Event(), 40
    provider.answers["/.well-known/openid-configuration"] = lambda: released.wait(60) and None

    with ThreadPoolExecutor(crowd) as pool:
        visits = [pool.submit(requests.get, f"{url}/users/sign_on", allow_redirects=False) for _ in range(crowd)]
        first = [visit.result() for visit in islice(as_completed(visits), crowd - MAX_WAITING)]
        api.new_experiment("logged meanwhile")
        released.set()

    assert {answer.status_code for answer in first} == {503}
    assert any("other sign-ins are waiting" in answer.text for answer in first)


def test_a_server_without_the_provider_warns_of_the_accounts_that_are_still_linked(make_instance):
    instance = make_instance()
    instance.run("create_project", "team/vision")
    instance.shell(
        "from projects.models import *; "
        "Identity.objects.create(user=User.objects.create_user('ada'), issuer='https://earlier.invalid', subject='1')"
    )

    assert "SHORTLIST_OIDC_ISSUER does not name: 1." in instance.start("--workers", "1").log
