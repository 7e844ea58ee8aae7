"""A real Chromium, in which any console error fails the test."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.support.instance import ADMIN_PASSWORD
from tests.support.processes import program

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


class Browser:
    """`page` is Playwright's. A test that expects an error page, which Chromium logs, clears `errors`."""

    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("console", self._note)
        page.on("pageerror", lambda error: self.errors.append(f"{page.url}: {error}"))

    def sign_in(self, site_url, username="admin", password=ADMIN_PASSWORD):
        self.page.goto(f"{site_url}/users/sign_in")
        self.page.get_by_label("Username").fill(username)
        self.page.get_by_label("Password").fill(password)
        self.page.get_by_role("button", name="Sign in").click()
        self.page.get_by_role("button", name="Sign out").wait_for()

    def check_accessibility(self):
        self.page.wait_for_load_state()
        results = Axe().run(self.page)
        assert not results.violations_count, f"{self.page.url}\n{results.generate_report()}"

    def _note(self, message):
        if message.type == "error":
            self.errors.append(f"{self.page.url}: {message.text}")


@contextmanager
def open_browser(**context):
    """Start Chromium. While it is open, Playwright runs an event loop, in which Django refuses to use the database."""
    executable = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=OFFLINE)
        # The tests' proxy has a certificate of their own making.
        defaults = {"viewport": {"width": 1440, "height": 900}, "ignore_https_errors": True}
        browser = Browser(chromium.new_context(**defaults | context).new_page())
        yield browser
        chromium.close()
    assert not browser.errors, "\n".join(browser.errors)
