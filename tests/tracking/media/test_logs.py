import re
from html import unescape

import pytest

from projects.models import Role
from tests.support.factories import add_candidate, upload_files
from tests.support.pages import html_of, signed_in
from tests.support.panels import ML
from tracking.media import logs
from tracking.media.terminal import resolve
from tracking.services.media import log_console

LOGS = f"{ML}/candidates/1/logs"
LINES = [f"line {n} é{'x' * (n % 50)}" for n in range(700)]


@pytest.fixture
def client(project):
    return signed_in(project, Role.GUEST)


@pytest.fixture(params=["file", "console"])
def write(request, actor, monkeypatch):
    for name, small in {"WINDOW_BYTES": 3000, "WINDOW_LINES": 90, "SEARCH_BYTES": 5000, "SEARCH_LINES": 150}.items():
        monkeypatch.setattr(logs, name, small)
    candidate = add_candidate(actor, "run")
    if request.param == "console":
        return lambda lines: log_console(actor, candidate.eid, 0, lines)
    return lambda lines: upload_files(actor, candidate, {"logs/train.log": "\n".join(lines).encode()})


def lines_of(response):
    return unescape(re.sub("<[^>]*>", "", html_of(response).partition("<pre>")[2].partition("</pre>")[0])).splitlines()


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        (" 10%|#  |\r100%|###|\r", ["100%|###|"]),
        ("a long bar\r\x1b[Kdone", ["done"]),
        ("1/3\b\b\b3/3 loss", ["3/3 loss"]),
        ("outer 0\ninner 0\x1b[A\n\rinner 1\x1b[A\router 1", ["outer 1", "inner 1"]),
        ("\x1b]0;title\x07\x1b[?25l\x1b[38;2;1;31;1mtext\x00\x1b", ["text"]),
    ],
)
def test_progress_bars_are_resolved(raw, shown):
    assert [line.text for line in resolve(enumerate(raw.split("\n")))] == shown


def test_colours_are_kept_and_text_stays_text(client, write):
    write(["\x1b[1;31m<b>\x1b[0m plain \x1b[38;5;2mgreen"])
    assert '<span class="ansi-red strong">&lt;b&gt;</span> plain <span class="ansi-green">' in client.get(LOGS).text


def test_it_opens_at_the_end_and_every_line_is_reached_once_in_both_directions(client, write):
    write(LINES)
    backwards = lines_of(response := client.get(LOGS))
    assert len(backwards) < 100
    while response.context["start"]:
        backwards[:0] = lines_of(response := client.get(LOGS, {"before": response.context["start"]}))
    forwards = lines_of(response := client.get(LOGS, {"after": 0}))
    while response.context["end"] < response.context["log"].end:
        forwards += lines_of(response := client.get(LOGS, {"after": response.context["end"]}))
    assert backwards == forwards == LINES


def test_a_search_covers_the_whole_log_and_goes_on_where_it_stopped(client, write):
    write(["\x1b[31mERR\x1b[0mOR at the start", *LINES])
    assert lines_of(client.get(LOGS, {"q": "^error"})) == ["ERROR at the start"]
    assert lines_of(client.get(LOGS, {"q": r"\s69\d\s -e\s698"})) == [*LINES[690:698], LINES[699]]
    first = client.get(LOGS, {"q": "line"})
    second = client.get(LOGS, {"q": "line", "before": first.context["start"]})
    assert lines_of(second) + lines_of(first) == LINES[-400:]


def test_no_expression_runs_away_and_a_wrong_one_gets_a_message(client, write):
    write(["a" * 2000 + "b"])
    assert lines_of(client.get(LOGS, {"q": "(a+)+$"})) == ["No line matches."]
    for wrong in ("(a", "(a{999}){999}"):
        assert "no regular expression that can be used" in html_of(client.get(LOGS, {"q": wrong}))


def test_the_console_comes_before_files_and_a_line_that_is_sent_again_replaces_itself(actor, client):
    candidate = add_candidate(actor, "run")
    assert "No log yet" in html_of(client.get(LOGS))
    upload_files(actor, candidate, {"a.log": b"file\xff"})
    log_console(actor, candidate.eid, 0, ["start\n", "10%"])
    log_console(actor, candidate.eid, 1, ["100%\0"])
    assert lines_of(client.get(LOGS, {"before": "x"})) == ["start", "100%"]
    assert lines_of(client.get(LOGS, {"file": "a.log"})) == ["file\N{REPLACEMENT CHARACTER}"]
