"""The registry, the artifact browser and the settings, in Chromium against a real server."""

import base64

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browser import open_browser

pytestmark = pytest.mark.once

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
REPORT = {
    "report/read me.md": b"![Loss](fig.png) [The report](index.html)",
    "report/index.html": b"""<link rel=stylesheet href=style.css><h1></h1><script src=lib/draw.js></script>
        <img src=fig.png><img src="../plots/a b.png"><a href=page2.html>Next</a>""",
    "report/page2.html": b"<p>Page two",
    "report/style.css": b"h1 { color: green }",
    "report/lib/draw.js": b"document.querySelector('h1').append(`In the origin ${origin}`)",
    "report/fig.png": PIXEL,
    "plots/a b.png": PIXEL,
}
FURNISH = """
from operations import trash
from projects.actors import Actor
from projects.models import Project, Role
from registry.services import versions
from tests.support.pages import person
from tests.support.factories import upload_files
from tests.support.factories import make_registered_version
from tests.support.factories import make_trained_candidate
actor = Actor.operator(Project.objects.get(pk={id}))
person(actor, Role.DEVELOPER, "developer{id}")
version = make_registered_version(actor)
upload_files(actor, version.logged_model, {{"model.pkl": b"changed"}})
upload_files(actor, version.candidate, {{
    "table.csv": b",a\\n1,2\\n",
    "plot.svg": b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"/>',
    "plot.html": b"<html lang=en><title>Plot</title><script>document.write(origin)</script>",
}})
versions.create_version(actor, version.model)
trash.move_to_trash(actor, make_trained_candidate(actor)[0])
print(version.model_id)
"""


@pytest.mark.parametrize("scripts", [True, False], ids=["with JavaScript", "without JavaScript"])
def test_a_models_candidate_shows_its_file_and_it_downloads(live, scripts):
    api = live.api()
    api.post("registered-models/create", name="model_1")
    experiment = api.get("experiments/get-by-name", experiment_name="[model]model_1")["experiment"]
    api.new_run(experiment["experiment_id"], run_name="first-try")
    ok(api.send("PUT", f"{api.root}/packages/ml_models/candidate:1/files/path/to/file.md", b"# Read me"), 201)

    with open_browser(java_script_enabled=scripts) as browser:
        page = browser.page
        browser.sign_in(live.instance.url)
        page.goto(f"{live.instance.url}/{live.path}")
        for name in ("Model Registry", "model_1", "Candidates", "first-try", "Artifacts", "path", "to", "file.md"):
            page.get_by_role("link", name=name, exact=True).first.click()
        page.get_by_role("heading", name="Read me").wait_for()
        with page.expect_download() as started:
            page.get_by_role("link", name="Download").press("Enter")
        assert (started.value.suggested_filename, started.value.path().read_bytes()) == ("file.md", b"# Read me")

        page.get_by_role("link", name="to", exact=True).first.click()
        page.get_by_role("link", name="Upload").click()
        page.get_by_label("Files", exact=True).set_input_files({"name": "é.txt", "mimeType": "a/b", "buffer": b"new"})
        page.get_by_role("button", name="Upload").click()
        page.get_by_text("Uploaded 1 file").wait_for()
    assert api.download("candidate:1/path/to/é.txt") == b"new"


def test_a_private_report_shows_the_files_beside_it_and_reaches_nothing_else(live, browser):
    api, page = live.api(), browser.page
    api.new_run()
    for path, content in REPORT.items():
        api.upload(f"candidate:1/{path}", content)
    files = f"{live.instance.url}/{live.path}/-/ml/candidates/1/artifacts"
    browser.sign_in(live.instance.url)

    page.goto(f"{files}/report/read me.md")
    assert page.get_by_alt_text("Loss").evaluate("image => image.naturalWidth") == 1
    page.get_by_role("link", name="The report").click()
    frame = page.frame_locator("iframe")
    expect(frame.locator("h1")).to_have_text("In the origin null")
    expect(frame.locator("h1")).to_have_css("color", "rgb(0, 128, 0)")
    for image in frame.locator("img").all():
        expect(image).to_have_js_property("naturalWidth", 1)
    frame.get_by_role("link", name="Next").click()
    expect(frame.locator("p")).to_have_text("Page two")
    assert not browser.errors

    attempts = """async others => [
        await fetch("fig.png").then(() => "read", () => "refused"),
        await new Promise(end => Object.assign(new Image(), {
            onload: () => end("shown"), onerror: () => end("refused"), src: others
        })),
    ]"""
    assert page.frames[1].evaluate(attempts, f"{live.instance.url}/static/favicon.svg") == ["refused", "refused"]
    assert page.frames[1].url.split("/")[-3] not in live.instance.log
    browser.errors.clear()


def test_every_kind_of_page_is_accessible_and_logs_no_error(live, browser):
    model_pk = live.instance.shell(FURNISH.format(id=live.id))
    site, page = live.instance.url, browser.page
    home = f"{site}/{live.path}"
    model, files = f"{home}/-/ml/models/{model_pk}", f"{home}/-/ml/candidates/1/artifacts"
    browser.sign_in(site)
    for start, rests in {
        site: ["/", "/projects/new", "/users/account"],
        home: ["", "/-/ml/models", "/-/ml/candidates/1/promote", "/-/ml/candidates/1/upload"],
        f"{home}/-/settings": ["", "/members", "/tokens", "/trash"],
        model: ["", "/versions", "/candidates", "/delete", "/versions/100002", "/versions/100002/artifacts"],
        f"{model}/versions/100001": ["", "/performance", "/compare", "/artifacts/MLmodel"],
        files: ["", "/notes/readme.md", "/table.csv", "/plot.svg"],
    }.items():
        for rest in rests:
            assert page.goto(start + rest).ok
            browser.check_accessibility()
    assert page.get_by_alt_text("plot.svg").evaluate("image => image.naturalWidth") == 40

    page.goto(f"{files}/plot.html")
    assert page.frame_locator("iframe").locator("body").inner_text() == "null", "The file has the site's origin"
    browser.check_accessibility()

    page.goto(f"{home}/-/settings/invitations/new")
    page.get_by_label("For whom").fill("reviewer")
    page.get_by_role("button", name="Create link").click()
    link = page.locator(".snippet code").inner_text()
    browser.check_accessibility()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Password").wait_for()
    page.goto(link)
    browser.check_accessibility()
    page.get_by_label("Username").fill(f"reviewer{live.id}")
    for field in page.get_by_label("Password").all():
        field.fill("a long enough phrase")
    page.get_by_role("button", name="Create account and join").click()
    page.get_by_text(f"You are a member of {live.path}").wait_for()
