"""The boxes above candidates, traces and prompts: text is searched as text, and a hopeless value gets a hint."""

import json

import pytest

from tests.support.factories import add_candidate
from tests.support.pages import text_of
from traces import records
from traces.services import infos
from tracking.views.toolbar import Toolbar

BOARD = "/team/vision/-/ml/experiments/0"
TEXTS = [
    "lr=0.01-bs=32-s0",
    "lr=0.3",
    "name=resnet-depth=50",
    "I would like a refund",
    "What is 2+2=?",
    "C:\\temp",
    'say "hi" <b>',
    "it is not in (any) list",
    "metrics.json",
    "Größe > 5",
]


@pytest.fixture
def client(client, admin_user):
    client.force_login(admin_user)
    return client


def log_trace(actor, eid, state="OK", **fields):
    infos.log_trace(actor, actor.project.experiments.get(), records.TraceInfo(eid, 1, 1, state, **fields))


def test_text_that_is_no_filter_is_searched_as_text(client, actor):
    made = [add_candidate(actor, text, params={"lr": "0.3"}) for text in TEXTS]
    for number, text in enumerate(TEXTS):
        log_trace(actor, f"t{number}", request_preview=json.dumps({"question": text}))

    for number, text in enumerate(TEXTS):
        board = client.get(BOARD, {"filter": text}).context["board"]
        assert (list(board.matching), board.problem, Toolbar(board).hints()) == ([made[number]], "", []), text
        page = client.get(f"{BOARD}/traces", {"q": text}).context
        assert ([trace.eid for trace in page["page"]], page["listing"].problem) == ([f"t{number}"], ""), text
    assert list(client.get(BOARD, {"filter": made[0].eid}).context["board"].matching) == [made[0]]


def test_text_that_nothing_has_is_no_mistake(client, actor):
    add_candidate(actor, "other")
    for text in ("lr=0.01-bs=32-s0", "I would like a refund", "What is 2+2=?", "name is not known", "<b>", "x" * 600):
        response = client.get(BOARD, {"filter": text})
        assert not response.context["board"].problem, text
        assert "No candidate matches" in response.text


def test_a_value_that_cannot_match_gets_a_hint_that_finds_something(client, actor):
    add_candidate(actor, "resnet-50", params={"opt": "Adam", "lr": "1e-05"}, status="FAILED")
    for typed, meant in {
        "status = 'failed'": "status = 'FAILED'",
        "status IN ('KILLED', \"failed\")": "status IN ('KILLED', \"FAILED\")",
        "params.opt='adam' AND iid = 1": "params.opt ILIKE 'adam' AND iid = 1",
        "params.lr = '0.00001'": "params.lr = 1e-05",
        "name LIKE 'resnet'": "name ILIKE '%resnet%'",
        "name like 'resnet*'": "name ILIKE 'resnet%'",
        "name = 'resnet%'": "name ILIKE 'resnet%'",
    }.items():
        assert [each for _, each in Toolbar(client.get(BOARD, {"filter": typed}).context["board"]).hints()] == [meant]
        board = client.get(BOARD, {"filter": meant}).context["board"]
        assert (board.matching.count(), Toolbar(board).hints()) == (1, []), meant
    assert "A status is one of RUNNING" in client.get(BOARD, {"filter": "status = 'error'"}).text
    assert "has the tag “team”" in client.get(BOARD, {"filter": "tags.team = 'a'"}).text


def test_the_box_of_traces_gives_hints_too(client, actor):
    log_trace(actor, "a", "ERROR", assessments=[records.Assessment("tone", "feedback", "Polite")])
    for typed, words in {
        "status = 'error'": "Did you mean status = 'ERROR'",
        "trace.state = 'FAILED'": "A state is one of OK, ERROR, IN_PROGRESS.",
        "span.status != 'ok'": "Did you mean span.status != 'OK'",
        "feedback.tone = 'polite'": "Did you mean feedback.tone ILIKE 'polite'",
        "status = ERROR": "Expected a number, or text in quotes",
        "tags.env IS NULL AND status = 'error'": "status = 'ERROR'",
    }.items():
        assert words in text_of(client.get(f"{BOARD}/traces", {"q": typed}).text)
