"""The overview says what the traces add up to, and each figure leads to the traces behind it."""

import json
import re
from html import unescape

import pytest

from database.fields import now_ms
from projects.models import Role
from tests.support import traces
from tests.support.overview import DAY, HOUR, MARCH, call, log_request, roll_up
from tests.support.pages import cells_of, html_of, signed_in, text_of
from traces.views import overview, periods
from traces.views.costs import format_cost
from web.numbers import format_share

ODD = "it's <b>`own`</b>"


@pytest.fixture
def reader(project):
    return signed_in(project, Role.GUEST)


@pytest.fixture
def address(project):
    return f"/{project.path}/-/ml/experiments/0/traces/overview"


@pytest.fixture
def logged(api):
    """Four traces of two days, the first three in rollups."""
    ids = [
        log_request(
            api, MARCH, 1000, call("own-1", 100, 2.0), prompts=["greet/2"], scores={"good": True, "grade": 0.5}
        ),
        log_request(api, MARCH + HOUR, 1000, call("own-1", 200, 1.0), prompts=["greet/10"], scores={"good": False}),
        log_request(api, MARCH + DAY, 1000, call(ODD, 1000), prompts=["greet/2"], state="ERROR"),
    ]
    roll_up()
    return [*ids, log_request(api, MARCH + DAY + 1, 1000, scores={"good": "yes", "grade": True})]


def figures_of(html):
    pairs = re.findall(r"<div><dt[^>]*>(.*?)</dt><dd>(.*?)</dd>", html)
    return {text_of(name): text_of(value) for name, value in pairs}


def drawings_of(html):
    found = re.findall(r'<a class="title"[^>]*>(.*?)</a>.*?<script type="application/json">(.*?)</script>', html, re.S)
    return {unescape(title): json.loads(drawing) for title, drawing in found}


def lines_of(drawing):
    return {line["label"]: curve["y"] for line, curve in zip(drawing["lines"], drawing["curves"][0], strict=True)}


def listed(reader, html, after, text):
    """Follow the first link with this text after a place in the page, and return the ids of the traces there."""
    link = re.search(rf'<a href="([^"]*)"[^>]*>{re.escape(text)}</a>', html[html.index(after) :])
    return set(re.findall(r'/traces/(tr-\w+)"', html_of(reader.get(unescape(link[1])))))


def test_the_figures_of_a_period(reader, address, logged):
    response = reader.get(address, {"from": "2026-03-01", "to": "2026-04-01"})

    assert figures_of(html_of(response)) == {
        "Requests": "4",
        "Errors": "25% 1 request",
        "Median latency": "1 s p95 1 s, p99 1 s",
        "Tokens": "1,430 1,300 in, 130 out",
        "Cost": "≥ $3.00 1 request with unpriced calls",
        "good": "66.7% 2 of 3 pass",
        "grade": "0.75 mean of 2",
    }
    assert cells_of(response)[1:] == [
        ["own-1", "2", "0%", *["1 s"] * 3, "330", "$3.00", "$1.50", "50% 1 of 2 pass", "0.5 mean of 1"],
        [ODD, "1", "100%", *["1 s"] * 3, "1,100", "unknown", "unknown", "–", "–"],  # noqa: RUF001
    ]
    assert ODD not in response.text
    assert re.findall(r'title="The overview of (greet/\d+)"', response.text) == ["greet/10", "greet/2"]


def test_each_figure_leads_to_its_traces(reader, address, logged, api):
    first, second, failed, last = logged
    log_request(api, MARCH - 1, 1000, call("own-1", 1), prompts=["greet/2"], state="ERROR", scores={"good": False})
    html = html_of(reader.get(address, {"from": "2026-03-01", "to": "2026-04-01"}))

    assert listed(reader, html, "<dt>Requests", "4") == set(logged)
    assert listed(reader, html, "<dt>Errors", "25%") == {failed}
    assert listed(reader, html, "<dt>Cost", "1 request") == {failed}
    assert listed(reader, html, '<dt title="good"', "66.7%") == {second}
    assert listed(reader, html, '<dt title="grade"', "0.75") == {first, last}
    assert listed(reader, html, "overview of own-1", "2") == {first, second}
    assert listed(reader, html, "overview of it", "1") == {failed}
    assert listed(reader, html, "overview of greet/2", "2") == {first, failed}
    assert listed(reader, html, ">2026-03-02<", "2") == {failed, last}


def test_a_cost_that_nobody_knows_is_not_zero(reader, address, api):
    unknown = {
        log_request(api, MARCH, 5, call("own-1")),
        log_request(api, MARCH, 5, trace_metadata={"mlflow.trace.tokenUsage": '{"input_tokens": 3}'}),
    }
    traces.export(api, traces.span(traces.new_id(), attributes=call("own-1"), start=MARCH // 1000, status={"code": 2}))
    html = html_of(reader.get(address))

    assert figures_of(html)["Cost"] == "unknown 2 requests with unpriced calls"
    assert listed(reader, html, "<dt>Cost", "2 requests") == unknown
    assert "Cost, $" not in drawings_of(html)


def test_a_models_unknown_cost_leads_to_the_traces_in_which_it_is_unknown(reader, address, api):
    without_tokens = log_request(api, MARCH, 5, call("own-1", 10, 2.0), call("streamed"))
    log_request(api, MARCH, 5, call("own-2", 10), call("streamed", 10, 1.0))

    assert listed(reader, html_of(reader.get(address)), "overview of streamed", "≥ $1.00") == {without_tokens}


def test_a_models_cost_is_the_one_that_the_total_takes_of_a_call_reported_twice(reader, address, api):
    trace_id, start = traces.new_id(), MARCH // 1000
    estimated = call("gpt-4o-mini", 1000) | {"mlflow.llm.provider": "openai"}
    traces.export(
        api,
        traces.span(trace_id, attributes=estimated, start=start),
        traces.span(trace_id, "1" * 16, "sdk", call("gpt-4o-mini", 1000, 2.0), start=start),
    )
    response = reader.get(address)

    assert figures_of(html_of(response))["Cost"] == "$2.00 $2.00 per request"
    assert cells_of(response)[1][6:8] == ["1,100", "$2.00"]


def test_many_scores_get_a_table_of_their_own_with_words_last(reader, address, api):
    log_request(api, MARCH, 5, call("own-1", 10, 2.0), scores={"a_note": "Too long", "good": True, "size": 12345})
    html, traces_tab = html_of(reader.get(address)), html_of(reader.get(address.removesuffix("/overview")))

    table = text_of(html[html.index('aria-label="Model: scores"') :].partition("</table>")[0])
    assert "Model good size a_note own-1 100% 1 of 1 pass 12,345 mean of 1" in table
    assert "Request good 1 of 1 pass size mean 12,345 a_note" in text_of(traces_tab)
    assert drawings_of(html)["good, % pass"]["settings"]["range"] == [0, 105]


def test_a_filter_of_traces_is_not_carried_to_the_tabs_of_candidates(reader, address, logged):
    experiment = address.removesuffix("/traces/overview")

    def tabs(url):
        nav = html_of(reader.get(url, {"q": "x"})).partition('aria-label="Experiment"')[2].partition("</nav>")[0]
        return {name: href for href, name in re.findall(r'<a href="([^"]*)"[^>]*>(.*?)</a>', nav)}

    assert list(tabs(address)) == ["Leaderboard", "Trace overview", "Traces", "Sessions"]
    assert tabs(f"{experiment}/traces")["Leaderboard"] == experiment
    assert tabs(f"{experiment}/charts")["Leaderboard"] == f"{experiment}?q=x"


def test_the_charts_have_a_point_for_each_step(reader, address, logged):
    def drawings(**query):
        return drawings_of(html_of(reader.get(address, {"from": "2026-03-01", "to": "2026-03-21", **query})))

    together, by_model, of_prompt = drawings(), drawings(by="model"), drawings(prompt="greet/2")

    assert lines_of(together["Requests"]) == {"Requests": [2, 2, *[0] * 18]}
    assert lines_of(together["Errors, % of requests"]) == {"Errors, %": [0, 50, *[None] * 18]}
    assert lines_of(together["Cost, $"]) == {"Cost, $": [3, None, *[0] * 18]}
    assert lines_of(together["good, % pass"]) == {"% pass": [50, 100, *[None] * 18]}
    assert lines_of(by_model["Tokens"]) == {"own-1": [330, *[0] * 19], ODD: [0, 1100, *[0] * 18]}
    assert list(lines_of(by_model["Cost, $"])) == ["own-1"]
    assert lines_of(of_prompt["Requests"]) == {"Requests": [1, 1, *[0] * 18]}


def test_what_is_left_out_is_said(reader, address, logged, monkeypatch):
    for name in ("MAX_LINES", "MAX_GROUPS", "MAX_SCORES"):
        monkeypatch.setattr(overview, name, 1)
    text = text_of(html_of(reader.get(address, {"by": "model"})))

    for words in ("The 1 with the most requests are drawn.", "The 1 of 2 with the most", "1 rarer score is left out."):
        assert words in text


@pytest.mark.parametrize(
    ("days_ago", "name", "last_day"),
    [((0, 0), "day", 0), ((3, 0), "week", 0), ((90, 9), "month", 0), ((90, 40), "", 40)],
)
def test_the_usual_period_has_traces(days_ago, name, last_day):
    now = MARCH + DAY - 1
    period = periods.asked_period({}, now, *(now - days * DAY for days in days_ago))

    assert (period.name, period.end_ms) == (name, now + 1 - last_day * DAY)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"from": " 2026-03-01 01:00 ", "to": "2026-03-01T03:00+01:00"}, "Requests 1 "),
        ({"from": "2026-03-02"}, "Requests 2 "),
        ({"to": "2026-03-02"}, "Requests 2 "),
        ({"from": "0001-01-01T00:00+09:00", "to": "9999-12-31T23:59-09:00"}, "Requests 4 "),
        ({"last": "decade", "by": "colour"}, "Requests 4 "),
        ({"from": "2020-01-01", "to": "2020-01-02"}, "No traces in this period"),
        ({"model": "other"}, "No traces in this period"),
        ({"from": "yesterday"}, "From: 'yesterday' is no time"),
        ({"from": "2026-03-02", "to": "2026-03-01"}, "must begin before it ends"),
    ],
)
def test_a_period_as_people_type_it(reader, address, logged, monkeypatch, query, words):
    monkeypatch.setattr(overview, "now_ms", lambda: MARCH + 3 * DAY)

    assert words in text_of(html_of(reader.get(address, query)))


def test_all_time_has_the_first_and_the_last_moment_of_the_calendar(reader, address, api):
    for moment in ("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"):
        traces.log(api, request_time=moment, execution_duration="0s")
    link = re.search(r'<a href="([^"]*)"[^>]*>All</a>', html_of(reader.get(address)))[1]

    assert figures_of(html_of(reader.get(address + unescape(link))))["Requests"] == "2"


def test_the_tab_comes_with_the_first_trace(reader, address, api):
    traces_tab = address.removesuffix("/overview")
    assert address not in html_of(reader.get(traces_tab))
    assert "No traces yet" in html_of(reader.get(address))

    log_request(api, now_ms())

    assert address in html_of(reader.get(traces_tab))
    assert figures_of(html_of(reader.get(address)))["Requests"] == "1"


def test_shares_and_costs_keep_what_matters():
    assert list(map(format_share, [0, 1e-6, 0.0625, 0.99999, 1])) == ["0%", "< 0.001%", "6.25%", "99.999%", "100%"]
    assert list(map(format_cost, [0, 2e-7, 0.00004749, 0.0125, 0.09999, 0.5, 1234.5])) == [
        *("$0", "$0.0000002", "$0.0000475", "$0.0125", "$0.10", "$0.50", "$1,234.50")
    ]


@pytest.mark.once
def test_a_chart_zooms_and_leads_to_its_traces_in_a_browser(live, browser):
    api, page = live.api(), browser.page
    log_request(api, MARCH, 1000, call("own-1", 100, 2.0))
    wanted = log_request(api, MARCH + 10 * DAY, 9000, call(ODD, 100))
    log_request(api, MARCH + 10 * DAY, 1000, call("own-1", 100, 2.0))
    browser.sign_in(live.instance.url)
    page.goto(
        f"{live.instance.url}/{live.path}/-/ml/experiments/0/traces/overview?from=2026-03-01&to=2026-03-22&by=model"
    )
    plot = page.locator(".panel", has_text="Latency").locator(".u-over")
    box = plot.bounding_box()
    browser.check_accessibility()

    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 20, steps=3)
    page.mouse.up()
    page.wait_for_url("**from=2026-03-09T00%3A00&to=2026-03-14T00%3A00&by=model")
    plot.hover(position={"x": 8 / 19 * box["width"], "y": 10})
    assert page.locator(".tip:visible").inner_text().split("\n")[:2] == ["2026-03-11 00:00 UTC", ODD]
    plot.click(position={"x": 8 / 19 * box["width"], "y": 10})
    page.wait_for_url("**/traces?q=*")

    assert set(re.findall(r'/traces/(tr-\w+)"', page.content())) == {wanted}
