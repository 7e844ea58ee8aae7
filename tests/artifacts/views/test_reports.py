"""What a report's ticket opens, and where the addresses in a Markdown file lead."""

import re

import pytest
from django.test import Client

from artifacts.views import reports
from projects.models import Member, User
from tests.support.factories import make_trained_candidate, upload_files
from tests.support.pages import html_of

CANDIDATE = "/team/vision/-/ml/candidates/1"


@pytest.fixture
def folder(actor, developer):
    """The address, with a ticket, of the folder of a report."""
    contents = {"r/index.html": b"<img src=fig.png>", "r/fig.png": b"png", "r/weights.pt": b"weights"}
    upload_files(actor, make_trained_candidate(actor)[0], contents)
    return frame_of(developer.get(f"{CANDIDATE}/artifacts/r/index.html")).removesuffix("index.html")


def frame_of(response):
    return re.search(r'<iframe[^>]* src="(.*?)"', html_of(response))[1]


def test_a_ticket_opens_the_parts_of_a_report_in_a_sandbox_without_a_session(folder):
    figure = Client().get(f"{folder}fig.png")

    assert (figure.getvalue(), figure["Content-Type"], figure["Referrer-Policy"]) == (
        b"png",
        "image/png",
        "no-referrer",
    )
    assert figure["Content-Security-Policy"].startswith("sandbox allow-scripts; default-src 'none'")
    assert not figure.cookies
    assert Client().get(folder).getvalue() == b"<img src=fig.png>"
    assert Client().get(folder, headers={"Sec-Fetch-Dest": "document"}).url == f"{CANDIDATE}/artifacts/r"


def test_a_ticket_opens_no_other_kind_of_file_and_no_other_candidate(actor, folder):
    upload_files(actor, make_trained_candidate(actor)[0], {"r/fig.png": b"another's"})

    for url in (f"{folder}weights.pt", f"{folder}none.png", f"{folder}fig.png".replace("/1/report", "/2/report")):
        refusal = Client().get(url)
        assert (refusal.status_code, refusal["Content-Type"]) == (404, reports.PLAIN_TEXT)


@pytest.mark.parametrize(
    "end",
    [
        lambda patch: Member.objects.all().delete(),
        lambda patch: User.objects.update(is_active=False),
        lambda patch: patch.setattr(reports, "TICKET_SECONDS", -1),
    ],
    ids=["removed", "deactivated", "expired"],
)
def test_a_ticket_ends_with_its_holders_rights_or_its_time(folder, monkeypatch, end):
    end(monkeypatch)

    assert Client().get(f"{folder}fig.png").status_code in (302, 404)


def test_a_logged_models_report_finds_that_models_files(actor, developer):
    model = upload_files(actor, make_trained_candidate(actor)[1], {"a.html": b"a", "b.css": b"b"})
    frame = frame_of(developer.get(f"{CANDIDATE}/artifacts/a.html", {"model": model.eid}))

    assert Client().get(frame.replace("a.html", "b.css") + "?v=1").getvalue() == b"b"


def test_markdown_leads_to_the_files_beside_it_and_loads_from_no_other_host(actor, developer):
    text = (
        "![a](<my fig.png>) [b](../t.csv#top) [c](../../../out) [d](/users/sign_out) [e](//other.invalid) "
        "![f](https://other.invalid/f.png) ![g](page2.html) [h](http:x) [i]()"
    )
    upload_files(actor, make_trained_candidate(actor)[0], {"r/a.md": text.encode()})
    prose = html_of(developer.get(f"{CANDIDATE}/artifacts/r/a.md")).partition('class="prose"')[2].partition("</div>")[0]

    assert re.findall(r'(src|href)="(.*?)"', prose.replace(f"{CANDIDATE}/artifacts", "")) == [
        ("src", "/r/my%20fig.png?embed=1"),
        ("href", "/t.csv"),
        ("href", "https://other.invalid/f.png"),
        ("href", "/r/page2.html"),
        ("href", "/r/http:x"),
    ]
