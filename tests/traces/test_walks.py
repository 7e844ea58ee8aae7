from html import escape
from urllib.parse import urlencode

import pytest

from operations.projects import remove_project
from projects.models import Role
from protocol import limits
from tests.support.factories import make_trained_candidate
from tests.support.pages import Tab, html_of, signed_in, text_of
from tests.support.reviews import ML, ReviewTab, human_answers, log, scored
from traces import records
from traces.models import Assessment, Trace, Walk
from traces.services import assessments, infos
from traces.services.deletion import drop_traces

LIST = f"{ML}/experiments/0/traces"


@pytest.fixture
def ada(project):
    return signed_in(project, Role.DEVELOPER, "ada")


@pytest.fixture
def failing(actor):
    for start_ms, eid in enumerate("abcd"):
        log(actor, eid, start_ms=start_ms, assessments=[scored("brief", True), scored("right", eid == "c")])


def start(client, url=LIST, query=None, **typed):
    return Tab(client, f"{url}/review?{urlencode(query or {})}").send(**typed)


def url_of(response):
    return response.request["PATH_INFO"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"q": "feedback.right = 'false'", "page": "7"}, "dba"),
        ({"score": "right", "is": "fail", "order": "oldest"}, "abd"),
        ({"order": "lowest:right"}, "dbac"),
    ],
)
def test_no_trace_is_skipped_or_repeated_as_answers_and_new_traces_change_the_list(
    actor, ada, failing, query, expected
):
    page, seen = start(ada, query=query), ""
    while "trace" in page.context:
        seen += page.context["trace"].eid
        assert f"Trace {len(seen)} of {len(expected)}" in page.text
        log(actor, f"new-{seen}", start_ms=1, assessments=[scored("right", False)])
        page = ReviewTab(ada, url_of(page)).answer(right="pass")

    assert seen == expected
    assert f"You answered right on {len(seen)} of {len(seen)} traces Pass {len(seen)} Fail 0" in text_of(page.text)
    query.pop("page", None)
    assert f'href="{LIST}?{escape(urlencode(query))}"' in page.text
    assert ada.get(page.context["step"].previous_url).context["trace"].eid == expected[-1]


def test_a_deleted_trace_keeps_its_place_and_the_end_leads_to_what_is_open(ada, failing):
    first = start(ada, question="RIGHT")
    second = ReviewTab(ada, first.context["step"].next_url)
    drop_traces(Trace.objects.filter(eid="c"))

    gap = second.answer(right="pass")
    ReviewTab(ada, url_of(first)).answer(other_fields={"stay": "1"}, right="fail")
    end = ada.get(f"{ML}/reviews/{Walk.objects.get().pk}/end")

    assert "Trace 2 of 4" in gap.text
    assert "your answers were not saved" in gap.text
    assert "Fail 1 Not answered 2 Deleted meanwhile 1" in text_of(end.text)
    assert ada.get(end.context["unanswered_url"]).context["trace"].eid == "b"


def test_a_long_list_is_reviewed_in_several_walks(ada, failing, monkeypatch):
    monkeypatch.setattr(limits, "WALK_TRACES", 3)
    page = start(ada, question="polite")
    for _ in range(3):
        page = ReviewTab(ada, url_of(page)).answer(polite="pass")
    assert "had 1 more" in page.text

    ReviewTab(ada, url_of(start(ada, question="polite"))).answer(polite="pass")

    assert len(human_answers()) == 4
    assert "No trace of this list is left" in start(ada, question="polite").text
    assert "Trace 1 of 3" in start(ada, question="polite", skip_answered="").text


def test_a_walk_from_an_evaluation_corrects_that_evaluations_score(actor, ada):
    earlier, later = (make_trained_candidate(actor)[0] for _ in range(2))
    log(actor, "a")
    for run, value in ((earlier, False), (later, True)):
        infos.link_traces_to_run(actor, ["a"], run.eid)
        about = {"assessment_id": run.eid, "metadata": {records.ASSESSING_RUN: run.eid}}
        assessments.log_assessment(actor, "a", scored("right", value, **about))
    examples = f"{ML}/candidates/{earlier.iid}/traces"
    assert f'href="{examples}/review?score=right&amp;is=fail"' in ada.get(f"{examples}?score=right&is=fail").text

    page = start(ada, examples, {"score": "right", "is": "fail"})
    ReviewTab(ada, url_of(page)).answer(right="pass")

    assert "right now fail" in text_of(page.text)
    assert Assessment.objects.get(source_type="HUMAN").overrides == earlier.eid


def test_a_number_gets_no_keys_for_pass_and_fail(actor, ada):
    log(actor, "a", assessments=[scored("fluency", 0.5)])
    page = text_of(start(ada).text)
    assert ("A answer" in page, "P pass" in page) == (True, False)


def test_a_walk_is_its_reviewers_alone_and_bad_addresses_say_why(project, ada, failing):
    url = url_of(start(ada))

    assert "no such review" in html_of(signed_in(project, Role.OWNER).get(url), 404)
    for position in ("0", "5", "9" * 30):
        assert "has 4 traces" in html_of(ada.get(url[:-1] + position), 404)
    assert ada.get(f"{ML}/reviews/{'9' * 30}/1").status_code == 404
    assert "Invalid attribute key" in html_of(ada.get(f"{LIST}/review", {"q": "colour = 'red'"}), 400)
    assert "invisible character" in start(ada, question="a\tb").text


def test_a_double_click_starts_one_walk_and_old_ones_go(actor, ada, failing, monkeypatch):
    monkeypatch.setattr(limits, "WALKS", 2)
    tab = Tab(ada, f"{LIST}/review")
    assert url_of(tab.send()) == url_of(tab.send())
    for question in ("second", "third"):
        start(ada, question=question)

    assert {walk.question for walk in Walk.objects.all()} == {"second", "third"}
    remove_project(actor, confirmation=actor.project.path)
    assert not Walk.objects.exists()
