import pytest

from projects.models import Role
from tests.support.pages import cells_of, html_of, query_count, signed_in, text_of
from tests.support.reviews import ML, log, scored
from traces import records
from traces.views.sessions import TURNS_PER_PAGE
from tracking.services import experiments

LIST = f"{ML}/experiments/0/sessions"
ROLES = {"s": "system", "u": "user", "a": "assistant"}


@pytest.fixture
def guest(project):
    return signed_in(project, Role.GUEST)


def turn(actor, number, inputs=None, outputs=None, session="chat", **about):
    return log(actor, f"t{number}", inputs, outputs, start_ms=number, metadata={records.SESSION: session}, **about)


def messages(words):
    """Make a message of each word, whose first letter is its role."""
    return [{"role": ROLES[word[0]], "content": word} for word in words.split()]


def said(response):
    return [
        " ".join(block.text for shown in each.ends for bubble in shown.bubbles for block in bubble.blocks)
        for each in response.context["turns"]
    ]


@pytest.mark.parametrize(
    ("turns", "new"),
    [
        (["s u1 > a1", "s u1 a1 u2 > a2", "s u1 a1 u2 a2 u3 > a3"], ["s u1 a1", "u2 a2", "u3 a3"]),
        (["s u1 > a1", "s u1 a1 u2 > a2", "s a2 u3 > a3"], ["s u1 a1", "u2 a2", "u3 a3"]),
        (["u > a", "u > a", "u a u a u > a"], ["u a", "u a", "u a"]),
        (["s1 u1 > a1", "s2 u1 a1 u2 > a2", "s1 u2 a2 u3 > a3"], ["s1 u1 a1", "s2 u2 a2", "s1 u3 a3"]),
        (["u1 > a1", "utitle > atitle", "u1 a1 u2 > a2"], ["u1 a1", "utitle atitle", "u2 a2"]),
        (["u1 > u1 a1", "u2 > u1 a1 u2 a2"], ["u1 a1", "u2 a2"]),
        (["u1 > a1", "uedited a1 u2 > a2"], ["u1 a1", "uedited u2 a2"]),
    ],
    ids=["whole", "window", "same words", "new prompt", "side call", "agent's state", "edited"],
)
def test_each_turn_shows_only_what_is_new(actor, guest, turns, new):
    for number, text in enumerate(turns):
        turn(actor, number, *map(messages, text.split(">")))

    assert said(guest.get(f"{ML}/traces/t0/session")) == new


def test_plain_functions_and_web_requests_are_turns_with_their_scores(actor, guest):
    turn(
        actor, 1, {"question": "<b>Red?</b>", "top_k": 3}, "No.", assessments=[scored("right", "no"), scored("n", 0.5)]
    )
    ends = {records.TYPE: "LLM", records.INPUTS: messages("u2"), records.OUTPUTS: "Yes."}
    turn(actor, 2, more_spans=[records.Span("b" * 16, "model", 1, parent_id="a" * 16, attributes=ends)])
    turn(actor, 3, {"x": 1, "y": 2}, state="ERROR")
    turn(actor, 4)

    response = guest.get(f"{ML}/traces/t1/session")

    assert said(response) == ["<b>Red?</b> No.", "u2 Yes.", "", ""]
    for shown in ("n: 0.5 right: fail User <b>Red?</b> Other fields: top_k", "Turn 3 Error", "x 1 y 2", "no inputs or"):
        assert shown in text_of(response.text)


def test_a_long_session_is_paged_and_opens_at_its_trace(actor, guest):
    history, queries = "s", {}
    for number in range(TURNS_PER_PAGE + 2):
        turn(actor, number, messages(f"{history} u{number}"), messages(f"a{number}"))
        history += f" u{number} a{number}"
        if number in (1, 10):
            queries[number] = query_count(guest, f"{ML}/traces/t0/session")

    assert said(guest.get(f"{ML}/traces/t21/session")) == ["u20 a20", "u21 a21"]
    assert len(said(guest.get(f"{ML}/traces/t21/session?page=1"))) == TURNS_PER_PAGE
    assert queries[1] == queries[10]


def test_sessions_are_listed_by_their_last_turn_and_stay_within_their_experiment(actor, guest):
    assert "No sessions yet" in html_of(guest.get(LIST))
    odd = "it's/<b>" + "x" * 300
    turn(actor, 1, "First", session=odd)
    turn(actor, 2, "Other", session=odd + "2")
    turn(actor, 3, "Later", session=odd, state="ERROR")
    experiments.create_experiment(actor, "other").traces.add(turn(actor, 4, "Elsewhere", session=odd))
    log(actor, "alone")

    assert [row[1:4] for row in cells_of(guest.get(LIST))[1:]] == [["First", "2", "1"], ["Other", "1", "0"]]
    assert [row[1] for row in cells_of(guest.get(LIST, {"q": "X2"}))[1:]] == ["Other"]
    assert said(guest.get(f"{ML}/traces/t3/session")) == ["First", "Later"]
    assert f'href="{ML}/traces/t3/session#t3"' in html_of(guest.get(f"{ML}/traces/t3"))
    assert "in no session" in html_of(guest.get(f"{ML}/traces/alone/session"), 404)


def test_the_list_pages_through_each_session_once(actor, guest, monkeypatch):
    monkeypatch.setattr("traces.sessions._BATCH", 2)
    monkeypatch.setattr("traces.views.sessions.PAGE_SIZE", 2)
    for number, session in enumerate("abacccb"):
        turn(actor, number, session=session)

    pages = [guest.get(LIST, {"page": page}) for page in ("x", "2", "9" * 30)]

    assert [[row[0] for row in cells_of(page)[1:]] for page in pages[:2]] == [["b", "c"], ["a"]]
    assert ["Older" in page.text for page in pages[:2]] == [True, False]
    assert pages[2].status_code == 200


def test_a_turn_that_is_too_large_to_read_shows_its_preview(actor, guest):
    turn(actor, 1, messages("u " * 40_000), "Yes.", request_preview="Still there?")

    response = guest.get(f"{ML}/traces/t1/session")

    assert said(response) == ["Still there? Yes."]
    assert "cut short" in response.text
