"""The docs name all that there is, and nothing that is not there."""

import re

import pytest
from django.urls import resolve

from protocol import errors, limits
from tests.access.test_every_route import patterns
from tests.promises.offers import own_arguments
from tests.support.docs import PAGES, code_in, rows, text
from tests.support.processes import ROOT, setting_names

pytestmark = pytest.mark.once

APPS = sorted(path.parent.name for path in ROOT.glob("*/__init__.py"))


def documented_urls(header, cell):
    prefix = "".join(code_in(header[0]))
    for name in code_in(cell):
        url = re.sub("^P", "/api/v4/projects/1", re.sub("^T", "P/ml/mlflow", prefix + name))
        yield re.sub(r"<\w+>", "1", url)


def test_the_api_page_has_each_route_with_its_methods():
    views = [(route, pattern.callback) for route, pattern in patterns()]
    served = {
        (route, view, method)
        for route, view in views
        if route.startswith(("api/", "health", "-/")) and "unknown" not in getattr(view, "cls", view).__name__.lower()
        for method in getattr(getattr(view, "cls", None), "roles", ["GET"])
    }
    documented = {
        (resolve(url).route, resolve(url).func, method)
        for header, row in rows("api.md")
        if header[1] == "Methods"
        for url in documented_urls(header, row[0])
        for method in row[1].split(", ")
    }

    assert documented == served


def test_the_addresses_of_pages_lead_to_pages():
    urls = [url for header, row in rows("api.md", "Addresses of pages") for url in documented_urls(header, row[0])]

    # Any other address would be taken for a project's path.
    assert {resolve(url).kwargs["project"] for url in urls} == {"1"}


def test_the_api_page_has_each_error():
    refusals = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, errors.Refusal)]
    documented = {(int(row[0]), code) for _, row in rows("api.md", "Errors") for code in code_in(row[1]) or [None]}

    assert documented == {(kind.status, kind.code) for kind in refusals}


def test_the_settings_page_has_each_variable():
    read = setting_names()
    sources = [*PAGES.values(), *(path for app in APPS if app != "tests" for path in (ROOT / app).rglob("*.py"))]
    mentioned = {name for path in sources for name in re.findall(r"\bSHORTLIST_([A-Z_]+)", path.read_text())}

    assert set(re.findall(r"^\| `SHORTLIST_(\w+)`", text("settings.md"), re.MULTILINE)) == set(read) == mentioned


def test_the_settings_page_has_each_command_with_its_flags():
    usages = [usage for _, row in rows("settings.md", "Commands") for usage in code_in(row[0])]

    assert {usage.split()[0]: set(re.findall(r"--[a-z-]+", usage)) for usage in usages} == {
        name: {flag for argument in own for flag in argument.option_strings} for name, own in own_arguments().items()
    }


def test_the_limits_page_has_the_figure_of_each_limit():
    figures = {name: value for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)}
    stated = {
        int(number.replace(",", "")) * (1024**2 if in_mebibytes else 1)
        for _, row in rows("limits.md", "Limits")
        for number, in_mebibytes in re.findall(r"(\d[\d,]*)( MiB)?", row[1])
    }

    assert {name: value for name, value in (figures | limits.DATASET_FIELDS).items() if value not in stated} == {}


def test_the_readme_lists_each_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", text("README.md", "Docs"))

    assert sorted([*listed, "README.md", "CHANGELOG.md"]) == sorted(PAGES)


def test_the_files_that_the_pages_for_developers_name_exist():
    named = code_in(text("architecture.md") + text("development.md"))
    paths = [name for name in named if "/" in name and name.split("/")[0] in APPS]

    assert paths
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / "tests" / path).exists()] == []


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(name)):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
